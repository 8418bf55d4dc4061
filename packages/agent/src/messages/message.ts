import { changed, InvalidUpdateError, isRecord, suggest } from "glassgraph/graph";

export type ContentBlock =
  | { type: "text"; text: string }
  /** Give `data` (base64) with its `mimeType`, or a `url`. */
  | { type: "image" | "file"; data?: string; url?: string; mimeType?: string; name?: string };

export type Content = string | readonly ContentBlock[];

export interface ToolCall {
  id: string;
  name: string;
  args: Record<string, unknown>;
  /** Why the call must not run, such as arguments that were cut off. The model is told this. */
  invalid?: string;
}

/** `input_tokens` includes the cache counts, and `output_tokens` includes reasoning. */
export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens?: number;
  cache_write_tokens?: number;
  reasoning_tokens?: number;
}

interface Common {
  id: string;
  name?: string;
}

export interface SystemMessage extends Common {
  role: "system";
  content: string;
}

export interface HumanMessage extends Common {
  role: "user";
  content: Content;
}

export interface AIMessage extends Common {
  role: "assistant";
  /** Always the reply's text. */
  content: string;
  tool_calls: readonly ToolCall[];
  usage?: Usage;
  reasoning?: string;
  /** Set if the reply is not a whole answer. */
  incomplete?: "length" | "refusal";
  /** What only the provider that wrote the reply understands, such as signed reasoning. It goes back to that one alone. */
  provider?: { name: string; [key: string]: unknown };
}

export interface ToolMessage extends Common {
  role: "tool";
  content: Content;
  tool_call_id: string;
  status: "success" | "error";
}

/** A message is plain data. It is converted only at the model's edge. */
export type Message = SystemMessage | HumanMessage | AIMessage | ToolMessage;

/** What may be written for a message: itself, a user's text, `[role, content]`, or an object with a role. */
export type MessageLike = Message | string | readonly [role: string, content: Content] | LooseMessage;
type LooseMessage = { content?: unknown; [key: string]: unknown } & ({ role: string } | { type: string });

const ID_PREFIX = Math.random().toString(36).slice(2, 12);
let ids = 0;

/** An id that no other process will make. */
export function newId(kind: "msg" | "call"): string {
  return `${kind}_${ID_PREFIX}${(ids++).toString(36)}`;
}

const ROLES = new Map<unknown, Message["role"]>([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["human", "user"],
  ["assistant", "assistant"],
  ["ai", "assistant"],
  ["tool", "tool"],
]);

/** A whole message from any way of writing one. One that is whole already is returned as it is. */
export function toMessage(like: MessageLike): Message {
  if (typeof like === "string") return toMessage({ role: "user", content: like });
  if (Array.isArray(like)) return toMessage({ role: like[0], content: like[1] });
  if (!isRecord(like))
    throw new InvalidUpdateError("A message is a string, a [role, content] pair, or an object with role and content.");
  const given: Record<string, unknown> = like;
  return isWhole(given) ? given : completed(given);
}

/** Spots the usual kind of whole message quickly. `completed` knows the others. */
function isWhole(given: Record<string, unknown>): given is Message & typeof given {
  const { id, role, content } = given;
  if (typeof id !== "string" || typeof content !== "string") return false;
  if (role === "tool") return typeof given.tool_call_id === "string" && given.status != null;
  return role === "assistant" ? areWholeCalls(given.tool_calls) : role === "user" || role === "system";
}

function completed(given: Record<string, unknown>): Message {
  const named = given.role ?? given.type;
  const role = ROLES.get(named);
  if (!role)
    throw new InvalidUpdateError(
      `A message has the unknown role "${named}". ${suggest(String(named), ["system", "user", "assistant", "tool"])}`,
    );
  if (role === "tool" && typeof given.tool_call_id !== "string") {
    throw new InvalidUpdateError("A tool message needs the tool_call_id of the call that it answers.");
  }
  const filled: Record<string, unknown> = {
    id: given.id == null ? newId("msg") : String(given.id),
    role,
    content: toContent(role, given.content),
  };
  if (role === "assistant") filled.tool_calls = toToolCalls(given.tool_calls);
  if (role === "tool") filled.status = given.status ?? "success";
  if (Object.keys(filled).every((key) => filled[key] === given[key])) return given as Message & typeof given;
  for (const key of Object.keys(given)) if (!(key in filled) && key !== "type") filled[key] = given[key];
  return filled as Message & typeof filled;
}

