import type { Route } from "../core/plan.js";
import type { Write } from "../core/state.js";
import type { Patch } from "../values/diff.js";

/** The version of what is stored: these entries, their encoding, and the drivers' tables. */
export const FORMAT_VERSION = 1;

/** A thread is a list of these, and is only ever added to. Checkpoints, tasks and effects share one numbering. */
export type Entry =
  | { type: "user"; user: string }
  | CheckpointEntry
  | ResultEntry
  /** With `held`, a breakpoint stopped the task before it began. */
  | { type: "pause"; task: number; pauses: readonly Pause[]; held?: true }
  | { type: "answer"; task: number; key: string; value: unknown }
  /** An attempt threw. With `retried`, the node's retry policy made another. */
  | { type: "error"; task: number; error: Failure; retried?: true }
  | EffectEntry
  | StatusEntry;

/** One run of one node. */
export interface Task extends Route {
  id: number;
  /** Set once an update has taken the finished task's writes into the state. Only its way on is left. */
  applied?: Pick<ResultEntry, "goto" | "routes">;
}

export interface CheckpointEntry {
  type: "checkpoint";
  id: number;
  /** The checkpoint before this one, in the same graph. */
  parent?: number;
  /** The checkpoint whose state `patch` applies to, if not `parent`. With neither, an empty state. */
  base?: number;
  patch?: Patch;
  source: "input" | "loop" | "update" | "fork";
  step: number;
  at: number;
  /** The nodes whose writes made this state. */
  ran?: readonly string[];
  next: readonly Task[];
  waiting?: readonly Route[];
  /** A subgraph's call, as the id of that effect. Like `ns`, `shape` and `branch`, inherited when absent. */
  call?: number;
  ns?: string;
  /** The graph's `Shape`, as JSON. */
  shape?: string;
  branch?: string;
  metadata?: Record<string, unknown>;
  /** For a graph used as a node: the step's writes, which its parent will be given. */
  writes?: readonly Write[];
  /** Where the subgraphs that keep one namespace now stand, for those that moved. */
  members?: Record<string, number>;
  /** The last inbox item that has reached the state. */
  inbox?: number;
  /** Whether the inbox had unread items when `next` was planned. */
  mail?: true;
}

/** What a node gave, kept so that it need not run again if its step does not commit. */
export interface ResultEntry {
  type: "result";
  task: number;
  /** Each write's value, as a patch on that key's value at the step's start. */
  writes: readonly (Omit<Write, "value"> & { patch?: Patch })[];
  goto: readonly Route[];
  /** Absent until its routers have answered. */
  routes?: readonly Route[];
}

/** A question from `interrupt`. `task` and `key` say which call of which task asked it. */
export interface Pause {
  id: string;
  value: unknown;
  task: number;
  key: string;
}

export interface Failure {
  name: string;
  message: string;
  code?: string;
  /** Such as an HTTP status. */
  status?: number;
}

export interface EffectEntry {
  type: "effect";
  id: number;
  task: number;
  /** The effect that this one ran inside. */
  within?: number;
  /** `"model"`, `"tool"`, `"task"`, `"graph"`, or a feature's own. */
  kind: string;
  name: string;
  key?: string;
  /** The input, as a patch on the input of the effect `base`. */
  input?: Patch;
  base?: number;
  at: number;
  perAttempt?: true;
}

export interface StatusEntry {
  type: "status";
  effect: number;
  /** `open` may run again: it paused, or never began. `superseded` belongs to an attempt that was retried. */
  status: "running" | "done" | "failed" | "open" | "superseded";
  result?: unknown;
  error?: Failure;
  ms?: number;
}
