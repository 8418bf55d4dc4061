import type { Failure, Interrupt, RunConfig } from "glassgraph/graph";

export type RunStatus = "queued" | "running" | "interrupted" | "success" | "error" | "cancelled";

/** A background run as it stands. */
export interface RunInfo {
  id: string;
  threadId: string;
  /** The name of the graph that it runs. */
  graph: string;
  status: RunStatus;
  /** What an interrupted run asks. Empty at a breakpoint. */
  interrupts: Interrupt[];
  /** Why it failed. On an interrupted run, why the last answer was refused. */
  error?: Failure;
  createdAt: Date;
  updatedAt: Date;
}

/** All that is stored of a run. The steps themselves are in its thread's journal. */
export interface RunRecord extends RunInfo {
  config: Pick<RunConfig, "recursionLimit" | "maxConcurrency" | "metadata" | "tags">;
  user?: string;
  /** The user as the context named it, which may be as a number. */
  userId?: unknown;
  /** Kept until the thread has taken it. */
  input?: unknown;
  /** By interrupt id. */
  answers?: Record<string, unknown>;
  /** Who was given its values that are never stored. It must not run without them. */
  keeper?: string;
  /** The thread's head when the run began, when it was last set going, and when it last stopped. 0 is no head. */
  first?: number;
  from?: number;
  to?: number;
  /** Changes with each start, so that a worker which was replaced cannot report. */
  turn?: string;
  /** How often it has started since it last stopped in good order. */
  attempts: number;
  cancelling?: boolean;
  /** A message was sent to it, which it must read before it ends. */
  mail?: boolean;
  /** The thread that hears whenever it stops, and the id of a notice that is still owed. */
  notify?: string;
  notice?: string;
}

export const isActive = ({ status }: RunInfo) => status === "queued" || status === "running";

/** `due` needs a worker. `paused` needs none, but holds back the later runs of its thread. */
export function phaseOf(run: RunRecord): "due" | "paused" | "over" {
  if (isActive(run) || run.notice) return "due";
  return run.status === "interrupted" ? "paused" : "over";
}

/**
 * The SQL that a driver adds when it frees a thread. Whoever held it may have answered its paused run, from any
 * process, so a worker has to look. The new version fails a look that began too early.
 */
export const touchPausedRun = (table: string, thread: string, version: string) =>
  `UPDATE ${table} SET phase = 'touched', version = ${version}
  WHERE thread = ${thread} AND phase <> 'over' AND phase <> 'due'`;

/** The SQL that says of a row of `threads` whether a run on it is queued or running. */
export const hasDueRun = (table: string) =>
  `EXISTS (SELECT 1 FROM ${table} WHERE thread = name AND phase <> 'over' AND phase = 'due')`;

export function infoOf({ id, threadId, graph, status, interrupts, error, createdAt, updatedAt }: RunRecord): RunInfo {
  return { id, threadId, graph, status, interrupts, ...(error && { error }), createdAt, updatedAt };
}

export type Stop = Pick<RunRecord, "status"> & Partial<RunRecord>;

/** The record of a run that has ended or paused. */
export function stopped(run: RunRecord, stop: Stop): RunRecord {
  const notice = run.notify && crypto.randomUUID();
  return { ...run, interrupts: [], answers: undefined, cancelling: undefined, turn: undefined, notice, ...stop };
}

/** The record of a run that is not tried again. */
export function abandoned(run: RunRecord): RunRecord {
  const message = `The run was cut off ${run.attempts} times in a row, so it is not tried again. ${run.error?.message ?? ""}`;
  return stopped(run, { status: "error", error: { name: "Error", message: message.trim(), code: "RUN_ABANDONED" } });
}

/** The record of a stopped run that is to go on. */
export function requeued(run: RunRecord, request: Pick<RunRecord, "input" | "answers"> = {}): RunRecord {
  // An input that is still here may have been taken, which only the checkpoints since `from` can tell.
  const from = run.input === undefined ? (run.to ?? run.from) : run.from;
  return { ...run, status: "queued", interrupts: [], error: undefined, attempts: 0, from, ...request };
}
