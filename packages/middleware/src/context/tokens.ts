import { type AgentState, type Content, type Message, viewOf } from "glassgraph/agent";
import { lineageOf } from "glassgraph/graph";

export const BYTES_PER_TOKEN = 4;
/** Flat guesses. An image's cost depends on its pixels and a PDF's on its pages, not on their bytes. */
const TOKENS = { image: 1600, file: 3000, message: 4 };

const estimates = new WeakMap<Message, number>();

/** Roughly how many tokens a message or some content takes. It needs no tokenizer. */
export function estimateTokens(item: Message | Content): number {
  if (typeof item === "string") return Math.ceil(Buffer.byteLength(item) / BYTES_PER_TOKEN);
  if (!("role" in item)) {
    return sum(item, (block) => (block.type === "text" ? estimateTokens(block.text) : TOKENS[block.type]));
  }
  let tokens = estimates.get(item);
  if (tokens === undefined) {
    const calls = item.role === "assistant" ? item.tool_calls : [];
    tokens = TOKENS.message + estimateTokens(item.content) + sum(calls, (call) => estimateTokens(JSON.stringify(call)));
    if (Object.isFrozen(item)) estimates.set(item, tokens);
  }
  return tokens;
}

export interface ViewSize {
  tokens: number;
  messages: number;
}

/** For each growing list of messages, the tokens in its first 0, 1, 2… */
const totals = new WeakMap<object, number[]>();

/** The size of what the model is shown. Only messages that are new to the view are measured. */
export function sizeOfView(state: AgentState): ViewSize {
  const shown = viewOf(state);
  const running = totals.get(lineageOf(shown)) ?? [0];
  totals.set(lineageOf(shown), running);
  for (const message of shown.slice(running.length - 1)) running.push((running.at(-1) ?? 0) + estimateTokens(message));
  return { tokens: running[shown.length] ?? 0, messages: shown.length };
}

export function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}
