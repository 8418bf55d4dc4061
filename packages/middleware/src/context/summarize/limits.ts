import { type AgentState, lastTurn, shownAs } from "glassgraph/agent";
import { ejectable, InvalidOptionError } from "glassgraph/graph";
import { estimateTokens, sizeOfView, sum, type ViewSize } from "../tokens.js";

/** An amount of context: a `fraction` of the model's window, or a number of `tokens` or `messages`. */
export interface ContextSize {
  type: "fraction" | "tokens" | "messages";
  value: number;
}

export interface ContextLimits {
  /** In tokens. Without one, fractions count for nothing until the provider refuses a request. */
  contextWindow?: number;
  /** When to summarize. Of several, the first that is reached. Default 85% of the window. */
  trigger?: ContextSize | readonly ContextSize[];
  /** How much of the conversation's end stays as it is. Default 10% of the window. */
  keep?: ContextSize;
  /** The tokens that the system prompt and the tools take in each request. */
  promptTokens?: number;
}

export const FULL: ContextSize = { type: "fraction", value: 0.85 };
export const KEEP: ContextSize = { type: "fraction", value: 0.1 };

/** Whether the next request would reach the trigger, or the last one was refused as too long. */
export const contextIsFull = ejectable(function contextIsFull(limits: ContextLimits): (state: AgentState) => boolean {
  checkLimits(limits);
  const { contextWindow = Infinity, trigger = FULL } = limits;
  const bounds = [trigger].flat().map((size) => boundOf(size, contextWindow));
  const reachable = bounds.filter(({ most }) => most < Infinity);
  return (state) => {
    if (state.view?.overflowed) return true;
    if (reachable.length === 0) return false;
    const { tokens, messages, fixed, unexplained } = measure(state, limits);
    // Where the prompt alone nearly fills the window, a summary at every turn would gain nothing.
    return reachable.some(({ unit, most }) =>
      unit === "messages" ? messages >= most : tokens + unexplained >= Math.max(most - fixed, most / 4),
    );
  };
});

/** A size in the unit that it is counted in. */
export function boundOf({ type, value }: ContextSize, window: number): { unit: keyof ViewSize; most: number } {
  return type === "fraction" ? { unit: "tokens", most: value * window } : { unit: type, most: value };
}

export interface Measure extends ViewSize {
  /** The tokens of the request that are not the conversation's. */
  fixed: number;
  /** How many of the provider's tokens one estimated token has turned out to be. */
  density: number;
  /** What the provider counted beyond that, such as reasoning or a long PDF. */
  unexplained: number;
}

/** No text is denser than this, so a count that is higher still has another cause. */
const DENSEST = 2.5;

/** The size of the next request: an estimate, raised to the provider's own count where there is one. */
export function measure(state: AgentState, { promptTokens = 0 }: ContextLimits): Measure {
  const { tokens, messages } = sizeOfView(state);
  const fixed = promptTokens + sum(Object.values(state.sections ?? {}), estimateTokens);
  const turn = lastTurn(state.messages);
  // A count from before room was last made is of a longer view than this one.
  if (!turn?.reply.usage || turn.reply.id === state.view?.changedAfter)
    return { tokens, messages, fixed, density: 1, unexplained: 0 };
  const since = sum(state.messages.slice(turn.place), (item) => estimateTokens(shownAs(item, state.view)));
  const [counted, estimated] = [turn.reply.usage.input_tokens, Math.max(1, fixed + tokens - since)];
  const density = Math.min(Math.max(1, counted / estimated), DENSEST);
  const unexplained = Math.max(0, counted - estimated * density);
  return { tokens: tokens * density, messages, fixed: fixed * density, density, unexplained };
}

const LARGEST = new Map(Object.entries({ fraction: 1, tokens: Infinity, messages: Infinity }));

export function checkLimits({ trigger = FULL, keep = KEEP }: ContextLimits): void {
  for (const size of [trigger, keep].flat()) {
    const most = LARGEST.get(size?.type);
    if (most && size.value > 0 && size.value <= most) continue;
    throw new InvalidOptionError(
      'trigger and keep take { type: "fraction" | "tokens" | "messages", value }, with a value above 0 and no fraction above 1.',
    );
  }
  if ([trigger].flat().some(({ type, value }) => type === keep.type && value <= keep.value)) {
    throw new InvalidOptionError(`keep (${keep.value}) must be less than trigger, or every turn would be summarized.`);
  }
}
