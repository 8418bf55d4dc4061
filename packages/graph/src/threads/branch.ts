import { writesUpTo } from "../core/position.js";
import { newPauseId } from "../effects/interrupt.js";
import { InvalidOptionError } from "../errors.js";
import type { Pause, Task } from "../journal/entries.js";
import type { Checkpoint, Effect, Journal } from "../journal/journal.js";
import type { JournalWriter } from "../journal/writer.js";
import { seal } from "../values/seal.js";

export interface ForkOptions<Update = Record<string, unknown>> {
  /** Names the new branch. */
  branch?: string;
  /** Forks into this new thread, and leaves the original as it is. */
  threadId?: string;
  /** Applied after the fork, as by `updateState`. */
  values?: Update;
  asNode?: string | null;
  /** Given in place of the recorded answer to the step's interrupt. */
  answer?: unknown;
}

/** The root graph's checkpoint whose step `checkpoint` is, or is part of. */
export function rootOf(journal: Journal, checkpoint: Checkpoint): Checkpoint {
  return checkpoint.call ? rootOf(journal, journal.checkpointOf(checkpoint.call.entry.task)) : checkpoint;
}

/** Whether a subgraph's checkpoint is part of the step that the thread stands at. */
export function isUnderWay(journal: Journal, { call }: Checkpoint): boolean {
  if (!call) return false;
  const around = journal.checkpointOf(call.entry.task);
  return around.ns ? around === around.call?.head && isUnderWay(journal, around) : around === journal.head;
}

/**
 * Starts a branch at `from`, and gives its first checkpoint. That step's tasks are new. If it lies
 * inside a subgraph, the steps around it are branched too, and keep what they had begun before it.
 */
export function branchAt(
  writer: JournalWriter,
  from: Checkpoint,
  { branch, answer }: ForkOptions<unknown>,
): Checkpoint {
  const { journal } = writer;
  const taken = branch !== undefined && [...journal.checkpoints.values()].some((at) => at.branch === branch);
  if (taken || (branch !== undefined && (typeof branch !== "string" || branch === ""))) {
    throw new InvalidOptionError(
      `The thread "${journal.threadId}" cannot have a new branch "${branch}". Choose another name.`,
    );
  }
  const question = answer === undefined ? undefined : questionAt(journal, from);
  const copier = new Copier(writer, question ? journal.checkpointOf(question.task) : from, question);
  copier.checkpoint(rootOf(journal, from), undefined, branch);
  if (question) copier.answer(question.task, question.key, seal(answer, "answer", true));
  return journal.checkpoint(copier.idOf(from.id));
}

/** The one question that a step asked, itself or in its subgraphs. */
function questionAt(journal: Journal, { entry }: Checkpoint): Pause {
  const [question, another] = entry.next.flatMap(({ id }) => journal.tasks.get(id)?.pauses ?? []);
  if (question && !another) return question;
  const why = question ? "several questions. Fork without an answer, then answer them by id" : "nothing to answer";
  throw new InvalidOptionError(`The step after checkpoint ${entry.id} asked ${why}.`);
}

/** Writes again, under new ids, the part of a journal that a branch starts with. */
class Copier {
  private readonly journal: Journal;
  private readonly ids = new Map<number, number>();
  /** The effects that the branch starts inside. For a subgraph's call, the checkpoint that it goes on from. */
  private readonly open = new Map<Effect, Checkpoint | undefined>();
  /** Effects numbered from here on had not begun. */
  private readonly cutOff: number;

  constructor(
    private readonly writer: JournalWriter,
    start: Checkpoint,
    private readonly question?: Pause,
  ) {
    const { journal } = writer;
    this.journal = journal;
    this.cutOff = question
      ? (journal.tasks.get(question.task)?.questions?.get(question.key)?.after ?? 0) + 1
      : start.id;
    if (question) this.openUp(journal.effects.get(Number.parseInt(question.key, 10)));
    for (let at = start; at.call; at = journal.checkpointOf(at.call.entry.task)) this.openUp(at.call, at);
  }

  idOf(old: number): number {
    return this.ids.get(old) ?? old;
  }

  checkpoint(from: Checkpoint, call?: Effect, branch?: string): void {
    const id = this.renumber(from.id);
    const { step, ran, waiting } = from.entry;
    const next = from.entry.next.map((task) => ({ ...task, id: this.renumber(task.id) }));
    const inside = call && {
      call: this.idOf(call.entry.id),
      ns: from.ns.replace(/:(\d+)(?=\||$)/g, (_, old) => `:${this.idOf(Number(old))}`),
      writes: writesUpTo(from),
    };
    const common = { parent: from.id, source: "fork", step: step + 1, at: Date.now() } as const;
    this.writer.add({ type: "checkpoint", id, ...common, ran, next, waiting, branch, ...inside });
    for (const task of from.entry.next) this.task(task);
  }

  answer(task: number, key: string, value: unknown): void {
    const renamed = key.replace(/^\d+/, (within) => String(this.idOf(Number(within))));
    const asked = { task: this.idOf(task), key: renamed };
    const question = this.journal.tasks.get(task)?.questions?.get(key)?.value;
    this.writer.add({ type: "pause", task: asked.task, pauses: [{ id: newPauseId(), value: question, ...asked }] });
    this.writer.add({ type: "answer", ...asked, value });
  }

  private task({ id }: Task): void {
    const { effects = [], answers = [], questions } = this.journal.tasks.get(id) ?? {};
    for (const effect of effects) if (this.open.has(effect) || this.isKept(effect)) this.effect(effect);
    for (const [key, value] of answers) {
      if (this.question?.task === id && this.question.key === key) break;
      if ((questions?.get(key)?.after ?? Infinity) < this.cutOff) this.answer(id, key, value);
    }
  }

  private isKept({ entry, status }: Effect): boolean {
    const around = this.journal.effects.get(entry.within ?? 0);
    if (around && !this.open.has(around)) return this.ids.has(around.entry.id);
    return status === "done" && entry.id < this.cutOff;
  }

  private effect(old: Effect): void {
    const { entry, result, error, ms } = old;
    const id = this.renumber(entry.id);
    const within = entry.within && this.idOf(entry.within);
    this.writer.add({ ...entry, id, task: this.idOf(entry.task), within, base: entry.id, input: undefined });
    const outcome = this.open.has(old) ? { status: "open" as const } : { status: old.status, result, error, ms };
    this.writer.add({ type: "status", effect: id, ...outcome });
    const inner = this.open.get(old) ?? old.head;
    if (inner) this.checkpoint(inner, old);
  }

  private openUp(effect: Effect | undefined, from?: Checkpoint): void {
    if (!effect) return;
    this.open.set(effect, from);
    this.openUp(this.journal.effects.get(effect.entry.within ?? 0));
  }

  private renumber(old: number): number {
    const id = this.journal.newId();
    this.ids.set(old, id);
    return id;
  }
}
