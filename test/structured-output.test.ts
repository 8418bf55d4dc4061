import {
  Command,
  createDeepAgent,
  createReactAgent,
  forkRun,
  MemorySaver,
  RefusalError,
  StructuredOutputError,
  tool,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod3";
import { PROTOCOLS, serve } from "./providers.js";
import { calls, collect, thread } from "./support.js";

const City = z.object({ city: z.string(), people: z.number().int().default(0) });
const answer = (args) => calls(["final_answer", args]);
const LIMA = { city: "Lima", people: 0 };

describe.each([
  [
    "responseFormat",
    async (llm, responseFormat) =>
      (await createReactAgent({ llm, responseFormat }).invoke({ messages: "Go" })).structuredResponse,
  ],
  ["withStructuredOutput", (llm, schema) => llm.withStructuredOutput(schema).invoke("Go")],
])("%s", (_, ask) => {
  test.each(PROTOCOLS)("is retried with the reason, and never forced, over %s", async (protocol) => {
    const server = await serve(protocol, [
      { content: "It is Lima.", reasoning: "Hm" },
      answer({ city: 5 }),
      answer({ city: "Lima" }),
    ]);
    expect(await ask(server.model(), City)).toEqual(LIMA);
    const [, second, third] = server.requests.map(({ body }) => JSON.stringify(body));
    expect(second).toContain("You answered in plain text");
    expect(third).toMatch(/city: .*expected string/);
    expect(third).not.toContain("tool_choice");
  });

  test.each(['{"city":"Lima"}', '\uFEFF {"city":"Lima"}\r\n', 'Here:\n```json\n{"city":"Lima"}\n```\nEnjoy.'])(
    "takes the text %j with no second request",
    async (text) => expect(await ask(scriptedModel([text]), City)).toEqual(LIMA),
  );

  const Tree = z.array(z.lazy(() => Tree));
  test.each([
    ["zod 3", z3.object({ city: z3.string() }), { city: "Lima" }, { city: "Lima" }],
    ["JSON Schema", { type: "object", properties: { n: { type: "number", default: 1 } } }, {}, { n: 1 }],
    ["a list", Tree, { value: [[], [[]]] }, [[], [[]]]],
    ["a flag", z.boolean(), { value: false }, false],
    ["a union", z.union([City, z.null()]), { value: null }, null],
    [
      "a transform",
      z.object({ at: z.string().transform((text) => new Date(text)) }),
      { at: "2020" },
      { at: new Date("2020") },
    ],
  ])("takes %s", async (_name, schema, args, value) => {
    const server = await serve("anthropic", [answer(args)]);
    expect(await ask(server.model(), schema)).toEqual(value);
  });

  test("gives up after three bad answers, and takes no cut-off one", async () => {
    const model = scriptedModel([
      { content: '{"city":"Lima"}', incomplete: "length" },
      answer({}),
      answer({ city: 1 }),
    ]);
    const error = await ask(model, City).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(StructuredOutputError);
    expect(error.message).toMatch(/3 attempts.*received number/);
  });

  test("throws on a refusal, and on what is no schema", async () => {
    await expect(ask(scriptedModel([{ content: "No.", incomplete: "refusal" }]), City)).rejects.toThrow(RefusalError);
    await expect(async () => ask(scriptedModel([]), { city: z.string() })).rejects.toThrow("a zod schema");
  });
});

test("an agent uses its tools first, gains no node, and replays", async () => {
  const tools = [tool(() => "Lima", { name: "where" })];
  const llm = scriptedModel([calls(["where"]), "Lima", '{"city":"Lima"}']);
  const agent = createReactAgent({ llm, tools, responseFormat: City, checkpointer: new MemorySaver() });
  const result = await agent.invoke({ messages: "Go" }, thread());
  expect(result.structuredResponse).toEqual(LIMA);
  expect([...agent.topology.places.values()].filter(({ action }) => action).map(({ name }) => name)).toEqual([
    "agent",
    "tools",
  ]);
  const replay = await agent.replay(thread());
  expect([replay.divergence, replay.values]).toEqual([undefined, result]);
});

test("a turn that fails does not keep the answer of the one before, and the thread goes on", async () => {
  const llm = scriptedModel([answer(LIMA), "a", "b", "c", answer({ city: "Oslo" })]);
  const agent = createReactAgent({ llm, responseFormat: City, checkpointer: new MemorySaver() });
  await agent.invoke({ messages: "One" }, thread());
  await expect(agent.invoke({ messages: "Two" }, thread())).rejects.toThrow(StructuredOutputError);
  expect((await agent.getState(thread())).values.structuredResponse).toBeUndefined();
  expect((await agent.invoke({ messages: "Three" }, thread())).structuredResponse.city).toBe("Oslo");
});

test("includeRaw gives the reply too", async () => {
  const model = scriptedModel([calls(["city", LIMA])]).withStructuredOutput(City, { name: "city", includeRaw: true });
  expect(await model.invoke("Go")).toMatchObject({ parsed: LIMA, raw: { tool_calls: [{ name: "city" }] } });
});

describe("a run does not end without its answer", () => {
  const GO = { messages: "Go" };
  const agentWith = (script, options = {}) =>
    createDeepAgent({
      model: scriptedModel(script),
      responseFormat: City,
      checkpointer: new MemorySaver(),
      ...options,
    });

  test("at a returnDirect tool", async () => {
    const tools = [tool(() => "seen", { name: "look", returnDirect: true })];
    const agent = agentWith([calls(["look"]), answer(LIMA)], { tools });
    expect((await agent.invoke(GO, thread())).structuredResponse).toEqual(LIMA);
  });

  test("when a person responds in place of the answer tool", async () => {
    const agent = agentWith([answer({ city: "Quito" }), answer(LIMA)], { interruptOn: { final_answer: true } });
    const decide = (decision) => agent.invoke(new Command({ resume: { decisions: [decision] } }), thread());
    await agent.invoke(GO, thread());
    await decide({ type: "respond", message: "Try Peru." });
    expect((await decide({ type: "approve" })).structuredResponse).toEqual(LIMA);
  });

  test("in a fork whose reply is plain JSON", async () => {
    const agent = agentWith(['{"city":"Quito"}']);
    await agent.invoke(GO, thread());
    const asking = (await collect(agent.getStateHistory(thread()))).filter(({ next }) => /agent|tools/.test(next[0]));
    expect(asking).toHaveLength(2);
    const toolResults = { [asking[0].values.messages[1].tool_calls[0].id]: '{"city":"Lima"}' };
    await expect(forkRun(agent, thread(), { toolResults })).rejects.toThrow("Change it with reply");
    for (const { config } of asking) {
      const fork = await forkRun(agent, config, { reply: '{"city":"Lima"}' });
      expect((await agent.invoke(null, fork.config)).structuredResponse).toEqual(LIMA);
    }
  });
});
