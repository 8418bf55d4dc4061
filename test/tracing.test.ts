import { context, SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { Command, createReactAgent, enableTracing, interrupt, MemorySaver, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { expect, onTestFinished, test } from "vitest";
import { calls, thread } from "./support.js";

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());

async function traced(options) {
  const exporter = new InMemorySpanExporter();
  const tracerProvider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  const stop = await enableTracing({ tracerProvider, ...options });
  onTestFinished(stop);
  const spans = () => exporter.getFinishedSpans();
  const named = (name) => spans().filter((span) => span.name === name);
  const pathOf = (span) => {
    const parent = spans().find((other) => other.spanContext().spanId === span.parentSpanContext?.spanId);
    return parent ? `${pathOf(parent)} > ${span.name}` : span.name;
  };
  return { stop, spans, named, pathOf };
}

function agentWith(run, more) {
  const usage = { input_tokens: 10, output_tokens: 2, cache_read_tokens: 4 };
  const script = [{ ...calls(["look", { at: "secret place" }]), usage }, "secret answer"];
  const tools = [tool(run, { name: "look" })];
  const llm = scriptedModel(script, { provider: "anthropic", model: "m" });
  return createReactAgent({ name: "scout", llm, tools, prompt: "secret prompt", ...more });
}

test("runs, nodes, model calls and tools nest, through subgraphs too", async () => {
  const { spans, named, pathOf } = await traced();
  const child = createReactAgent({ name: "child", llm: scriptedModel(["ok"]) });
  const delegate = async () => (await child.invoke({ messages: "Hi" })).messages.length;
  await agentWith(delegate, { checkpointer: new MemorySaver() }).invoke({ messages: "Go" }, thread());

  expect(pathOf(named("chat m")[0])).toBe("invoke_agent scout > node agent > chat m");
  expect(pathOf(named("chat scripted")[0])).toBe(
    "invoke_agent scout > node tools > execute_tool look > invoke_agent child > node agent > chat scripted",
  );
  expect(named("chat m")[0].kind).toBe(SpanKind.CLIENT);
  expect(named("chat m")[0].attributes).toEqual({
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "anthropic",
    "gen_ai.request.model": "m",
    "gen_ai.conversation.id": "t",
    "gen_ai.response.finish_reasons": ["tool_call"],
    "gen_ai.usage.input_tokens": 10,
    "gen_ai.usage.output_tokens": 2,
    "gen_ai.usage.cache_read.input_tokens": 4,
  });
  expect(spans().every(({ attributes }) => attributes["gen_ai.conversation.id"] === "t")).toBe(true);
});

test("no content is reported by default, not even an error's", async () => {
  const { spans, named } = await traced();
  const fail = () => Promise.reject(new TypeError("secret failure"));
  await agentWith(fail).invoke({ messages: "secret question" });
  await expect(agentWith(fail, { handleToolErrors: false }).invoke({ messages: "Go" })).rejects.toThrow("secret");

  const reported = spans().map(({ name, attributes, status, events }) => ({ name, attributes, status, events }));
  expect(JSON.stringify(reported)).not.toContain("secret");
  expect(named("execute_tool look").map(({ attributes }) => attributes["error.type"])).toEqual([
    "tool_error",
    "TypeError",
  ]);
  expect(named("invoke_agent scout").map(({ status }) => status.code)).toEqual([
    SpanStatusCode.UNSET,
    SpanStatusCode.ERROR,
  ]);
});

test("content is reported when asked for", async () => {
  const { named } = await traced({ captureContent: true });
  await agentWith(() => "a view").invoke({ messages: "Go" });
  const { attributes } = named("chat m")[1];
  expect(JSON.parse(attributes["gen_ai.input.messages"])).toMatchObject([
    { role: "user", parts: [{ type: "text", content: "Go" }] },
    { role: "assistant", parts: [{ type: "tool_call", name: "look", arguments: { at: "secret place" } }] },
    { role: "tool", parts: [{ type: "tool_call_response", response: "a view" }] },
  ]);
  expect(JSON.parse(attributes["gen_ai.output.messages"])).toEqual([
    { role: "assistant", parts: [{ type: "text", content: "secret answer" }], finish_reason: "stop" },
  ]);
  expect(named("execute_tool look")[0].attributes["gen_ai.tool.call.result"]).toBe("a view");
});

test("a pause is no error, and a resume reports only the work that it does", async () => {
  const { spans, named } = await traced();
  const agent = agentWith(() => interrupt("May I?"), { checkpointer: new MemorySaver() });
  await agent.invoke({ messages: "Go" }, thread());
  expect(named("invoke_agent scout")[0].attributes["glassgraph.paused"]).toBe(true);
  await agent.invoke(new Command({ resume: "yes" }), thread());
  expect(spans().filter(({ status }) => status.code === SpanStatusCode.ERROR)).toEqual([]);
  expect(named("chat m")).toHaveLength(2);
});

test("once stopped, it reports nothing", async () => {
  const { stop, spans } = await traced();
  stop();
  await agentWith(() => "a view").invoke({ messages: "Go" });
  expect(spans()).toEqual([]);
});
