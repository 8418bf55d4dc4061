import type { Values } from "../core/state.js";
import { NotFoundError } from "../errors.js";
import type { CheckpointEntry, EffectEntry, Entry, Failure, Pause, ResultEntry, StatusEntry } from "./entries.js";
import { Frames } from "./frames.js";
import { Version } from "./version.js";

/** A checkpoint's entry with its links followed and its inherited parts filled in. */
export interface Checkpoint {
  readonly id: number;
  readonly entry: CheckpointEntry;
  readonly parent?: Checkpoint;
  readonly state: Version<Values>;
  /** `""` for the root graph. */
  readonly ns: string;
  readonly call?: Effect;
  readonly shape?: string;
  readonly branch?: string;
  /** The latest checkpoint, on this branch, of each subgraph that keeps one namespace. */
  readonly members?: Readonly<Record<string, number>>;
  /** When the latest checkpoint after this one was made. */
  leftAt?: number;
}

export interface Effect extends Omit<StatusEntry, "type" | "effect"> {
  readonly entry: EffectEntry;
  readonly input: Version;
  /** For a subgraph's call: its latest checkpoint. */
  head?: Checkpoint;
  /** A read of the store that led to nothing but its node's failure. A resume reads again. */
  stale?: boolean;
}

/** All that the journal knows of one task. */
export interface TaskRecord {
  readonly effects: Effect[];
  /** What it has asked, by key. `after` is the last id that had been given out then. */
  questions?: Map<string, { value: unknown; after: number }>;
  answers?: Map<string, unknown>;
  /** The key of the last answer taken, if nothing has been done with it since. */
  untried?: string;
  /** What it waited for when it last stopped, with the questions of its subgraphs. */
  pauses?: readonly Pause[];
  result?: ResultEntry;
  /** Whether a breakpoint holds it, and it has done nothing since. */
  held?: true;
  /** Whether it ever stopped short, by a pause or an error. */
  restarted?: true;
  /** Whether an update inside its subgraph moved on without it, so that its questions no longer stand. */
  passedOver?: true;
  error?: Failure;
}

/** One thread, read into memory and indexed. It needs none of the user's code. */
export class Journal {
  readonly entries: Entry[] = [];
  readonly checkpoints = new Map<number, Checkpoint>();
  readonly effects = new Map<number, Effect>();
  /** The latest effect of each name. */
  readonly lastEffects = new Map<string, Effect>();
  readonly tasks = new Map<number, TaskRecord>();
  /** The latest checkpoint of each namespace. */
  readonly heads = new Map<string, Checkpoint>();
  readonly frames = new Frames();
  user?: string;
  /** The last inbox item that has reached the state. */
  inboxCursor = 0;
  private lastId = 0;

  constructor(
    readonly threadId: string,
    /** Changes when the stored thread is deleted or rewritten. */
    readonly epoch = "",
  ) {}

  get head(): Checkpoint | undefined {
    return this.heads.get("");
  }

  newId(): number {
    return ++this.lastId;
  }

  checkpoint(id: number | string): Checkpoint {
    const checkpoint = this.checkpoints.get(Number(id));
    if (checkpoint) return checkpoint;
    throw new NotFoundError(`The thread "${this.threadId}" has no checkpoint "${id}". getStateHistory lists them.`);
  }

  /** The latest checkpoint that has this task among its next ones. */
  checkpointOf(task: number): Checkpoint {
    const found = [...this.checkpoints.values()].findLast(({ entry }) => entry.next.some(({ id }) => id === task));
    if (found) return found;
    throw new NotFoundError(`The thread "${this.threadId}" no longer has the step of task ${task}.`);
  }

  valuesAt(checkpoint: Checkpoint): Values {
    return checkpoint.state.value;
  }

  /** The questions that a checkpoint's tasks still wait on. An answer that only made its node throw can be given anew. */
  pendingPauses(tasks: readonly { id: number }[] = this.head?.entry.next ?? []): Pause[] {
    return tasks.flatMap(({ id }) => {
      const record = this.tasks.get(id);
      if (!record?.pauses || record.result?.routes) return [];
      return record.pauses.filter(({ task, key }) => {
        const asker = this.tasks.get(task);
        if (asker?.passedOver) return false;
        return !asker?.answers?.has(key) || (asker.error && asker.untried === key);
      });
    });
  }

  /** Takes in stored frames, in order. */
  load(frames: readonly string[]): void {
    for (const frame of frames) for (const entry of this.frames.parse(frame)) this.apply(entry);
  }

