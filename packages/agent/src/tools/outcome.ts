import { Command, changed, isRecord, Overwrite, Send } from "glassgraph/graph";
import {
  type Content,
  type ContentBlock,
  inlineData,
  isContentBlock,
  newId,
  type ToolCall,
  ToolMessage,
  toMessage,
} from "../messages/message.js";

/** What came of one call. It is plain data, because the journal keeps it. */
export interface CallOutcome {
  message: ToolMessage;
  /** The rest of a `Command` that the tool returned. */
  command?: {
    update: Record<string, unknown>;
    overwrites?: string[];
    goto?: (string | { node: string; args: unknown })[];
    toParent?: boolean;
  };
}

export const UNKNOWN_OUTCOME =
  "The outcome is unknown: the run was cut off while this call was in progress, and it was not repeated. Check whether it took effect before you try it again.";

/** Turns whatever the tool returned into exactly one result. */
export function finish(call: ToolCall, returned: unknown): CallOutcome {
  if (returned instanceof Command) return finishCommand(call, returned);
  if (returned instanceof ToolMessage) return { message: { ...returned, tool_call_id: call.id, name: call.name } };
  return { message: resultOf(call, toContent(returned)) };
}

function toContent(value: unknown): Content {
  if (typeof value === "string") return value;
  if (Array.isArray(value) && value.length > 0 && value.every(isMeantAsBlock)) return value;
  return toJson(value);
}

const BLOCK_KEYS = { text: ["type", "text"], media: ["type", "data", "url", "mimeType", "name"] };

/** A row of data may look like a block, and its other fields would never reach the model. Base64 is of no use as text. */
function isMeantAsBlock(item: unknown): item is ContentBlock {
  const { type, data, mimeType } = Object(item);
  const isInline = typeof data === "string" && (typeof mimeType === "string" || inlineData(data));
  if (isInline && (type === "image" || type === "file")) return true;
  if (!isContentBlock(item)) return false;
  return Object.keys(item).every((key) => BLOCK_KEYS[item.type === "text" ? "text" : "media"].includes(key));
}

/** JSON for a reader, also of the values that `JSON.stringify` refuses or empties. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, readable) ?? "";
}

function readable(_key: string, item: unknown): unknown {
  if (typeof item === "bigint") return String(item);
  if (item instanceof Map || item instanceof Set) return [...item];
  return item instanceof Error ? item.message : item;
}

/** A `Command` may hold the call's own result among its `messages`. That is taken out, and the rest kept as data. */
function finishCommand(call: ToolCall, { update = {}, goto, graph }: Command): CallOutcome {
  if (!isRecord(update)) throw new Error("The update of a tool's Command must be an object of state keys.");
  const written: unknown[] = Array.isArray(update.messages) ? update.messages : [update.messages];
  const own = written.find((message) => isRecord(message) && message.tool_call_id === call.id);
  const command: NonNullable<CallOutcome["command"]> = { update: { ...update } };
  if (graph === Command.PARENT) command.toParent = true;
  else if (own && written.length > 1) command.update.messages = written.filter((message) => message !== own);
  else if (own) delete command.update.messages;
  if (goto.length > 0) command.goto = goto.map((target) => (target instanceof Send ? { ...target } : target));
  for (const key of Object.keys(update)) {
    const value = update[key];
    if (!(value instanceof Overwrite)) continue;
    command.update[key] = value.value;
    command.overwrites = [...(command.overwrites ?? []), key];
  }
  const message = own ? new ToolMessage(changed({ name: call.name }, own as ToolMessage)) : resultOf(call, "Done.");
  return { message, command };
}

/** The `Command` that a tool returned, less its own result. */
export function commandOf({ command }: CallOutcome): Command | undefined {
  if (!command) return undefined;
  const { update, overwrites, goto, toParent } = command;
  const overwritten = overwrites?.map((key) => [key, new Overwrite(update[key])]);
  return new Command({
    update: overwritten ? changed(update, Object.fromEntries(overwritten)) : update,
    goto: goto?.map((to) => (typeof to === "string" ? to : new Send(to.node, to.args))),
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

/** An error result, without stack frames and cut to a length that a model can use. */
export function failed(call: ToolCall, reason: string): CallOutcome {
  const brief = reason.replace(/\n\s+at .*/g, "");
  const shown = brief.length > LONGEST_ERROR ? `${brief.slice(0, LONGEST_ERROR)}…` : brief;
  return { message: resultOf(call, `Error: ${shown}`, "error") };
}
