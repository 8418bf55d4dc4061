import { type Tool, tool } from "glassgraph/agent";
import { ejectable, InvalidGraphError } from "glassgraph/graph";
import type { Listed } from "../subagents/spec.js";
import { type TaskArgs, taskSchema } from "../subagents/task.js";
import type { AsyncTasks, TaskRuntime } from "./tasks.js";

const text = (description: string) => ({ type: "string", minLength: 1, description });
const TASK_ID = text("The id that start_async_task gave");
const object = (properties: Record<string, object>) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
});

/** The five tools, for `subagents`. `tasks` is asked for only when one of them runs. */
export const asyncTaskTools = ejectable(function asyncTaskTools(
  subagents: readonly Listed[],
  tasks: () => AsyncTasks = noNode,
): Tool[] {
  return [
    tool((args: TaskArgs, runtime: TaskRuntime) => tasks().start(args.subagent_type, args.description, runtime), {
      name: "start_async_task",
      description: "Start a subagent on a self-contained task in the background, and get the task's id at once.",
      idempotent: true,
      schema: taskSchema(subagents),
    }),
    tool((args: { task_id: string }, runtime: TaskRuntime) => tasks().check(args.task_id, runtime), {
      name: "check_async_task",
      description:
        "See how a background task stands. Once it has ended, this gives its answer and takes in its changes to files.",
      idempotent: true,
      schema: object({ task_id: TASK_ID }),
    }),
    tool(
      (args: { task_id: string; message: string }, runtime: TaskRuntime) =>
        tasks().update(args.task_id, args.message, runtime),
      {
        name: "update_async_task",
        description:
          "Send a background task more instructions. It reads them at its next turn. A finished task takes them up again.",
        schema: object({ task_id: TASK_ID, message: text("What to add or change") }),
      },
    ),
    tool((args: { task_id: string }, runtime: TaskRuntime) => tasks().cancel(args.task_id, runtime), {
      name: "cancel_async_task",
      description: "Stop a background task. What it has done already is not undone.",
      idempotent: true,
      schema: object({ task_id: TASK_ID }),
    }),
    tool((_: object, runtime: TaskRuntime) => tasks().list(runtime), {
      name: "list_async_tasks",
      description: "List the background tasks of this conversation, and how each stands.",
      idempotent: true,
    }),
  ];
});

function noNode(): never {
  throw new InvalidGraphError("No node runs the background tasks. Dispatch their tools to an asyncTasksNode.");
}
