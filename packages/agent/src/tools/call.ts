import { currentTask, effect, isControlFlow, isThenable, messageOf, suggest, type TaskInfo } from "glassgraph/graph";
import type { ToolCall } from "../messages/message.js";
import { type CallOutcome, failed, finish, UNKNOWN_OUTCOME } from "./outcome.js";
import { parseWith } from "./schema.js";
import type { Tool, ToolRuntime } from "./tool.js";

/** Takes one call from request to result. Unless `rethrow` is set, whatever goes wrong is an error result. */
export function runCall(
  call: ToolCall,
  tools: ReadonlyMap<string, Tool>,
  runtime: ToolRuntime,
  rethrow: boolean,
): Promise<CallOutcome> {
  const { name, invalid } = call;
  const run = () => {
    const tool = tools.get(name);
    if (tool && !invalid) return record(call, tool, () => execute(call, tool, runtime, rethrow));
    const why = invalid
      ? `${name} did not run. ${invalid}`
      : `There is no tool "${name}". ${suggest(name, tools.keys())}`;
    return rethrow ? Promise.reject(new Error(why)) : Promise.resolve(failed(call, why));
  };
  const task = currentTask();
  return task?.wants("tools") ? announced(task, call, run) : run();
}

/** Makes the call a recorded effect, so that a resume or a replay finds its outcome. */
function record(call: ToolCall, { idempotent, pure, delegates }: Tool, work: () => Promise<CallOutcome>) {
  const once = !idempotent && !pure && !delegates;
  const ifUnknown = () => failed(call, UNKNOWN_OUTCOME);
  return effect(
    { kind: "tool", name: call.name, key: call.id, input: call.args, once, pure, delegates, ifUnknown },
    work,
  );
}

/** Checks the arguments and runs the tool. The check is part of the effect, since a schema may look at the world. */
async function execute(call: ToolCall, tool: Tool, runtime: ToolRuntime, rethrow: boolean): Promise<CallOutcome> {
  try {
    const checking = parseWith(tool.schema, call.args);
    const parsed = checking instanceof Promise ? await checking : checking;
    if (parsed.problem !== undefined) throw new Error(`Invalid arguments for ${call.name}: ${parsed.problem}`);
    runtime.signal.throwIfAborted();
    const { timeoutMs } = tool;
    const running = timeoutMs ? runWithin(timeoutMs, tool, parsed.value, runtime) : tool.run(parsed.value, runtime);
    return finish(call, isThenable(running) ? await running : running);
  } catch (error) {
    if (rethrow || isControlFlow(error) || runtime.signal.aborted) throw error;
    return failed(call, messageOf(error));
  }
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
async function announced(task: TaskInfo, call: ToolCall, run: () => Promise<CallOutcome>): Promise<CallOutcome> {
  const about = { toolCallId: call.id, name: call.name };
  task.emit("tools", { event: "on_tool_start", ...about, input: call.args });
  const outcome = await run();
  const { status, content } = outcome.message;
  if (status === "error") task.emit("tools", { event: "on_tool_error", ...about, error: content });
  else task.emit("tools", { event: "on_tool_end", ...about, output: content });
  return outcome;
}
