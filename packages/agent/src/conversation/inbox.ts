import { Command, END, readInbox } from "glassgraph/graph";
import type { Fragment } from "../loop/fragment.js";
import { isContentBlock, type MessageLike } from "../messages/message.js";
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
  const mail = (await readInbox()).map(toUserMessage);
  if (mail.length === 0) return undefined;
  return new Command({ update: { messages: mail }, goto: messages.at(-1)?.role === "assistant" ? "agent" : [] });
}

/** Mail is content, or an object with `content`. Anything else goes as JSON, so that no item can block the thread. */
function toUserMessage(item: unknown): MessageLike {
  const content = Object(item).content ?? item;
  const fits = typeof content === "string" || (Array.isArray(content) && content.every(isContentBlock));
  const json = () => JSON.stringify(item, (_, value) => (typeof value === "bigint" ? String(value) : value));
  return { role: "user", content: fits ? content : String(json()) };
}
