import { addUsage, type Usage, usageField } from "glassgraph/agent";
import type { RunnableGraph } from "glassgraph/graph";
import type { State } from "./sharing.js";

/** What a subagent spent on the task `description`: by its own count, or else by its replies. */
export function usageOf({ topology }: RunnableGraph, { usage, messages = [] }: State, description?: string): Usage {
  const none = { input_tokens: 0, output_tokens: 0 };
  if (usage && topology.fields.get("usage") === usageField) return usage;
  const own = messages.slice(
    messages.findLastIndex(({ role, content }) => role === "user" && content === description) + 1,
  );
  return own.flatMap((message) => (message.role === "assistant" && message.usage) || []).reduce(addUsage, none);
}
