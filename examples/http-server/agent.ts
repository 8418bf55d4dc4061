import { createDeepAgent, type Saver, textOf, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { z } from "zod";

const refund = tool(({ order }) => `Order ${order} has been refunded.`, {
  name: "refund",
  description: "Refund an order in full.",
  schema: z.object({ order: z.string() }),
});

/** Stands in for a real model, so that the example needs no key. */
const demoModel = scriptedModel(({ messages }) => {
  const last = messages.at(-1);
  const text = textOf(last?.content ?? "");
  if (last?.role === "tool") return last.status === "success" ? text : "I have left the order as it is.";
  const order = /\d+/.exec(text)?.[0];
  if (!order) return "Which order should I refund?";
  return { content: `I will refund order ${order}.`, tool_calls: [{ name: "refund", args: { order } }] };
});

/** A support agent that asks before each refund. `model` is a name such as `claude-sonnet-5-6`. */
export function createSupportAgent(checkpointer: Saver, model?: string) {
  return createDeepAgent({
    model: model || demoModel,
    systemPrompt: "You help the customers of a shop with their orders.",
    tools: [refund],
    interruptOn: { refund: true },
    checkpointer,
  });
}
