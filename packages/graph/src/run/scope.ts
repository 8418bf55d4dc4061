import { AsyncLocalStorage } from "node:async_hooks";
import type { NodeConfig } from "../config.js";
import type { Command } from "../control.js";
import { GlassgraphError, messageOf, RunDrainedError } from "../errors.js";
import type { Entry, Failure, Pause, Task } from "../journal/entries.js";
import type { Effect } from "../journal/journal.js";
import type { Saver } from "../journal/saver.js";
import { applyWrites, toWrites, type Values, type Write } from "../state.js";
import type { StreamMode } from "../stream.js";
import type { Position } from "./position.js";
import type { Run } from "./run.js";

/** Thrown to stop a node that has paused. Catching it changes nothing: the run pauses all the same. */
export class GraphInterrupt extends GlassgraphError {
  override readonly code = "INTERRUPT";

  constructor() {
    super("The run has paused here. Let this pass through your catch block.");
  }
}

/** Carries the `Command.PARENT`s of one node out of a subgraph. */
export class ParentCommand extends GlassgraphError {
  override readonly code = "PARENT_COMMAND";

  constructor(readonly commands: readonly Command[]) {
    super("A subgraph handed control to its parent. Let this pass through your catch block.");
  }
}

/** The result of `START`, or of a graph used as a node: writes that are checked already. */
export class OwnWrites {
  constructor(readonly writes: readonly Write[]) {}
}

/** True for what the engine throws to steer a run. Code that catches errors should throw these on. */
export function isControlFlow(error: unknown): boolean {
  return error instanceof GraphInterrupt || error instanceof ParentCommand || error instanceof RunDrainedError;
}

/** What the journal keeps of an error. Its other fields may hold secrets. */
export function toFailure(error: unknown): Failure {
  const { name = "Error", code, status } = Object(error);
  return {
    name: String(name),
    message: messageOf(error),
    ...(typeof code === "string" && { code }),
    ...(typeof status === "number" && { status }),
  };
}

/** Stands for a task's routers where the id of an enclosing effect would. */
export const ROUTING = -1;

const scopes = new AsyncLocalStorage<Scope | undefined>();

/** Where code is running: in which task, and inside which effect. It is how `interrupt` and `task` find their run. */
export class Scope {
  /** The questions asked here or further in. Once set, the scope ends in a pause. */
  pauses?: Pause[];
  /** How often `interrupt` was called here, and whether one of those calls is unanswered. */
  asked = 0;
  blocked = false;
  /** The recorded effects that code here has not asked for yet, by kind, name and key. */
  unclaimed?: Map<string, Effect[]>;
  /** Set inside an effect that a replay does not go into. */
  opaque = false;
  info?: TaskInfo;
  /** The last committed state of each subgraph called here that failed, by its error. */
  lastStates?: Map<unknown, Values>;
  private running?: Set<Promise<unknown>>;

  constructor(
    readonly run: Run,
    readonly at: Position,
    readonly task: Task,
    readonly within?: number,
    readonly outer?: Scope,
  ) {}

  static current(): Scope | undefined {
    const scope = scopes.getStore();
    return scope?.run.session.ended ? undefined : scope;
  }

  enter<T>(work: () => T): T {
    return scopes.run(this, work);
  }

  record(entry: Entry): void {
    if (this.run.journal) this.run.session.writer?.add(entry);
  }

  /** Marks this scope, and those around it in its task, as paused. Gives the error to throw. */
  pause(pauses: readonly Pause[]): GraphInterrupt {
    this.pauses = [...(this.pauses ?? []), ...pauses];
    return this.outer?.pause(pauses) ?? new GraphInterrupt();
  }

  /** Notes work that must settle before the scope ends, even if the node no longer waits for it. */
  track<T>(work: Promise<T>): Promise<T> {
    this.running ??= new Set();
    this.running.add(work);
    const forget = () => this.running?.delete(work);
    work.then(forget, forget);
    return work;
  }

  get busy(): boolean {
    return Boolean(this.running?.size);
  }

  async idle(): Promise<void> {
    while (this.running?.size) await Promise.allSettled(this.running);
  }
}

/** What code inside a node may know of where it runs. */
export interface TaskInfo {
  readonly node: string;
  readonly step: number;
  /** The names of the subgraph calls that lead here. Empty in the root graph. */
  readonly namespace: readonly string[];
  /** The `name` that the graph was compiled with. */
  readonly graph?: string;
  /** The state at the step's start, also where the node's input came from a `Send`. */
  readonly state: Values;
  readonly config: NodeConfig;
  /** Whether the run has a checkpointer, and so can pause. */
  readonly durable: boolean;
  readonly saver?: Saver;
  readonly threadId?: string;
  /** What `state` would be after these updates, made in one step. It changes nothing. */
  preview(state: Values, ...updates: unknown[]): Values;
  /** Whether anyone reads this stream mode. */
  wants(mode: StreamMode): boolean;
  /** Sends a chunk. Await it to keep pace with a slow reader. */
  emit(mode: StreamMode, chunk: unknown): Promise<void> | undefined;
  /** Sends a message, or a part of one, to the `messages` stream, marked with where it came from. */
  show(message: { id: string }): Promise<void> | undefined;
}

/** The task that the calling code runs in, or undefined outside a graph. */
export function currentTask(): TaskInfo | undefined {
  const scope = Scope.current();
  if (scope) scope.info ??= scope.outer?.info ?? infoOf(scope);
  return scope?.info;
}

function infoOf({ run, at, task }: Scope): TaskInfo {
  return {
    node: task.node,
    step: at.step + 1,
    namespace: run.namespace,
    graph: run.graph.name,
    state: at.values,
    config: run.config,
    durable: run.storable,
    saver: run.session.saver,
    threadId: run.session.journal?.threadId,
    preview: (state, ...updates) =>
      applyWrites(
        run,
        state,
        updates.map((update) => ({ node: task.node, writes: toWrites(run, update, `"${task.node}"`) })),
      ),
    wants: (mode) => run.wants(mode),
    emit: (mode, chunk) => run.emit(mode, chunk),
    show: (message) => run.show(message, task.node, at.step + 1),
  };
}

/** Runs `work` as if outside any graph: a graph that it invokes is no subgraph, and its effects are not recorded. */
export function detached<T>(work: () => T): T {
  return scopes.run(undefined, work);
}
