import type { NodeConfig } from "../core/config.js";
import { Scope } from "../core/scope.js";
import { applyWrites, toWrites, type Values } from "../core/state.js";
import type { Saver } from "../journal/saver.js";
import type { StreamMode } from "../streams/queue.js";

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
    preview: (state, ...updates) => {
      const results = updates.map((update) => ({ node: task.node, writes: toWrites(run, update, `"${task.node}"`) }));
      return applyWrites(run, state, results);
    },
    wants: (mode) => run.wants(mode),
    emit: (mode, chunk) => run.emit(mode, chunk),
    show: (message) => run.show(message, task.node, at.step + 1),
  };
}
