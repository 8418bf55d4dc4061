import type { AIMessage, Content, HumanMessage, Message, ToolCall, ToolMessage } from "../messages/message.js";

export type Spoken = HumanMessage | AIMessage | ToolMessage;

const BEGIN = userSays("Begin.");
const CONTINUE = userSays("Continue.");

/**
 * The history in the form that every provider accepts: it starts and ends on the user's side, no
 * reply is empty, call ids are plain and unique, and each call is followed at once by its one result.
 * A message that needs no change keeps its identity, so what was made from it can be used again.
 */
export function tidy(messages: readonly Message[]): Spoken[] {
  const tidied: Spoken[] = [];
  const ids = new Set<string>();
  const placed = new Set<Message>();
  for (const [place, message] of messages.entries()) {
    if (message.role === "user") tidied.push(message);
    if (message.role === "tool" && !placed.has(message)) tidied.push(asUserMessage(message));
    if (message.role !== "assistant" || !(message.tool_calls.length > 0 || /\S/.test(message.content))) continue;
    if (tidied.length === 0) tidied.push(BEGIN);
    if (tidied.at(-1)?.role === "assistant") tidied.push(CONTINUE);
    const results = resultsAfter(messages, place);
    const calls = message.tool_calls.map((call) => portable(call, ids));
    tidied.push(calls.every((call, index) => call === message.tool_calls[index]) ? message : withCalls(message, calls));
    placed.clear();
    for (const [index, call] of calls.entries()) {
      const result = results.get(message.tool_calls[index]?.id);
      if (result) placed.add(result);
      tidied.push(resultFor(call, result));
    }
  }
  if (tidied.length === 0) return [BEGIN];
  if (tidied.at(-1)?.role === "assistant") tidied.push(CONTINUE);
  return tidied;
}

function resultsAfter(messages: readonly Message[], place: number): Map<string | undefined, ToolMessage> {
  const results = new Map<string | undefined, ToolMessage>();
  for (let next = place + 1; next < messages.length; next++) {
    const message = messages[next] as Message;
    if (message.role === "assistant") break;
    if (message.role === "tool" && !results.has(message.tool_call_id)) results.set(message.tool_call_id, message);
  }
  return results;
}

/** An id depends only on the calls before it, so it is the same in every request. */
function portable(call: ToolCall, taken: Set<string>): ToolCall {
  let id = plainName(call.id, 40);
  for (let number = taken.size; taken.has(id); number++) id = `${plainName(call.id, 30)}_${number}`;
  taken.add(id);
  const name = plainName(call.name, 64);
  return id === call.id && name === call.name ? call : { ...call, id, name };
}

const plainName = (name: string, most: number) => name.replace(/[^\w-]/g, "_").slice(0, most) || "_";

function withCalls(reply: AIMessage, calls: ToolCall[]): AIMessage {
  return copyOf(reply, calls.map(({ id }) => id).join(), () => ({ ...reply, tool_calls: calls }));
}

function resultFor({ id }: ToolCall, result: ToolMessage | undefined): ToolMessage {
  if (result?.tool_call_id === id) return result;
  if (result) return copyOf(result, id, () => ({ ...result, tool_call_id: id }));
  return { id, role: "tool", tool_call_id: id, status: "error", content: "This call has no result." };
}

/** A result whose call is gone still tells the model something. */
function asUserMessage({ id, name = "a tool", content }: ToolMessage): HumanMessage {
  return { id, role: "user", content: prefixed(`Result of an earlier call to ${name}: `, content) };
}

export function prefixed(text: string, content: Content): Content {
  return typeof content === "string" ? text + content : [{ type: "text", text }, ...content];
}

function userSays(content: string): HumanMessage {
  return Object.freeze({ id: content, role: "user", content });
}

const copies = new WeakMap<Message, { key: string; copy: Message }>();

function copyOf<M extends Message>(message: M, key: string, make: () => M): M {
  if (!Object.isFrozen(message)) return make();
  if (copies.get(message)?.key !== key) copies.set(message, { key, copy: Object.freeze<Message>(make()) });
  return copies.get(message)?.copy as M;
}

/** `convert`, done once for each frozen value. Anything else may have changed, so it is converted anew. */
export function memoized<From extends object, To>(convert: (from: From) => To): (from: From) => To {
  const made = new WeakMap<From, To>();
  return (from) => {
    const known = made.get(from);
    if (known !== undefined) return known;
    const fresh = convert(from);
    if (Object.isFrozen(from)) made.set(from, fresh);
    return fresh;
  };
}
