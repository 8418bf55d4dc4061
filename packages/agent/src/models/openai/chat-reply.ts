import type { OpenAI } from "openai";
import { reported } from "../errors.js";
import type { Reply } from "../model.js";
import type { Fold } from "../transport.js";
import { CUT_OFF, type Dialect, defined, tagged, toCall, toUsage } from "../wire.js";

/** A completion or a chunk of one, with the fields that compatible servers add and without those that some omit. */
export interface Completion {
  choices?: { message?: Said; delta?: Said; finish_reason?: string | null; error?: unknown }[];
  usage?: (OpenAI.CompletionUsage & { prompt_cache_hit_tokens?: number }) | null;
  error?: unknown;
}

interface Said {
  content?: string | null;
  refusal?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: Detail[] | null;
  tool_calls?: Call[] | null;
}

interface Call {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: unknown };
  extra_content?: unknown;
}

interface Detail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
}

/** What a reply keeps for the next request. */
export interface Native {
  /** The field that the message's `reasoning` came in. */
  field?: "reasoning" | "reasoning_content";
  details?: readonly Detail[];
  /** Each call's `extra_content`. */
  extras?: readonly unknown[];
}

const TEXTS = ["content", "refusal", "reasoning", "reasoning_content"] as const;

export function foldCompletion(): Fold<Completion, Completion> {
  const message: Said = {};
  const calls: Call[] = [];
  const details: Detail[] = [];
  let finish: string | undefined;
  let usage: Completion["usage"];
  return {
    add(chunk) {
      usage = chunk.usage ?? usage;
      const [choice] = chunk.choices ?? [];
      finish = choice?.finish_reason || finish;
      if (choice?.error || finish === "error") check({ choices: [{ ...choice, finish_reason: "error" }] });
      const delta = choice?.delta;
      if (!delta) return undefined;
      for (const key of TEXTS) if (delta[key]) message[key] = (message[key] ?? "") + delta[key];
      for (const piece of delta.tool_calls ?? []) addToCalls(calls, piece);
      for (const piece of delta.reasoning_details ?? []) addToDetails(details, piece);
      const content = delta.content || delta.refusal;
      const reasoning = delta.reasoning_content || delta.reasoning;
      return content && reasoning ? { content, reasoning } : content ? { content } : { reasoning: reasoning ?? "" };
    },
    end() {
      const whole = { ...message, tool_calls: calls, reasoning_details: details };
      return finish ? check({ choices: [{ message: whole, finish_reason: finish }], usage }) : undefined;
    },
  };
}

/** Pieces join by `index`. Some servers give none, or the same one to every call, so a new id or name starts a call. */
function addToCalls(calls: Call[], piece: Call): void {
  const { index, id, function: part } = piece;
  const open = calls.findLast((call) => index === undefined || call.index === index);
  const startsAnother = id && open?.id ? id !== open.id : index === undefined && part?.name;
  if (!open?.function || startsAnother) {
    calls.push({ ...piece, function: { name: part?.name, arguments: jsonOf(part?.arguments) } });
    return;
  }
  open.id ||= id;
  open.extra_content ??= piece.extra_content;
  open.function.name ||= part?.name;
  open.function.arguments += jsonOf(part?.arguments);
}

const jsonOf = (args: unknown) => (typeof args === "string" ? args : args ? JSON.stringify(args) : "");

/** OpenRouter streams one signed block in pieces, and takes it back only whole. */
function addToDetails(details: Detail[], piece: Detail): void {
  const open = details.at(-1);
  const key = piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" && "summary";
  if (!key || !open || open.type !== piece.type || open.index !== piece.index) {
    details.push({ ...piece });
    return;
  }
  const given = Object.fromEntries(Object.entries(piece).filter(([, value]) => value));
  Object.assign(open, given, { [key]: (open[key] ?? "") + (piece[key] ?? "") });
}

/** How OpenRouter, vLLM, DeepSeek and Gemini end a reply that is none. */
const FAILED = /^(error|abort|insufficient_system_resource)$|malformed_function_call/i;

export function check(completion: Completion): Completion {
  const [choice] = completion?.choices ?? [];
  const finish = choice?.finish_reason;
  const failed = FAILED.test(finish ?? "");
  if (choice?.message && !choice.error && !failed) return completion;
  const unexplained = failed ? { type: "server_error", message: `The reply ended with ${finish}.` } : undefined;
  throw reported(completion?.error ?? choice?.error ?? unexplained ?? "The response holds no reply. Check baseURL.");
}

export function toReply({ choices = [], usage }: Completion, dialect: Dialect): Reply {
  const { message = {}, finish_reason: finish } = choices[0] ?? {};
  const refused = !!message.refusal || !!finish?.startsWith("content_filter");
  const stopped = finish === "length" ? CUT_OFF : undefined;
  // Calls count by their presence, since Gemini ends a streamed tool turn with "stop".
  const calls = refused ? [] : (message.tool_calls ?? []);
  const details = message.reasoning_details?.length ? message.reasoning_details : undefined;
  const field = (["reasoning_content", "reasoning"] as const).find((key) => message[key]);
  const extras = calls.some((call) => call.extra_content) ? calls.map((call) => call.extra_content ?? null) : undefined;
  const native: Native = defined({ field: details ? undefined : field, details, extras });
  return defined({
    content: (message.content ?? "") + (message.refusal ?? ""),
    tool_calls: calls.map(({ id, function: call }) => toCall(id, call?.name ?? "", jsonOf(call?.arguments), stopped)),
    reasoning: (field && message[field]) || undefined,
    usage: usage ? usageOf(usage) : undefined,
    incomplete: refused ? "refusal" : stopped ? "length" : undefined,
    provider: Object.keys(native).length > 0 ? tagged(dialect, native) : undefined,
  });
}

function usageOf(usage: NonNullable<Completion["usage"]>) {
  // Gemini counts its thinking in the total alone.
  const uncounted = Math.max(0, usage.total_tokens - usage.prompt_tokens - usage.completion_tokens) || 0;
  return toUsage({
    input_tokens: usage.prompt_tokens,
    output_tokens: usage.completion_tokens + uncounted,
    cache_read_tokens: usage.prompt_tokens_details?.cached_tokens || usage.prompt_cache_hit_tokens,
    cache_write_tokens: usage.prompt_tokens_details?.cache_write_tokens,
    reasoning_tokens: usage.completion_tokens_details?.reasoning_tokens || uncounted,
  });
}
