import {
  type Awaitable,
  currentTask,
  effect,
  isControlFlow,
  isThenable,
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
): Promise<CallOutcome> {
  const proceed = (prepared: Prepared | string): Promise<CallOutcome> => {
    if (typeof prepared !== "string") return execute(call, prepared, runtime, rethrow);
    return rethrow ? Promise.reject(new Error(prepared)) : Promise.resolve(failed(call, prepared));
  };
  const run = () => {
    const prepared = prepare(call, tools);
    return prepared instanceof Promise ? prepared.then(proceed) : proceed(prepared);
  };
  const task = currentTask();
  return task?.wants("tools") ? announced(task, call, run) : run();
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

interface Prepared {
  tool: Tool;
  args: unknown;
}

/** The tool and its checked arguments, or why the call cannot run. */
function prepare({ name, args, invalid }: ToolCall, tools: ReadonlyMap<string, Tool>): Awaitable<Prepared | string> {
  const tool = tools.get(name);
  if (invalid) return `${name} did not run. ${invalid}`;
  if (!tool) return `There is no tool "${name}". ${suggest(name, tools.keys())}`;
  const refuse = (why: unknown) => `Invalid arguments for ${name}: ${messageOf(why)}`;
  const accept = (parsed: Parsed<unknown>) =>
    "value" in parsed ? { tool, args: parsed.value } : refuse(parsed.problem);
  return attempt(() => parseWith(tool.schema, args), accept, refuse);
}

/** Runs the tool as a recorded effect, so that a resume or a replay finds its outcome. */
function execute(
  call: ToolCall,
  { tool, args }: Prepared,
  runtime: ToolRuntime,
  rethrow: boolean,
): Promise<CallOutcome> {
  const { idempotent, pure, delegates, timeoutMs } = tool;
  const once = !idempotent && !pure && !delegates;
  const ifUnknown = () => failed(call, UNKNOWN_OUTCOME);
  const run = () => (timeoutMs ? runWithin(timeoutMs, tool, args, runtime) : tool.run(args, runtime));
  const recover = (error: unknown) => {
    if (rethrow || isControlFlow(error) || runtime.signal.aborted) throw error;
    return failed(call, messageOf(error));
  };
  return effect(
    { kind: "tool", name: call.name, key: call.id, input: call.args, once, pure, delegates, ifUnknown },
    () => attempt(run, (returned) => finish(call, returned), recover),
  );
}

/** `next` of what `work` gives, or `recover` of what either throws. It makes a promise only if `work` does. */
function attempt<T, U>(work: () => Awaitable<T>, next: (value: T) => U, recover: (error: unknown) => U): Awaitable<U> {
  try {
    const value = work();
    if (!isThenable(value)) return next(value);
    return Promise.resolve(value).then((ready) => attempt(() => ready as T, next, recover), recover);
  } catch (error) {
    return recover(error);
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
