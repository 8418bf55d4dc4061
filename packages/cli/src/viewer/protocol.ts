import type { ThreadSummary } from "../inspect/summary.js";

/** What the page is told when it loads: the thread itself in an export, or what the server can do. */
export type Boot =
  { kind: "export"; threadId: string; frames: string[] } | { kind: "server"; title: string; canRun: boolean };

export interface ListedThread {
  threadId: string;
  updatedAt: number;
  running: boolean;
}

/** What it takes reading a thread to know. */
export type ThreadGist = Pick<ThreadSummary, "title" | "status">;

/** What to change in a fork. */
export interface ForkEdit {
  values?: Record<string, unknown>;
  toolResults?: Record<string, string>;
  reply?: { content?: string; tool_calls: { name: string }[] };
  approval?: unknown;
}

export interface Forked {
  checkpointId: string;
  changedFiles: readonly string[];
  commands: readonly string[];
}

export interface Replayed {
  steps: number;
  divergence?: { step: number; node: string; namespace: readonly string[]; kind: string; diff: string };
}

/** What the page may ask of a server that has the graph. Each resolves when its work has stopped. */
export interface Actions {
  /** Goes on from the thread's head, which must still be `checkpointId`, with answers by interrupt id. */
  resume(request: { threadId: string; checkpointId: string; answers?: Record<string, unknown> }): Promise<object>;
  fork(request: { threadId: string; checkpointId: string; branch: string; edit: ForkEdit }): Promise<Forked>;
  replay(request: { threadId: string; checkpointId: string }): Promise<Replayed>;
}
