import { type AgentState, type Content, type Message, type View, viewOf } from "glassgraph/agent";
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

/** The size of each thread's view when it was last measured, and what it was measured from. */
const measured = new WeakMap<object, ViewSize & { view: unknown; length: number }>();

/** The size of what the model is shown. While the view stays the same, only new messages are measured. */
export function sizeOfView(state: AgentState): ViewSize {
  const { messages, view } = state;
  const lineage = lineageOf(messages);
  const last = measured.get(lineage);
  const known = last && last.view === view && last.length <= messages.length ? last : undefined;
  const added = known ? messages.slice(known.length) : viewOf(state);
  const size = {
    tokens: (known?.tokens ?? 0) + sum(added, estimateTokens),
    messages: (known?.messages ?? 0) + added.length,
  };
  measured.set(lineage, { ...size, view, length: messages.length });
  return size;
}

/** A message's stand-in, or else itself. */
export function shownAs(message: Message, { standIns = {} }: View = {}): Message {
  return (Object.hasOwn(standIns, message.id) && standIns[message.id]) || message;
}

export function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}
