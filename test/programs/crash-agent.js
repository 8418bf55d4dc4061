// An agent whose tool notes each start and end in a file. It starts its thread, or goes on with it.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createDeepAgent, SqliteSaver, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";

const [database, ledger, layout] = process.argv.slice(2);

const charge = tool(
  async ({ order }) => {
    appendFileSync(ledger, `start ${order}\n`);
    await sleep(Math.random() * 4);
    appendFileSync(ledger, `end ${order}\n`);
    return `charged ${order}`;
  },
  { name: "charge" },
);

const model = scriptedModel(async ({ messages }) => {
  await sleep(1);
  const job = messages[0].content;
  const turn = messages.filter(({ role }) => role === "assistant").length;
  const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  const delegates = layout === "subagents" && job === "root";
  if (turn === (delegates ? 2 : layout === "subagents" ? 3 : 8)) return results.join("\n");
  const orders = (layout === "sequential" ? [0] : [0, 1, 2]).map((n) => `${job}.${turn}.${n}`);
  const call = (order) =>
    delegates
      ? { name: "task", args: { description: order, subagent_type: "general-purpose" } }
      : { name: "charge", args: { order } };
  return { tool_calls: orders.map(call) };
});

const agent = createDeepAgent({ model, tools: [charge], checkpointer: new SqliteSaver(database) });
const config = { configurable: { thread_id: "t" } };
const begun = (await agent.getState(config)).metadata !== undefined;
console.log("ready");
const { messages } = await agent.invoke(begun ? null : { messages: "root" }, config);
console.log(JSON.stringify({ results: messages.at(-1).content, divergence: (await agent.replay(config)).divergence }));
