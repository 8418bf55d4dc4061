import { Command, createReactAgent, interrupt, MemorySaver, task, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { chain, fan, logs, saved } from "./graphs.ts";
import { calls, collect, gate, thread } from "./support.ts";

const asks = (name) => () => ({ log: [`${name}=${interrupt(name)}`] });
const resume = (graph, answer) => graph.invoke(new Command({ resume: answer }), thread());

test("a node runs again from its top, and answers match by call order", async () => {
  let charges = 0;
  const graph = saved(
    chain({ a: async () => ({ log: [await task("charge", () => ++charges), interrupt("one"), interrupt("two")] }) }),
  );
  const { __interrupt__: first } = await graph.invoke({}, thread());
  expect(first).toEqual([{ id: expect.any(String), value: "one" }]);
  expect((await graph.invoke(null, thread())).__interrupt__).toEqual(first);
  await resume(graph, false);
  expect(await graph.getState(thread())).toMatchObject({ next: ["a"], tasks: [{ interrupts: [{ value: "two" }] }] });
  expect((await resume(graph, null)).log).toEqual([1, false, null]);
  expect(await collect(graph.getStateHistory(thread()))).toHaveLength(3);
});

test("a malformed answer is refused, and then a right one works", async () => {
  const graph = saved(chain({ a: () => ({ value: interrupt("Age?", { responseSchema: z.number() }) }) }));
  await graph.invoke({}, thread());
  const before = await graph.checkpointer.exportThread("t");
  await expect(resume(graph, "old")).rejects.toMatchObject({ code: "INVALID_RESUME" });
  expect(await graph.checkpointer.exportThread("t")).toEqual(before);
  expect((await resume(graph, 40)).value).toBe(40);
});

test("an answer that only makes its node throw can be given anew", async () => {
  const graph = saved(chain({ a: () => ({ value: interrupt("Name?").toUpperCase() }) }));
  await graph.invoke({}, thread());
  await expect(resume(graph, 1)).rejects.toThrow(TypeError);
  expect((await resume(graph, "x")).value).toBe("X");
});

const three = () => fan({ a: asks("a"), b: asks("b"), c: asks("c") });
const child = (name) => chain({ ask: asks(name) }).compile();
const inOneNode = async () => ({
  log: (await Promise.all([..."abc"].map((name) => child(name).invoke({ value: name })))).flatMap(({ log }) => log),
});

describe.each([
  ["nodes", three],
  ["nodes two graphs deep", () => chain({ outer: chain({ inner: three().compile() }).compile() })],
  ["children of one node", () => chain({ all: inOneNode })],
])("three parallel pauses of %s", (_, build) => {
  const paused = async () => {
    const graph = saved(build());
    const { __interrupt__ } = await graph.invoke({}, thread());
    return { graph, answers: __interrupt__.map(({ id, value }) => [id, value.toUpperCase()]).reverse() };
  };

  test("take their own answers in reverse order", async () => {
    const { graph, answers } = await paused();
    expect((await resume(graph, Object.fromEntries(answers))).log).toEqual(["a=A", "b=B", "c=C"]);
  });

  test("take them one at a time, and each only once", async () => {
    const { graph, answers } = await paused();
    const [first, second, third] = answers.map((answer) => Object.fromEntries([answer]));
    expect((await resume(graph, first)).__interrupt__).toHaveLength(2);
    await expect(resume(graph, first)).rejects.toThrow("unknown or already answered");
    await resume(graph, second);
    expect((await resume(graph, third)).log).toEqual(["a=A", "b=B", "c=C"]);
    await expect(resume(graph, "more")).rejects.toThrow("Nothing is waiting");
  });

  test("refuse one bare answer, and list their ids", async () => {
    const { graph, answers } = await paused();
    const { message } = await resume(graph, "yes").catch((error) => error);
    for (const [id] of answers) expect(message).toContain(id);
  });
});

test("parallel tool calls each have their own pause, and a finished one does not run again", async () => {
  let runs = 0;
  const tools = [tool(({ what }) => interrupt(what), { name: "ask" }), tool(() => ++runs, { name: "count" })];
  const llm = scriptedModel([calls(["ask", { what: "x" }], ["count"], ["ask", { what: "y" }]), "Done"]);
  const agent = createReactAgent({ llm, tools, checkpointer: new MemorySaver() });
  const [x, y] = (await agent.invoke({ messages: "Go" }, thread())).__interrupt__;
  await resume(agent, { [y.id]: y.value });
  const { messages } = await resume(agent, x.value);
  expect(messages.slice(2).map(({ content }) => content)).toEqual(["x", "1", "y", "Done"]);
});

test("catching an interrupt does not swallow it", async () => {
  let sent = false;
  const swallow = async () => {
    try {
      interrupt("?");
    } catch {}
    await task("send", () => (sent = true));
  };
  expect((await saved(chain({ swallow })).invoke({}, thread())).__interrupt__).toHaveLength(1);
  expect(sent).toBe(false);
});

test("new input abandons a pause", async () => {
  const graph = saved(chain({ a: ({ value }) => ({ log: [value ?? interrupt("?")] }) }));
  const [{ id }] = (await graph.invoke({}, thread())).__interrupt__;
  expect((await graph.invoke({ value: "new" }, thread())).log).toEqual(["new"]);
  await expect(resume(graph, { [id]: "late" })).rejects.toThrow("Nothing is waiting");
});

test("a Command's resume, update and goto combine", async () => {
  const graph = saved(chain({ a: ({ value }) => ({ log: [interrupt("?"), value] }), b: logs("b") }));
  await graph.invoke({}, thread());
  const { log } = await graph.invoke(new Command({ resume: 1, update: { value: 2 }, goto: "b" }), thread());
  expect(log).toEqual([1, 2, "b", "b"]);
});

test("breakpoints hold a step, at compile or for one call", async () => {
  const graph = saved(chain({ a: logs("a"), b: logs("b"), c: logs("c") }), { interruptBefore: ["b"] });
  expect((await graph.invoke({}, thread())).log).toEqual(["a"]);
  expect((await graph.invoke(null, { ...thread(), interruptAfter: ["b"] })).log).toEqual(["a", "b"]);
  expect((await graph.invoke(null, thread())).log).toEqual(["a", "b", "c"]);
});

test.each(["signal", "drain"])("a breakpoint holds a run that its %s stopped just short of it", async (option) => {
  const stop = new AbortController();
  const graph = saved(chain({ a: logs("a"), guarded: logs("guarded") }), { interruptBefore: ["guarded"] });
  const stopping = async () => {
    for await (const _ of graph.stream({}, { ...thread(), [option]: stop.signal })) stop.abort();
  };
  // A drained run gets as far as the breakpoint, and an aborted one is held when it goes on.
  await stopping().catch(() => graph.invoke(null, thread()));
  expect((await graph.getState(thread())).next).toEqual(["guarded"]);
  expect((await graph.invoke(null, thread())).log).toEqual(["a", "guarded"]);
});

test("a child's breakpoint outlasts the answer to a sibling's question, and a replay stops at it", async () => {
  let runs = 0;
  const child = chain({ guarded: () => void runs++ }).compile({ interruptBefore: ["guarded"] });
  const graph = saved(fan({ ask: asks("a"), child }));
  await graph.invoke({}, thread());
  await resume(graph, "A");
  await graph.replay(thread());
  expect(runs).toBe(0);
  expect([(await graph.invoke(null, thread())).log, runs]).toEqual([["a=A"], 1]);
});

test("a pause needs a checkpointer", async () => {
  await expect(
    chain({ a: asks("a") })
      .compile()
      .invoke({}),
  ).rejects.toThrow("needs a checkpointer");
});

test("what a node began before it paused can answer the pause", async () => {
  const [paused, answered] = [gate(), gate()];
  let runs = 0;
  const ask = () => {
    if (runs++ === 0) paused.opened.then(() => answered.open(resume(graph, "late")));
    return { value: interrupt("?") };
  };
  const graph = saved(chain({ ask }));
  await graph.invoke({}, thread());
  paused.open();
  expect((await answered.opened).value).toBe("late");
});