function toContent(role: Message["role"], content: unknown): Content {
  if (typeof content === "string") return content;
  if (role === "assistant" && content == null) return "";
  if (!Array.isArray(content))
    throw new InvalidUpdateError(`A ${role} message's content must be a string or a list of blocks.`);
  const blocks = content.every(isContentBlock) ? content : content.map(toBlock);
  if (role === "user" || role === "tool") return blocks;
  if (blocks.every(({ type }) => type === "text")) return textOf(blocks);
  throw new InvalidUpdateError(`A ${role} message holds text only. Put images and files in a user message.`);
}

export function isContentBlock(block: unknown): block is ContentBlock {
  if (!isRecord(block)) return false;
  if (block.type === "text") return typeof block.text === "string";
  const { type, url, data, mimeType } = block;
  const isInline = typeof data === "string" && !data.startsWith("data:") && typeof mimeType === "string";
  return (type === "image" || type === "file") && (isInline || isUrl(url));
}

/** A provider fetches it, so the path of a file will not do. */
const isUrl = (url: unknown): url is string => typeof url === "string" && /^[a-z][\w+.-]+:/i.test(url);

function toBlock(block: unknown): ContentBlock {
  if (isContentBlock(block)) return block;
  const { type, data, image_url: image } = Object(block);
  const inline = (type === "image" || type === "file") && typeof data === "string" && inlineData(data);
  if (inline) return { ...Object(block), ...inline };
  const url = type === "image_url" ? (image?.url ?? image) : undefined;
  if (!isUrl(url)) {
    throw new InvalidUpdateError(
      'A content block is { type: "text", text }, or { type: "image" | "file" } with a whole URL as url, or with base64 data and a mimeType.',
    );
  }
  return { type: "image", ...(inlineData(url) ?? { url }) };
}

/** What a base64 `data:` URL holds, if it is one. */
export function inlineData(url = ""): { mimeType: string; data: string } | undefined {
  const [start, mimeType] = /^data:([^;,]+);base64,/.exec(url) ?? [];
  return start && mimeType ? { mimeType, data: url.slice(start.length) } : undefined;
}

function areWholeCalls(calls: unknown): calls is readonly ToolCall[] {
  if (!Array.isArray(calls)) return false;
  for (let index = 0; index < calls.length; index++) {
    const call = calls[index];
    if (!call?.id || typeof call.name !== "string" || !isRecord(call.args)) return false;
  }
  return haveDistinctIds(calls);
}

export function haveDistinctIds(items: readonly { id: string }[]): boolean {
  return items.length < 2 || new Set(items.map(({ id }) => id)).size === items.length;
}

function toToolCalls(calls: unknown): readonly ToolCall[] {
  if (calls == null) return [];
  if (areWholeCalls(calls)) return calls;
  if (!Array.isArray(calls) || !calls.every((call) => typeof call?.name === "string" && isRecord(call.args ?? {}))) {
    throw new InvalidUpdateError("tool_calls must be a list of { id, name, args }, where args is an object.");
  }
  const seen = new Set<string>();
  return calls.map((call) => {
    const id = call.id && !seen.has(call.id) ? call.id : newId("call");
    seen.add(id);
    return changed(call, { id, args: call.args ?? {} });
  });
}

/** The text of some content, without its images and files. */
export function textOf(content: Content): string {
  return typeof content === "string"
    ? content
    : content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

type MessageClass<M extends Message, Given> = new (given: Given) => M;
type Fields<M extends Message> = Partial<Omit<M, "role" | "tool_calls">>;
type LooseCall = Partial<ToolCall> & Pick<ToolCall, "name">;

/** `new` gives plain data, and `instanceof` looks at the role. */
function messageClass<M extends Message, Given>(role: M["role"]): MessageClass<M, Given> {
  function build(given: Given) {
    return toMessage(isRecord(given) ? changed(given, { role }) : { role, content: given });
  }
  const hasRole = (value: unknown) => isRecord(value) && value.role === role;
  return Object.defineProperty(build, Symbol.hasInstance, { value: hasRole }) as typeof build & MessageClass<M, Given>;
}

export const SystemMessage = messageClass<SystemMessage, string | Fields<SystemMessage>>("system");
export const HumanMessage = messageClass<HumanMessage, Content | Fields<HumanMessage>>("user");
export const AIMessage = messageClass<AIMessage, string | (Fields<AIMessage> & { tool_calls?: readonly LooseCall[] })>(
  "assistant",
);
export const ToolMessage = messageClass<
  ToolMessage,
  Fields<ToolMessage> & Pick<ToolMessage, "content" | "tool_call_id">
>("tool");
