import type { Anthropic } from "@anthropic-ai/sdk";
import type { AIMessage, HumanMessage, ToolCall, ToolMessage } from "../../messages/message.js";
import { type Dialect, NO_REASONING, nativeOf, type Part, partsOf, wellFormed } from "../wire.js";
import type { Block, Native } from "./reply.js";

/** A message of the Messages protocol. */
export interface Turn {
  role: "user" | "assistant";
  content: Anthropic.ContentBlockParam[];
}

/** A reply's blocks as a message, without the blank text that the provider writes but refuses to read. */
export function toTurn(blocks: readonly Block[]): Turn {
  const content = blocks.filter(({ type, text = "" }) => type !== "text" || /\S/.test(text));
  return { role: "assistant", content: content as Turn["content"] };
}

export function userBlocks(message: HumanMessage | ToolMessage, dialect: Dialect): Anthropic.ContentBlockParam[] {
  const content = partsOf(message, dialect).map(toBlock);
  if (message.role === "user") return content;
  const [first] = content;
  return [
    {
      type: "tool_result",
      tool_use_id: message.tool_call_id,
      content: content.length === 1 && first?.type === "text" ? first.text : content,
      ...(message.status === "error" && { is_error: true }),
    },
  ];
}

type Readable = Anthropic.TextBlockParam | Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam;

function toBlock(part: Part): Readable {
  if (part.type === "text") return part;
  const { data, url, mimeType } = part;
  const source = data ? { type: "base64", media_type: mimeType, data } : { type: "url", url };
  return { type: part.type === "pdf" ? "document" : "image", source } as Readable;
}

/** A reply as any model can read it: its text and its calls. */
export function plainBlocks({ content, tool_calls: calls }: AIMessage, { provider }: Dialect): Block[] {
  const blocks = [{ type: "text", text: wellFormed(content) }, ...calls.map((call) => toUse(call))];
  // DeepSeek refuses a tool turn that has no thinking block, even one that another model wrote.
  const needsThinking = provider === "deepseek" && calls.length > 0;
  return needsThinking ? [{ type: "thinking", thinking: NO_REASONING, signature: "" }, ...blocks] : blocks;
}

/** A reply as its author wrote it. Where the message's text or calls were edited since, the message wins. */
export function ownBlocks(reply: AIMessage, dialect: Dialect, withThinking: boolean): Block[][] {
  const turns = nativeOf<Native>(reply, dialect)?.turns ?? [];
  const isEdited = turns.flatMap((blocks) => blocks.map(({ text }) => text ?? "")).join("") !== reply.content;
  const calls = [...reply.tool_calls];
  const restore = (block: Block): Block[] => {
    // Claude signs a block when it ends, so one without a signature was cut off.
    const isUnsigned = block.type === "thinking" && !block.signature && dialect.provider === "anthropic";
    if (isThinking(block)) return withThinking && !isUnsigned ? [block] : [];
    if (block.type === "text") return isEdited || !block.text?.trim() ? [] : [block];
    if (block.type === "tool_use") return calls.splice(0, 1).map((call) => toUse(call, block));
    return [block];
  };
  const restored = turns.map((blocks) => blocks.flatMap(restore));
  const last = restored.at(-1) ?? [];
  const firstCall = last.findIndex(({ type }) => type === "tool_use");
  if (isEdited)
    last.splice(firstCall < 0 ? last.length : firstCall, 0, { type: "text", text: wellFormed(reply.content) });
  last.push(...calls.map((call) => toUse(call)));
  while (last.length > 0 && isThinking(last.at(-1) as Block)) last.pop();
  return restored.filter((blocks) => blocks.length > 0);
}

function toUse({ id, name, args }: ToolCall, written?: Block): Block {
  return { ...written, type: "tool_use", id, name, input: args };
}

export const isThinking = ({ type }: { type: string }) => type === "thinking" || type === "redacted_thinking";

/** Whether a reply has a provider's call without its result, and a result without its call. */
export function openServerCalls(turns: Native["turns"] = []): { awaits: boolean; resumes: boolean } {
  let open: Set<string | undefined> | undefined;
  let resumes = false;
  for (const blocks of turns) {
    for (const { type, id, tool_use_id: answered } of blocks) {
      if (type.endsWith("_tool_use")) open = (open ?? new Set<string | undefined>()).add(id);
      else if (answered && !open?.delete(answered)) resumes = true;
    }
  }
  return { awaits: !!open?.size, resumes };
}
