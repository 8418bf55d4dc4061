import { type AgentState, type Message, shownAs, summarizedUpTo } from "glassgraph/agent";
import { NOTE_TOKENS } from "../archive.js";
import { estimateTokens, sum } from "../tokens.js";
import { boundOf, type ContextLimits, type ContextSize, FULL, KEEP, measure } from "./limits.js";

/** What to take out of the view. Its sizes are in estimated tokens. */
export interface Plan {
  /** The messages to summarize, as the model was shown them, with any earlier summary first. */
  older: Message[];
  /** The place of the first message that stays. */
  cut: number;
  /** The messages that stay but must be shortened, each to `share`. */
  oversized: Message[];
  share: number;
  /** The window, as far as it is known. */
  window: number;
  longestSummary: number;
}

/** After a refusal the true window is unknown, so the next request aims at this much of the refused one. */
const AFTER_OVERFLOW = 0.5;
const LONGEST_SUMMARY = 0.1;

/** Decides where the conversation is cut, and what must be shortened for the rest to fit. It changes nothing. */
export function planSummary(state: AgentState, limits: ContextLimits): Plan {
  const { messages, view = {} } = state;
  const { tokens, fixed, density } = measure(state, limits);
  const window = Math.min(limits.contextWindow ?? Infinity, view.overflowed ? fixed + tokens : Infinity);
  const shown = (message: Message) => shownAs(message, view);
  const tokensOf = (message: Message) => estimateTokens(shown(message)) * density;

  const start = summarizedUpTo(state);
  const cut = findCut(messages, start, keptAmounts(limits, window, fixed + tokens, view.overflowed), tokensOf);
  const isSpoken = ({ role }: Message) => role !== "system";
  const older = messages.slice(start, cut).filter(isSpoken).map(shown);
  if (view.summary && start > 0 && older.length > 0) older.unshift(view.summary.message);
  const kept = messages.slice(cut).filter(isSpoken);

  const longestSummary = Math.max(LONGEST_SUMMARY * window, 2 * NOTE_TOKENS);
  const room = window * (view.overflowed ? AFTER_OVERFLOW : FULL.value) - fixed - (cut > 0 ? longestSummary : 0);
  const share = Math.max(fairShare(kept.map(tokensOf), window < Infinity ? room : window), 2 * NOTE_TOKENS * density);
  // A stand-in may come out a little over its share, and is not worth making twice.
  const oversized = kept.filter((message) => tokensOf(message) > share + NOTE_TOKENS * density);
  return {
    older,
    cut,
    oversized,
    share: share / density,
    window: window / density,
    longestSummary: longestSummary / density,
  };
}

type Amounts = Record<"tokens" | "messages", number>;

/** The most that may stay. It is always well under what called for a summary, however `keep` is given. */
function keptAmounts(
  { keep = KEEP, trigger = FULL }: ContextLimits,
  window: number,
  size: number,
  refused = false,
): Amounts {
  const amounts = { tokens: refused ? size / 4 : Infinity, messages: Infinity };
  const lower = (given: ContextSize, part: number, of: number) => {
    const { unit, most } = boundOf(given, of);
    amounts[unit] = Math.min(amounts[unit], most * part);
  };
  lower(keep, 1, window < Infinity ? window : size);
  for (const given of [trigger].flat()) if (given.type !== keep.type) lower(given, 0.5, window);
  return amounts;
}

/** The earliest place after `start` from which the rest may stay. The last reply or request always does, whole. */
function findCut(messages: readonly Message[], start: number, most: Amounts, tokensOf: (message: Message) => number) {
  let cut: number | undefined;
  let tokens = 0;
  let resultsAhead = false;
  for (let place = messages.length - 1; place >= start; place--) {
    const message = messages[place] as Message;
    if (message.role === "system") continue;
    tokens += tokensOf(message);
    if (cut !== undefined && (tokens > most.tokens || messages.length - place > most.messages)) break;
    if (message.role !== "user") resultsAhead = message.role === "tool";
    if (!resultsAhead) cut = place;
  }
  return cut ?? start;
}

/** The largest size to which the largest of `sizes` can be cut, for all of them together to fit in `room`. */
function fairShare(sizes: readonly number[], room: number): number {
  if (sum(sizes, (size) => size) <= room) return Infinity;
  let left = room;
  let count = sizes.length;
  for (const size of sizes.toSorted((a, b) => a - b)) {
    if (size > left / count) break;
    left -= size;
    count--;
  }
  return left / count;
}
