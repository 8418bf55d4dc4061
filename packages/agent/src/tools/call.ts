import {
  type Awaitable,
  andThen,
  currentTask,
  eagerEffect,
  isControlFlow,
  messageOf,
  suggest,
  type TaskInfo,
} from "glassgraph/graph";
import type { ToolCall } from "../messages/message.js";
import { type CallOutcome, failed, finish, UNKNOWN_OUTCOME } from "./outcome.js";
import { type Parsed, parseWith } from "./schema.js";
import type { Tool, ToolRuntime } from "./tool.js";

/** Takes one call from request to result. Unless `rethrow` is set, whatever goes wrong is an error result. */
export function runCall(
  call: ToolCall,
  tools: ReadonlyMap<string, Tool>,
  runtime: ToolRuntime,
  rethrow: boolean,
): Awaitable<CallOutcome> {
  const task = currentTask();
  if (!task?.wants("tools")) return record(call, tools, runtime, rethrow);
  return announced(task, call, () => record(call, tools, runtime, rethrow));
}

/** Makes the call a recorded effect, so that a resume or a replay finds its outcome. */
function record(call: ToolCall, tools: ReadonlyMap<string, Tool>, runtime: ToolRuntime, rethrow: boolean) {
  const tool = tools.get(call.name);
  if (!tool || call.invalid) return refuse(call, tools, rethrow);
  const { idempotent, pure, delegates } = tool;
  const once = !idempotent && !pure && !delegates;
  const ifUnknown = () => failed(call, UNKNOWN_OUTCOME);
  return eagerEffect(
    { kind: "tool", name: call.name, key: call.id, input: call.args, once, pure, delegates, ifUnknown },
    () => execute(call, tool, runtime, rethrow),
  );
}

function refuse(call: ToolCall, tools: ReadonlyMap<string, Tool>, rethrow: boolean): CallOutcome {
  const { name, invalid } = call;
  const why = invalid
    ? `${name} did not run. ${invalid}`
    : `There is no tool "${name}". ${suggest(name, tools.keys())}`;
  if (rethrow) throw new Error(why);
  return failed(call, why);
}

/** Checks the arguments and runs the tool. The check is part of the effect, since a schema may look at the world. */
function execute(call: ToolCall, tool: Tool, runtime: ToolRuntime, rethrow: boolean): Awaitable<CallOutcome> {
  const onError = (error: unknown) => {
    if (rethrow || isControlFlow(error) || runtime.signal.aborted) throw error;
    return failed(call, messageOf(error));
  };
  try {
    const returned = andThen(parseWith(tool.schema, call.args), (parsed) => runChecked(tool, parsed, runtime));
    const outcome = andThen(returned, (value) => finish(call, value));
    return outcome instanceof Promise ? outcome.catch(onError) : outcome;
  } catch (error) {
    return onError(error);
  }
}

function runChecked(tool: Tool, parsed: Parsed<unknown>, runtime: ToolRuntime): unknown {
  if (parsed.problem !== undefined) throw new Error(`Invalid arguments for ${tool.name}: ${parsed.problem}`);
  runtime.signal.throwIfAborted();
  return tool.timeoutMs ? runWithin(tool.timeoutMs, tool, parsed.value, runtime) : tool.run(parsed.value, runtime);
}

async function runWithin(ms: number, tool: Tool, args: unknown, runtime: ToolRuntime): Promise<unknown> {
  const clock = new AbortController();
  const late = new Promise((_, reject) => clock.signal.addEventListener("abort", () => reject(clock.signal.reason)));
  const timer = setTimeout(
    () => clock.abort(new Error(`${tool.name} timed out after ${ms} ms. It may have done part of its work.`)),
    Math.min(ms, 2 ** 31 - 1),
  );
  try {
    return await Promise.race([
      late,
      tool.run(args, { ...runtime, signal: AbortSignal.any([runtime.signal, clock.signal]) }),
    ]);
  } finally {
    clearTimeout(timer);
  }
}

/** Tells the `tools` stream of a call's start and end. */
async function announced(task: TaskInfo, call: ToolCall, run: () => Awaitable<CallOutcome>): Promise<CallOutcome> {
  const about = { toolCallId: call.id, name: call.name };
  task.emit("tools", { event: "on_tool_start", ...about, input: call.args });
  const outcome = await run();
  const { status, content } = outcome.message;
  if (status === "error") task.emit("tools", { event: "on_tool_error", ...about, error: content });
  else task.emit("tools", { event: "on_tool_end", ...about, output: content });
  return outcome;
}