  apply(entry: Entry): void {
    this.entries.push(entry);
    if (entry.type === "user") this.user = entry.user;
    else if (entry.type === "checkpoint") this.applyCheckpoint(entry);
    else if (entry.type === "status") this.applyStatus(entry);
    else this.applyToTask(this.record(entry.task), entry);
  }

  private applyCheckpoint(entry: CheckpointEntry): void {
    const parent = this.checkpoints.get(entry.parent ?? 0);
    const base = this.checkpoints.get(entry.base ?? 0) ?? parent;
    const checkpoint: Checkpoint = {
      id: entry.id,
      entry,
      parent,
      state: new Version(base?.state, entry.patch),
      ns: entry.ns ?? parent?.ns ?? "",
      call: entry.call ? this.effects.get(entry.call) : parent?.call,
      shape: entry.shape ?? parent?.shape,
      branch: entry.branch ?? parent?.branch,
      members: entry.members ? { ...parent?.members, ...entry.members } : parent?.members,
    };
    this.checkpoints.set(entry.id, checkpoint);
    this.heads.set(checkpoint.ns, checkpoint);
    if (parent) this.leave(parent, entry);
    if (entry.source === "update" && checkpoint.call?.head) this.passOver(checkpoint.call.head, entry);
    if (checkpoint.call) checkpoint.call.head = checkpoint;
    this.inboxCursor = Math.max(this.inboxCursor, entry.inbox ?? 0);
    this.lastId = entry.next.reduce((last, task) => Math.max(last, task.id), Math.max(this.lastId, entry.id));
  }

  private leave(parent: Checkpoint, { at, source }: CheckpointEntry): void {
    parent.leftAt = at;
    // The step was committed, so a task that had failed has since finished.
    for (const { id } of source === "loop" ? parent.entry.next : []) {
      const record = this.tasks.get(id);
      if (record) record.error = undefined;
    }
  }

  private passOver(head: Checkpoint, { next }: CheckpointEntry): void {
    const carried = new Set(next.map(({ id }) => id));
    const dropped = head.entry.next.filter(({ id }) => !carried.has(id));
    for (const { task } of this.pendingPauses(dropped)) this.record(task).passedOver = true;
  }

  private applyStatus({ effect: id, status, result, error, ms }: StatusEntry): void {
    const effect = this.effects.get(id);
    if (!effect) return;
    effect.status = status;
    effect.result = result;
    effect.error = error;
    effect.ms = ms;
    effect.stale = false;
  }

  private applyToTask(record: TaskRecord, entry: Extract<Entry, { task: number }>): void {
    record.error = entry.type === "error" ? entry.error : undefined;
    record.held = entry.type === "pause" ? entry.held : undefined;
    if (entry.type === "pause" || entry.type === "error") record.restarted = true;
    if (entry.type === "result") record.result = entry;
    else if (entry.type === "pause") this.applyPause(record, entry);
    else if (entry.type === "effect") this.applyEffect(record, entry);
    else if (entry.type === "error") reopenEffects(record, entry.retried);
    else {
      record.answers = (record.answers ?? new Map()).set(entry.key, entry.value);
      record.untried = entry.key;
    }
  }

  private applyEffect(record: TaskRecord, entry: EffectEntry): void {
    const input = new Version(this.effects.get(entry.base ?? 0)?.input, entry.input);
    const effect: Effect = { entry, input, status: "running" };
    this.effects.set(entry.id, effect);
    this.lastEffects.set(entry.name, effect);
    record.effects.push(effect);
    record.untried = undefined;
    this.lastId = Math.max(this.lastId, entry.id);
  }

  private applyPause(record: TaskRecord, { task, pauses }: Extract<Entry, { type: "pause" }>): void {
    record.pauses = pauses;
    for (const { key, value } of pauses.filter((pause) => pause.task === task)) {
      record.questions = (record.questions ?? new Map()).set(key, { value, after: this.lastId });
      record.answers?.delete(key);
    }
  }

  private record(task: number): TaskRecord {
    let record = this.tasks.get(task);
    if (!record) {
      record = { effects: [] };
      this.tasks.set(task, record);
    }
    return record;
  }
}

/** A task has failed. Says which of its effects the next attempt does afresh. */
function reopenEffects({ effects }: TaskRecord, retried = false): void {
  for (const effect of effects) {
    if (retried && effect.entry.perAttempt) effect.status = "superseded";
    else if (effect.status === "failed") effect.status = "open";
  }
  const lastAct = effects.findLastIndex(({ entry }) => entry.kind !== "store" || /put|delete/.test(entry.name));
  for (const read of effects.slice(lastAct + 1)) read.stale = true;
}
