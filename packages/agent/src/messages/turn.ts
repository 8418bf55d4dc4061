import type { AIMessage, Message, ToolCall, ToolMessage } from "./message.js";
import { RemoveMessage } from "./reducer.js";

/** The model's latest reply, and what has come since. */
export interface Turn {
  reply: AIMessage;
  /** The reply's place in the list. */
  place: number;
  results: ToolMessage[];
}

export function lastTurn(messages: readonly Message[]): Turn | undefined {
  const results: ToolMessage[] = [];
  for (let place = messages.length - 1; place >= 0; place--) {
    const message = messages[place];
    if (message?.role === "assistant") return { reply: message, place, results: results.reverse() };
    if (message?.role === "tool") results.push(message);
  }
  return undefined;
}

/** The calls of the latest reply that have no result yet. */
export function openCalls(messages: readonly Message[]): readonly ToolCall[] {
  const turn = lastTurn(messages);
  if (!turn?.results.length) return turn?.reply.tool_calls ?? [];
  const answered = new Set(turn.results.map((result) => result.tool_call_id));
  return turn.reply.tool_calls.filter(({ id }) => !answered.has(id));
}

/**
 * The update that puts the latest reply's results straight after it, in call order, and all else behind them.
 * `results` add to those that are there, or take their place. Empty if there is nothing to change.
 */
export function inCallOrder(
  messages: readonly Message[],
  results: readonly ToolMessage[] = [],
): (Message | RemoveMessage)[] {
  const turn = lastTurn(messages);
  if (!turn) return [];
  const since = messages.slice(turn.place + 1);
  const byCall = new Map([...turn.results, ...results].map((result) => [result.tool_call_id, result]));
  const ordered: Message[] = turn.reply.tool_calls.flatMap(({ id }) => byCall.get(id) ?? []);
  const placed = new Set(ordered.map(({ id }) => id));
  ordered.push(...since.filter(({ id }) => !placed.has(id)));
  if (ordered.every((message, index) => message === since[index])) return [];
  return [...since.map(({ id }) => new RemoveMessage({ id })), ...ordered];
}
