import { createReactAgent, MemorySaver, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { z } from "zod";

let refunds = 0;
const refund = tool(({ amount }) => `Refund ${++refunds}: ${amount} sent.`, {
  name: "refund",
  description: "Pay a customer back.",
  schema: z.object({ amount: z.number() }),
});
const model = scriptedModel([{ tool_calls: [{ name: "refund", args: { amount: 40 } }] }, "I have sent you 40."]);
const checkpointer = new MemorySaver();

/** An agent with a node of its own, which notes large refunds for a second look. */
function agentWith(isLarge: (amount: number) => boolean) {
  return createReactAgent({ llm: model, tools: [refund] })
    .builder.addNode("flag", () => ({ messages: { role: "user", content: "(A manager has been told.)" } }))
    .insertAfter("tools", "flag", {
      when: ({ messages }) => {
        const reply = messages.findLast((message) => message.role === "assistant");
        return reply?.tool_calls.some(({ args }) => isLarge(Number(args.amount)));
      },
    })
    .compile({ checkpointer });
}

const yesterday = agentWith((amount) => amount > 100);
const today = agentWith((amount) => String(amount) > "100");

const thread = { configurable: { thread_id: "customer-7" } };
await yesterday.invoke({ messages: "My lamp arrived broken." }, thread);

console.log(`yesterday's code: ${(await yesterday.replay(thread)).divergence ? "diverges" : "matches"}`);

const { divergence } = await today.replay(thread);
console.log(`today's code: diverges at step ${divergence?.step}, in "${divergence?.node}"\n${divergence?.diff}`);
console.log(`in all: ${model.calls} model requests, ${refunds} refund`);
