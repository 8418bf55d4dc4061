import { currentTask, effect, isControlFlow, messageOf, suggest } from "glassgraph/graph";
import type { ToolCall } from "../messages/message.js";
import { type CallOutcome, failed, finish, UNKNOWN_OUTCOME } from "./outcome.js";
import { type Parsed, parseWith } from "./schema.js";
import type { Tool, ToolRuntime } from "./tool.js";

/** Takes one call from request to result. Unless `rethrow` is set, whatever goes wrong is an error result. */
export async function runCall(
  call: ToolCall,
  tools: ReadonlyMap<string, Tool>,
  runtime: ToolRuntime,
  rethrow: boolean,
): Promise<CallOutcome> {
  const task = currentTask();
  const about = task?.wants("tools") ? { toolCallId: call.id, name: call.name } : undefined;
  if (about) task?.emit("tools", { event: "on_tool_start", ...about, input: call.args });

  const preparing = prepare(call, tools);
  const prepared = preparing instanceof Promise ? await preparing : preparing;
  if (typeof prepared === "string" && rethrow) throw new Error(prepared);
  const outcome =
    typeof prepared === "string" ? failed(call, prepared) : await execute(call, prepared, runtime, rethrow);

  const { status, content } = outcome.message;
  if (about && status === "error") task?.emit("tools", { event: "on_tool_error", ...about, error: content });
  else if (about) task?.emit("tools", { event: "on_tool_end", ...about, output: content });
  return outcome;
}

interface Prepared {
  tool: Tool;
  args: unknown;
}

/** The tool and its checked arguments, or why the call cannot run. */
function prepare(
  { name, args, invalid }: ToolCall,
  tools: ReadonlyMap<string, Tool>,
): Prepared | string | Promise<Prepared | string> {
  const tool = tools.get(name);
  if (invalid) return `${name} did not run. ${invalid}`;
  if (!tool) return `There is no tool "${name}". ${suggest(name, tools.keys())}`;
  const refuse = (why: unknown) => `Invalid arguments for ${name}: ${messageOf(why)}`;
  const accept = (parsed: Parsed<unknown>) =>
    "value" in parsed ? { tool, args: parsed.value } : refuse(parsed.problem);
  try {
    const parsed = parseWith(tool.schema, args);
    return parsed instanceof Promise ? parsed.then(accept, refuse) : accept(parsed);
  } catch (error) {
    return refuse(error);
  }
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
  return effect(
    { kind: "tool", name: call.name, key: call.id, input: call.args, once, pure, delegates, ifUnknown },
    async () => {
      try {
        return finish(call, await (timeoutMs ? runWithin(timeoutMs, tool, args, runtime) : tool.run(args, runtime)));
      } catch (error) {
        if (rethrow || isControlFlow(error) || runtime.signal.aborted) throw error;
        return failed(call, messageOf(error));
      }
    },
  );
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
