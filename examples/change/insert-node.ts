import { createReactAgent, openCalls, resultOf, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { z } from "zod";

const pay = tool(({ amount }) => `Paid ${amount}.`, {
  name: "pay",
  description: "Pay an invoice.",
  schema: z.object({ amount: z.number() }),
});
const model = scriptedModel([
  { tool_calls: [20, 5000].map((amount) => ({ name: "pay", args: { amount } })) },
  "I paid the small one. The other is over the limit.",
]);

const prebuilt = createReactAgent({ llm: model, tools: [pay] });

// A call that has a result is settled, so `tools` does not run it.
const agent = prebuilt.builder
  .addNode("limit", ({ messages }) => ({
    messages: openCalls(messages)
      .filter(({ args }) => Number(args.amount) > 100)
      .map((call) => resultOf(call, "Refused: the limit is 100.", "error")),
  }))
  .insertBefore("dispatch", "limit")
  .compile();

const { messages } = await agent.invoke({ messages: "Pay both invoices." });
for (const { role, content } of messages) console.log(`${role}: ${content || "(calls)"}`);
