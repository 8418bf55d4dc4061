import type { Anthropic } from "@anthropic-ai/sdk";
import { addUsage } from "../../loop/usage.js";
import type { Usage } from "../../messages/message.js";
import { reported } from "../errors.js";
import type { ModelDelta, Reply } from "../model.js";
import type { Fold } from "../transport.js";
import { CUT_OFF, type Dialect, defined, parseJson, tagged, toCall, toUsage } from "../wire.js";

/** A content block. The provider keeps adding kinds, and those pass through untouched. */
export interface Block {
  type: string;
  id?: string;
  name?: string;
  text?: string;
  thinking?: string;
  signature?: string;
  citations?: readonly unknown[] | null;
  input?: unknown;
  /** The text of a streamed `input`, which need not be whole. */
  json?: string;
  tool_use_id?: string;
}

export type Response = Pick<Anthropic.Message, "stop_reason" | "stop_details" | "container" | "usage"> & {
  content: Block[];
};

/** What a reply keeps for the next request. */
export interface Native {
  /** The blocks of each response, of which a paused turn has several. A call's block stands for the message's call. */
  turns?: readonly (readonly Block[])[];
  /** The digest of all that came before the reply. */
  prefix?: string;
  container?: { id: string; expires_at: string };
}

export function foldMessage(): Fold<Anthropic.RawMessageStreamEvent, Response> {
  let response: Response | undefined;
  let stopped = false;
  return {
    add(event) {
      if (event.type === "message_start") response = { ...event.message, content: [...(event.message.content ?? [])] };
      if (!response) return undefined;
      if (event.type === "message_stop") stopped = true;
      if (event.type === "message_delta") {
        const counted = Object.entries(event.usage ?? {}).filter(([, count]) => count !== null);
        const { container } = response;
        Object.assign(response, event.delta, { usage: { ...response.usage, ...Object.fromEntries(counted) } });
        response.container ??= container;
      }
      if (event.type === "content_block_delta") return extend(response.content[event.index] as Block, event.delta);
      if (event.type !== "content_block_start") return undefined;
      const block: Block = { ...event.content_block };
      response.content[event.index] = block;
      return shown(block.text, block.thinking);
    },
    end: () => (stopped ? response : undefined),
  };
}

function extend(block: Block, delta: Anthropic.RawContentBlockDelta): ModelDelta | undefined {
  if (delta.type === "input_json_delta") block.json = (block.json ?? "") + delta.partial_json;
  if (delta.type === "signature_delta") block.signature = delta.signature;
  if (delta.type === "citations_delta") block.citations = [...(block.citations ?? []), delta.citation];
  if (delta.type === "thinking_delta") {
    block.thinking += delta.thinking;
    return { reasoning: delta.thinking };
  }
  if (delta.type !== "text_delta") return undefined;
  block.text += delta.text;
  return { content: delta.text };
}

const shown = (content?: string, reasoning?: string): ModelDelta =>
  defined({ content: content || undefined, reasoning: reasoning || undefined });

/** An unstreamed response, if it is one. A gateway may answer 200 with an error or a web page. */
export function checked(response: Response): Response {
  if (Array.isArray(response?.content)) return response;
  throw reported(Object(response).error ?? "The response is not a message. Check baseURL.");
}

export function shownOf(responses: readonly Response[]): ModelDelta {
  const blocks = responses.flatMap(({ content }) => content);
  return shown(blocks.map(({ text }) => text ?? "").join(""), blocks.map(({ thinking }) => thinking ?? "").join(""));
}

/** One reply from the responses of one turn. */
export function toReply(responses: readonly Response[], dialect: Dialect, prefix: string | undefined): Reply {
  const { stop_reason: stop, stop_details: details } = responses.at(-1) as Response;
  const refused = stop === "refusal";
  const isWhole = stop === "end_turn" || stop === "tool_use" || stop === "stop_sequence";
  const advice = isWhole ? `Your reply ended with ${stop}. Call it again.` : CUT_OFF;
  const stopped = stop === "tool_use" ? undefined : advice;
  const calls = responses.flatMap(({ content }) => content.filter(({ type }) => type === "tool_use" && !refused));
  const turns = responses.map(({ content }) => content.map(toKept));
  const isPlain = turns
    .flat()
    .every((block) => block.type === "tool_use" || (block.type === "text" && !block.citations));
  const native = defined({
    ...(!isPlain && !refused && { turns, prefix }),
    container: responses.findLast(({ container }) => container)?.container ?? undefined,
    stop_details: details ?? undefined,
  });
  return defined({
    content: "",
    ...shownOf(responses),
    tool_calls: calls.map(({ id, name = "", json, input }) =>
      toCall(id, name, json || JSON.stringify(input ?? {}), stopped),
    ),
    usage: responses.map(usageOf).reduce(addUsage),
    incomplete: isWhole ? undefined : refused ? "refusal" : "length",
    provider: Object.keys(native).length > 0 ? tagged(dialect, native) : undefined,
  });
}

/** A block as it is sent back. */
export function toSent({ json, citations, ...block }: Block): Block {
  return { ...block, ...(json && { input: parseJson(json) ?? {} }), ...(citations?.length && { citations }) };
}

function toKept(block: Block): Block {
  if (block.type !== "tool_use") return toSent(block);
  const { json: _, input: __, ...rest } = block;
  return rest;
}

function usageOf({ usage }: Response): Usage {
  const { input_tokens, cache_read_input_tokens: read, cache_creation_input_tokens: written } = usage ?? {};
  return toUsage({
    input_tokens: (input_tokens ?? 0) + (read ?? 0) + (written ?? 0),
    output_tokens: usage?.output_tokens,
    cache_read_tokens: read,
    cache_write_tokens: written,
    reasoning_tokens: usage?.output_tokens_details?.thinking_tokens,
  });
}
