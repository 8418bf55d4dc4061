import {
  Command,
  changed,
  currentTask,
  effect,
  isControlFlow,
  isRecord,
  messageOf,
  Overwrite,
  Send,
  suggest,
} from "glassgraph/graph";
import { type Content, isContentBlock, newId, type ToolCall, ToolMessage, toMessage } from "../messages/message.js";
import { type Parsed, parseWith } from "./schema.js";
import type { Tool, ToolRuntime } from "./tool.js";

/** What came of one call. It is plain data, because the journal keeps it. */
export interface CallOutcome {
  message: ToolMessage;
  /** The rest of a `Command` that the tool returned. */
  command?: {
    update: Record<string, unknown>;
    overwrites: string[];
    goto: (string | { node: string; args: unknown })[];
    toParent: boolean;
  };
}

export const UNKNOWN_OUTCOME =
  "The outcome is unknown: the run was cut off while this call was in progress, and it was not repeated. Check whether it took effect before you try it again.";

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
  if (about)
    task?.emit(
      "tools",
      status === "error"
        ? { event: "on_tool_error", ...about, error: content }
        : { event: "on_tool_end", ...about, output: content },
    );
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

/** Turns whatever the tool returned into exactly one result. */
function finish(call: ToolCall, returned: unknown): CallOutcome {
  if (returned instanceof Command) return finishCommand(call, returned);
  if (returned instanceof ToolMessage) return { message: { ...returned, tool_call_id: call.id, name: call.name } };
  return { message: resultOf(call, toContent(returned)) };
}

function toContent(value: unknown): Content {
  if (typeof value === "string") return value;
  if (Array.isArray(value) && value.length > 0 && value.every(isContentBlock)) return value;
  return toJson(value);
}

/** JSON for a reader, also of the values that `JSON.stringify` refuses or empties. */
export function toJson(value: unknown): string {
  const readable = (_: string, item: unknown) =>
    typeof item === "bigint"
      ? String(item)
      : item instanceof Map || item instanceof Set
        ? [...item]
        : item instanceof Error
          ? item.message
          : item;
  return JSON.stringify(value, readable) ?? "";
}

function finishCommand(call: ToolCall, { update = {}, goto, graph }: Command): CallOutcome {
  if (!isRecord(update)) throw new Error("The update of a tool's Command must be an object of state keys.");
  const written: unknown[] = Array.isArray(update.messages) ? update.messages : [update.messages];
  const own = written.find((message) => isRecord(message) && message.tool_call_id === call.id);
  const toParent = graph === Command.PARENT;
  const kept = Object.entries(update).filter(([key]) => key !== "messages" || !own || toParent);
  if (own && !toParent && written.length > 1) kept.push(["messages", written.filter((message) => message !== own)]);
  return {
    message: own ? new ToolMessage(changed({ name: call.name }, own as ToolMessage)) : resultOf(call, "Done."),
    command: {
      update: Object.fromEntries(kept.map(([key, value]) => [key, value instanceof Overwrite ? value.value : value])),
      overwrites: kept.filter(([, value]) => value instanceof Overwrite).map(([key]) => key),
      goto: goto.map((target) => (target instanceof Send ? { ...target } : target)),
      toParent,
    },
  };
}

/** The `Command` that a tool returned, less its own result. */
export function commandOf({ command }: CallOutcome): Command | undefined {
  if (!command) return undefined;
  const { update, overwrites, goto, toParent } = command;
  const overwritten = overwrites.map((key) => [key, new Overwrite(update[key])]);
  return new Command({
    update: overwrites.length > 0 ? changed(update, Object.fromEntries(overwritten)) : update,
    goto: goto.length > 0 ? goto.map((to) => (typeof to === "string" ? to : new Send(to.node, to.args))) : undefined,
    graph: toParent ? Command.PARENT : undefined,
  });
}

/** The result of a call. */
export function resultOf(
  { id, name }: Pick<ToolCall, "id" | "name">,
  content: Content,
  status: ToolMessage["status"] = "success",
): ToolMessage {
  return toMessage({ id: newId("msg"), role: "tool", content, status, tool_call_id: id, name }) as ToolMessage;
}

const LONGEST_ERROR = 4000;

function failed(call: ToolCall, reason: string): CallOutcome {
  const brief = reason.replace(/\n\s+at .*/g, "");
  return {
    message: resultOf(
      call,
      `Error: ${brief.length > LONGEST_ERROR ? `${brief.slice(0, LONGEST_ERROR)}…` : brief}`,
      "error",
    ),
  };
}
