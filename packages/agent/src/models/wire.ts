import { isRecord } from "glassgraph/graph";
import {
  type AIMessage,
  type Content,
  type ContentBlock,
  type HumanMessage,
  inlineData,
  type ToolMessage,
  type Usage,
} from "../messages/message.js";
import { prefixed } from "./history.js";
import type { Reply, ToolSpec } from "./model.js";

/** Who is being spoken to, and in which protocol. */
export interface Dialect {
  provider: string;
  model: string;
  protocol: "messages" | "responses" | "chat";
}

/** These providers read what any of their models wrote. Elsewhere a model reads only its own. */
const sharesAcrossModels = (provider: string) => provider === "anthropic" || provider === "deepseek";

/** The `provider` field of a reply that carries `native` back to its author. */
export function tagged({ provider, model, protocol }: Dialect, native: object): AIMessage["provider"] {
  return { name: provider, protocol, ...(!sharesAcrossModels(provider) && { model }), ...native };
}

/** What `tagged` kept in a reply, if `dialect` is its author. */
export function nativeOf<Native>({ provider: tag }: AIMessage, dialect: Dialect): Native | undefined {
  const isOwn = tag?.name === dialect.provider && tag.protocol === dialect.protocol;
  return isOwn && (tag.model ?? dialect.model) === dialect.model ? (tag as Native) : undefined;
}

/** What DeepSeek gets where it demands reasoning that there is none of. V4 Pro refuses an empty text. */
export const NO_REASONING = " ";

/** A piece of content that the provider can read. `url` is a `data:` URL where the bytes are inline. */
export type Part =
  | { type: "text"; text: string }
  | { type: "image" | "pdf"; url: string; mimeType: string; name: string; data?: string };

/** A message's content, with no blank text. What the model cannot read becomes a notice, so the thread can go on. */
export function partsOf(message: HumanMessage | ToolMessage, dialect: Dialect): Part[] {
  const content = message.role === "tool" ? statingFailure(message) : message.content;
  const blocks: readonly ContentBlock[] = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const parts = blocks.map((block) => toPart(block, dialect)).filter((part) => !isText(part) || /\S/.test(part.text));
  return parts.length > 0 ? parts : [text(message.role === "tool" ? "(no output)" : "(empty message)")];
}

/** Only Claude has a flag for a failed call, so the text says it too. */
function statingFailure({ content, status }: ToolMessage): Content {
  const says = typeof content === "string" && content.startsWith("Error");
  return status === "error" && !says ? prefixed("Error: ", content) : content;
}

const LARGEST = { image: 10 * 2 ** 20, pdf: 30 * 2 ** 20 };

function toPart(block: ContentBlock, dialect: Dialect): Part {
  if (block.type === "text") return text(block.text);
  const { data, mimeType: given } = inlineData(block.url) ?? block;
  const stated = given ?? (block.type === "image" ? "image/png" : "application/pdf");
  const mimeType = stated.toLowerCase().replace(/;.*/, "").replace("image/jpg", "image/jpeg");
  if (data !== undefined && /^text\/|json$|xml$/.test(mimeType))
    return text(`${block.name ? `${block.name}:\n` : ""}${new TextDecoder().decode(Buffer.from(data, "base64"))}`);

  const type = /^image\/(jpeg|png|gif|webp)$/.test(mimeType) ? "image" : mimeType === "application/pdf" && "pdf";
  const notice = (why: string) => text(`[${block.name ?? block.url?.slice(0, 200) ?? "A file"} is not shown: ${why}.]`);
  if (!type || !reads(dialect, type)) return notice(`this model cannot read ${mimeType}`);
  if (data === undefined && !/^https?:/i.test(block.url ?? "")) return notice("a model can fetch only from the web");
  if (data === "") return notice("it is empty");
  if (data && data.length > LARGEST[type]) return notice(`it is over ${LARGEST[type] / 2 ** 20} MiB in base64`);
  if (!data && type === "pdf" && dialect.protocol === "chat" && dialect.provider !== "openrouter")
    return notice("this model cannot fetch a PDF");
  const url = data ? `data:${mimeType};base64,${data}` : (block.url ?? "");
  return { type, url, mimeType, data, name: block.name ?? "document.pdf" };
}

function reads({ provider, model }: Dialect, type: "image" | "pdf"): boolean {
  if (provider === "deepseek") return type === "image" && model.includes("flash");
  return type === "image" || provider !== "ollama";
}

export const isText = (part: Part) => part.type === "text";
const text = (said: string): Part => ({ type: "text", text: wellFormed(said) });

/** Text that was cut inside an emoji holds half a surrogate pair, which providers refuse as invalid JSON. */
export function wellFormed(said: string): string {
  return said.toWellFormed();
}

/** A tool's schema with no alternatives at its root, which providers refuse. Arguments are still checked against them. */
export function parametersOf({ parameters }: ToolSpec): { type: "object"; [keyword: string]: unknown } {
  const { oneOf = [], anyOf = [], allOf = [], not: _, ...root } = parameters;
  const branches = [oneOf, anyOf, allOf].flat();
  const properties = Object.assign({}, ...branches.map((branch) => Object(branch).properties), root.properties);
  if (branches.length === 0) return { ...root, type: "object", properties };
  const withoutProperties = (key: string, value: unknown) => (key && value === root.properties ? undefined : value);
  const rule = `The arguments must also match ${JSON.stringify(parameters, withoutProperties)}`;
  return { ...root, type: "object", properties, description: rule };
}

type Call = NonNullable<Reply["tool_calls"]>[number];

/** A call from the JSON text of its arguments. One that is cut off or malformed is kept, so that the model is told. */
export function toCall(id: string | undefined, name: string, json: string, stopped?: string): Call {
  const args = json.trim() === "" ? {} : parseJson(json);
  if (isRecord(args)) return { id, name, args, ...(stopped && { invalid: stopped }) };
  const invalid = stopped ?? `Its arguments are not a JSON object: ${wellFormed(json.slice(0, 200))}`;
  return { id, name, args: {}, invalid };
}

export const CUT_OFF =
  "Your reply reached the output limit, so the arguments may be cut off. Call it again with less in one reply.";

export function parseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Usage with only the counts that say something. */
export function toUsage(counts: { [Key in keyof Usage]?: number | null }): Usage {
  const given = Object.entries(counts).filter(([, count]) => count);
  return { input_tokens: 0, output_tokens: 0, ...Object.fromEntries(given) };
}

/** `fields` without those that are undefined. */
export function defined<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}
