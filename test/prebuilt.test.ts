import {
  createReactAgent,
  END,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateGraph,
  ToolNode,
  tool,
  toolsCondition,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { calls, thread } from "./support.js";

const stock = tool(async ({ sku }) => `${sku}: 88 left`, {
  name: "get_product_stock",
  description: "Stock by SKU",
  schema: z.object({ sku: z.string() }),
});

const model = () =>
  scriptedModel(({ messages }) =>
    messages.length === 1 ? calls(["get_product_stock", { sku: "SKU-001" }]) : `Answer: ${messages.at(-1).content}`,
  );

function whiteBox() {
  const llm = model().bindTools([stock]);
  return new StateGraph(MessagesAnnotation)
    .addNode("agent", async (state) => ({ messages: await llm.invoke(state.messages) }))
    .addNode("tools", new ToolNode([stock]))
    .addEdge(START, "agent")
    .addConditionalEdges("agent", toolsCondition, ["tools", END])
    .addEdge("tools", "agent")
    .compile();
}

const blackBox = () => createReactAgent({ llm: model(), tools: [stock], checkpointer: new MemorySaver() });

test.each([whiteBox, blackBox])("the loop gives the four-message trace (%#)", async (make) => {
  const { messages } = await make().invoke({ messages: "How many SKU-001 are left?" }, thread());
  expect(messages).toMatchObject([
    { role: "user" },
    { role: "assistant", tool_calls: [{ name: "get_product_stock", args: { sku: "SKU-001" } }] },
    { role: "tool", content: "SKU-001: 88 left", tool_call_id: messages[1].tool_calls[0].id, status: "success" },
    { role: "assistant", content: "Answer: SKU-001: 88 left" },
  ]);
});

test("the one-line agent is the same graph as the hand-built one", async () => {
  expect((await blackBox().getGraphAsync()).drawMermaid()).toBe(whiteBox().getGraph().drawMermaid());
});
