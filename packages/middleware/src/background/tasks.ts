import { resultOf, type ToolRuntime, type Usage } from "glassgraph/agent";
import { type BackgroundGraph, ChildRuns, type RunInfo } from "glassgraph/backends";
import {
  Annotation,
  Command,
  type CompiledStateGraph,
  currentTask,
  mergeEntries,
  messageOf,
  suggest,
  task,
} from "glassgraph/graph";
import { handBack } from "../subagents/delegate.js";
import { stoppedState } from "../subagents/salvage.js";
import { type Sharing, sharedWith } from "../subagents/sharing.js";
import { spentUpTo, usageSince } from "./spending.js";

/** A task that the agent has started. `id` names its background run, and that run's thread. */
export interface AsyncTask {
  id: string;
  subagent: string;
  description: string;
}

/** A subagent as the tasks need it. */
export interface AsyncChild extends BackgroundGraph {
  graph: CompiledStateGraph;
  sharing: Sharing;
}

/** What a task's changes are measured against: what it was given, or had made when they were last taken. */
export interface AsyncBase {
  shared: Record<string, unknown>;
  /** The tokens that the parent has counted. */
  counted?: Usage;
}

export const asyncTasksField = Annotation<Record<string, AsyncTask>>({ reducer: mergeEntries, default: () => ({}) });
export const asyncBasesField = Annotation<Record<string, AsyncBase>>({ reducer: mergeEntries, default: () => ({}) });

export type TaskRuntime = ToolRuntime<{
  asyncTasks?: Record<string, AsyncTask>;
  asyncBases?: Record<string, AsyncBase>;
}>;

/** What the five tools do. Each runs inside a tool call, so a replay starts no child. */
export class AsyncTasks {
  constructor(private readonly children: ReadonlyMap<string, AsyncChild>) {}

  async start(subagent: string, description: string, { state, toolCallId }: TaskRuntime): Promise<Command> {
    const { child, runs } = this.childNamed(subagent);
    // Recorded, so that a call which is run again after a crash finds the run that it started.
    const id = await task("task_id", () => `task_${crypto.randomUUID().replaceAll("-", "").slice(-20)}`);
    const shared = sharedWith(child.graph, state, child.sharing);
    await runs.start(id, { ...shared, messages: [{ role: "user", content: description }] });
    const result = resultOf(
      { id: toolCallId, name: "start_async_task" },
      `Started ${id}. You will be told when it ends.`,
    );
    const added = { asyncTasks: { [id]: { id, subagent, description } }, asyncBases: { [id]: { shared } } };
    return new Command({ update: { messages: [result], ...added } });
  }

  /** For a task that has ended, gives its answer and hands its changes to `collect`, as `task` does. */
  async check(id: string, runtime: TaskRuntime): Promise<Command | string> {
    const { child, runs } = this.find(id, runtime);
    const { values, ...run } = await runs.look(id);
    if (!ENDED.includes(run.status)) return `${id} ${progressOf(run)}.`;
    const base = runtime.state.asyncBases?.[id] ?? { shared: {} };
    const journal = await currentTask()?.saver?.read(id);
    const unfinished = run.status !== "success";
    const left = unfinished ? await stoppedState(child.graph, journal) : (values ?? {});
    const counted = spentUpTo(journal?.head, child.graph, unfinished ? left : undefined);
    const outcome = { left, unfinished, failure: failureOf(run), usage: usageSince(base.counted, counted) };
    const { update } = handBack(child.graph, base.shared, outcome, runtime, child.sharing);
    const shared = { ...base.shared, ...sharedWith(child.graph, left, child.sharing) };
    return new Command({ update: { ...Object(update), asyncBases: { [id]: { shared, counted } } } });
  }

  async update(id: string, message: string, runtime: TaskRuntime): Promise<string> {
    const run = await this.find(id, runtime).runs.send(id, message);
    return `Sent. ${id} ${progressOf(run)}.`;
  }

  async cancel(id: string, runtime: TaskRuntime): Promise<string> {
    const run = await this.find(id, runtime).runs.cancel(id);
    return run.status === "running" ? `${id} is being stopped.` : `${id} ${progressOf(run)}.`;
  }

  async list(runtime: TaskRuntime): Promise<string> {
    const lines = Object.values(runtime.state.asyncTasks ?? {}).map(async ({ id, subagent, description }) => {
      const look = async () => progressOf(await this.find(id, runtime).runs.look(id));
      const progress = await look().catch((error) => `cannot be checked (${messageOf(error)})`);
      return `${id} (${subagent}) ${progress}: ${description.replace(/\s+/g, " ").slice(0, 100)}`;
    });
    return (await Promise.all(lines)).join("\n") || "No background task has been started.";
  }

  private find(id: string, { state: { asyncTasks = {} } }: TaskRuntime) {
    const known = Object.hasOwn(asyncTasks, id) ? asyncTasks[id] : undefined;
    if (known) return this.childNamed(known.subagent);
    throw new Error(`There is no task "${id}". ${suggest(id, Object.keys(asyncTasks))}`);
  }

  private childNamed(name: string) {
    const child = this.children.get(name);
    if (child) return { child, runs: new ChildRuns(name, child) };
    throw new Error(`There is no background subagent "${name}". ${suggest(name, this.children.keys())}`);
  }
}

const ENDED: readonly RunInfo["status"][] = ["success", "error", "cancelled"];

function failureOf({ id, status, error }: RunInfo): string | undefined {
  if (status === "cancelled") return `${id} was cancelled, and may have done part of its work.`;
  return error && `${id} failed, and may have done part of its work: ${error.message}`;
}

/** It arrives as a user's message, so it holds none of the child's words. */
export function noticeOf(run: RunInfo): string {
  const next = run.status === "success" || run.status === "error" ? " Get its result with check_async_task." : "";
  return `[Background task] ${run.id} ${progressOf(run)}.${next}`;
}

const PROGRESS: Record<RunInfo["status"], string> = {
  queued: "is about to run",
  running: "is running",
  interrupted: "is waiting for a person's approval or answer, which you cannot give",
  success: "has finished",
  error: "has failed",
  cancelled: "was cancelled",
};

const progressOf = ({ status }: RunInfo) => PROGRESS[status];
