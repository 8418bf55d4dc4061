import { addUsage, type Usage, usageField } from "glassgraph/agent";
import type { RunnableGraph } from "glassgraph/graph";
import type { State } from "./sharing.js";

/** Whether a graph keeps its own count of tokens. Its `usage` may also be a field of another making. */
export const countsUsage = ({ topology }: RunnableGraph): boolean => topology.fields.get("usage") === usageField;

/** What a subagent spent on the task `description`: by its own count, or else by its replies. */
export function usageOf(graph: RunnableGraph, { usage, messages = [] }: State, description?: string): Usage {
  const none = { input_tokens: 0, output_tokens: 0 };
  if (usage && countsUsage(graph)) return usage;
  const own = messages.slice(
    messages.findLastIndex(({ role, content }) => role === "user" && content === description) + 1,
  );
  return own.flatMap((message) => (message.role === "assistant" && message.usage) || []).reduce(addUsage, none);
}
