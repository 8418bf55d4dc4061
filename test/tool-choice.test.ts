import { createReactAgent, MemorySaver, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { expect, test } from "vitest";
import { sent, serve } from "./providers.js";
import { calls, thread } from "./support.js";

const ping = tool(() => "pong", { name: "ping" });
const pinging = () => calls(["ping", {}]);

test.each([
  ["anthropic", "claude-sonnet-4-6", "ping", { type: "tool", name: "ping" }],
  ["anthropic", "claude-sonnet-4-6", "required", { type: "any" }],
  ["anthropic", "claude-sonnet-5-6", "none", { type: "none" }],
  ["responses", "gpt-6-luna", { type: "tool", name: "ping" }, { type: "function", name: "ping" }],
  ["responses", "gpt-6-luna", "any", "required"],
  ["chat", "local", { type: "function", function: { name: "ping" } }, { type: "function", function: { name: "ping" } }],
  ["chat", "deepseek-flash", "none", "none"],
])("%s %s gets tool_choice %j in its own form", async (protocol, model, tool_choice, expected) => {
  const server = await serve(protocol, pinging);
  await server.model({ model }).bindTools([ping], { tool_choice }).invoke("Go");
  expect(sent(server).tool_choice).toEqual(expected);
});

test.each([
  ["anthropic", { model: "claude-sonnet-5-6" }],
  ["anthropic", { model: "claude-sonnet-4-6", thinking: { type: "enabled", budget_tokens: 1024 } }],
  ["anthropic", { model: "deepseek-flash" }],
  ["chat", { model: "deepseek-flash" }],
])("%s %j cannot be forced, so it is asked, and a reply without the call is an error", async (protocol, options) => {
  const server = await serve(protocol, [pinging(), "No."]);
  const model = server.model(options).bindTools([ping], { tool_choice: "ping" });
  expect((await model.invoke("Go")).tool_calls).toMatchObject([{ name: "ping" }]);
  expect(JSON.stringify(sent(server))).toContain("Reply by calling the ping tool");
  await expect(model.invoke("Go")).rejects.toThrow("did not call the ping tool");
});

test.each([
  ["anthropic", { tool_choice: { type: "auto", disable_parallel_tool_use: true } }],
  ["responses", { parallel_tool_calls: false }],
  ["chat", { parallel_tool_calls: false }],
])("on %s, an agent keeps its model's parallel_tool_calls, and replays", async (protocol, expected) => {
  const server = await serve(protocol, [pinging(), "Done."]);
  const llm = server.model().bindTools([ping], { parallel_tool_calls: false });
  const agent = createReactAgent({ llm, tools: [ping], checkpointer: new MemorySaver() });
  await agent.invoke({ messages: "Go" }, thread());
  expect(sent(server)).toMatchObject(expected);
  expect((await agent.replay(thread())).divergence).toBeUndefined();
});

test("a choice ends with its tools", async () => {
  const bound = scriptedModel(() => '{ "a": 1 }').bindTools([ping], { tool_choice: "ping" });
  expect((await bound.bindTools([ping]).invoke("Go")).tool_calls).toEqual([]);
  expect(
    await bound.withStructuredOutput({ type: "object" }, { method: "functionCalling", strict: true }).invoke("Go"),
  ).toEqual({ a: 1 });
});

test("an agent refuses to lose a tool that is only bound to its model", () => {
  const llm = scriptedModel([]).bindTools([ping, { type: "web_search" }]);
  expect(() => createReactAgent({ llm, tools: [ping] })).toThrow('"web_search" is bound to llm but is not in tools');
});
