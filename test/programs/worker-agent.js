// The agent that worker processes load. A user message is "<name> <turns>" or "<name> ask", and the model
// calls `step` so many times, or the gated `pay` once. Each call that begins is a line of $EFFECT_LOG.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createDeepAgent, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";

const PAUSE_MS = Number(process.env.PAUSE_MS ?? 0);

async function act(_, { toolCallId, context }) {
  appendFileSync(process.env.EFFECT_LOG, `${toolCallId} ${process.pid}\n`);
  await sleep(PAUSE_MS);
  return [process.pid, context.region].filter(Boolean).join(" ");
}

async function reply({ messages }) {
  await sleep(PAUSE_MS);
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const [name, turns] = messages[asked].content.split(" ");
  const made = (messages.length - asked - 1) / 2;
  const call = (tool, args = {}) => ({ tool_calls: [{ id: `${name}-${made}`, name: tool, args }] });
  if (turns === "ask" && made === 0) return call("pay");
  if (turns === "delegate" && made === 0)
    return call("start_async_task", { subagent_type: "helper", description: "child 1" });
  return made < Number(turns) ? call("step") : `${name} done`;
}

export default ({ checkpointer }) =>
  createDeepAgent({
    model: scriptedModel(reply),
    tools: [tool(act, { name: "step" }), tool(act, { name: "pay" })],
    subagents: [{ name: "helper", description: "Helps.", async: true }],
    interruptOn: { pay: true },
    checkpointer,
  });
