import { Command, END, readInbox } from "glassgraph/graph";
import type { Fragment } from "../loop/fragment.js";
import { type Content, isContentBlock, type Message } from "../messages/message.js";
import { indexOf } from "../messages/reducer.js";
import { lastTurn } from "../messages/turn.js";
import { ANSWER_TOOL } from "../models/structured.js";
import { toJson } from "../tools/outcome.js";
import type { MessagesState } from "../tools/tool-node.js";

/** Shows the model, at its next turn, what was posted to the thread with `checkpointer.post(threadId, text)`. */
export function inboxMiddleware(): Fragment {
  return {
    name: "inbox",
    wire(graph) {
      graph.addNode("inbox", deliverMail, { ends: ["agent"] });
      graph.insertBefore("agent", "inbox", { when: "mail" });
      graph.insertBefore(END, "inbox", { when: "mail" });
    },
  };
}

/** The node that appends unread mail. If the model had already given its answer, it gets another turn. */
export async function deliverMail({ messages }: MessagesState): Promise<Command | undefined> {
  const { places } = indexOf(messages);
  const isNew = ({ id }: Mail) => id === undefined || messages[places.get(id) ?? -1]?.id !== id;
  const mail = (await readInbox()).map(toUserMessage).filter(isNew);
  if (mail.length === 0) return undefined;
  return new Command({ update: { messages: mail }, goto: hasAnswered(messages) ? "agent" : [] });
}

function hasAnswered(messages: readonly Message[]): boolean {
  const role = messages.at(-1)?.role;
  if (role !== "tool") return role === "assistant";
  return !!lastTurn(messages)?.results.some(({ name, status }) => name === ANSWER_TOOL && status === "success");
}

type Mail = { id?: string; role: "user"; content: Content };

/**
 * Mail is content, or `{ content, id? }`, which arrives once however often it is posted. Anything else goes as
 * JSON, so that no item can block the thread.
 */
function toUserMessage(item: unknown): Mail {
  const { id, content = item } = Object(item);
  const fits = typeof content === "string" || (Array.isArray(content) && content.every(isContentBlock));
  if (!fits) return { role: "user", content: toJson(item) || String(item) };
  return { role: "user", content, ...(typeof id === "string" && { id }) };
}
