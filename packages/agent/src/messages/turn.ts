import type { AIMessage, Message, ToolCall, ToolMessage } from "./message.js";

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
  const calls = turn?.reply.tool_calls ?? [];
  if (!turn?.results.length) return calls;
  const answered = new Set(turn.results.map((result) => result.tool_call_id));
  return calls.filter(({ id }) => !answered.has(id));
}
