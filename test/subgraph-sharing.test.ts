import { setTimeout as sleep } from "node:timers/promises";
import { Annotation, Command, interrupt, MemorySaver, Send, START, StateGraph, task } from "glassgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { chain, saved } from "./graphs.ts";
import { gate, thread } from "./support.ts";

const list = () => Annotation({ reducer: (all, more) => [...all, ...more], default: () => [] });
const only = (state, node) => new StateGraph(state).addNode("only", node).addEdge(START, "only");

describe("a graph used as a node", () => {
  const State = z.object({ cents: z.number().transform((euros) => euros * 100), seen: z.number().optional() });

  test.each([undefined, new MemorySaver()])("parses a shared field once, going in and coming out", async (saver) => {
    const child = only(State, ({ cents }) => ({ seen: cents, cents: 3 })).compile();
    const graph = only(State, child).compile({ checkpointer: saver });
    expect(await graph.invoke({ cents: 2 }, thread())).toEqual({ seen: 200, cents: 300 });
  });

  test("parses what a Send gives it, and what its parent has no schema for", async () => {
    const child = only(State, ({ cents }) => ({ seen: cents })).compile();
    const sent = new StateGraph(State)
      .addNode("child", child)
      .addConditionalEdges(START, () => new Send("child", { cents: 5 }));
    expect((await sent.compile().invoke({ cents: 2 })).seen).toBe(500);
    const plain = only(Annotation.Root({ cents: Annotation(), seen: Annotation() }), child);
    expect((await plain.compile().invoke({ cents: 2 })).seen).toBe(200);
  });
});

describe("parallel calls of a child that keeps its state", () => {
  const Parent = Annotation.Root({ heard: list() });
  const member = only(Annotation.Root({ topic: Annotation(), notes: list() }), async ({ topic }) => {
    await sleep(20);
    return { notes: [`${topic}: ${interrupt(topic)}`] };
  }).compile({ checkpointer: true });

  /** `a` comes first in the first run, and last after every resume. */
  async function call(topic, { configurable }) {
    if ((topic === "a") === Boolean(configurable.resumed)) await sleep(5);
    return (await member.invoke({ topic })).notes.join(", ");
  }

  const shapes = {
    "one node": only(Parent, async (_, config) => ({
      heard: await Promise.all([call("a", config), call("b", config)]),
    })),
    "two tasks": new StateGraph(Parent)
      .addNode("ask", async (topic, config) => ({ heard: [await call(topic, config)] }))
      .addConditionalEdges(START, () => [new Send("ask", "a"), new Send("ask", "b")]),
  };

  test.each(Object.keys(shapes))("keep their order across a resume, from %s", async (shape) => {
    const graph = shapes[shape].compile({ checkpointer: new MemorySaver() });
    const resumed = { configurable: { thread_id: "t", resumed: true } };
    const asked = ({ __interrupt__ }) => __interrupt__.map(({ value }) => value);
    expect(asked(await graph.invoke({}, thread()))).toEqual(["a"]);
    expect(asked(await graph.invoke(null, resumed))).toEqual(["a"]);
    expect(asked(await graph.invoke(new Command({ resume: "yes" }), resumed))).toEqual(["b"]);
    expect(await graph.invoke(new Command({ resume: "no" }), resumed)).toEqual({ heard: ["a: yes", "a: yes, b: no"] });
    expect((await graph.replay(thread())).divergence).toBeUndefined();
  });

  test("do not wait for a call that the resumed node no longer makes", async () => {
    const graph = new StateGraph(Parent)
      .addNode("ask", async (topic, config) => {
        return topic === "a" && config.configurable.resumed ? {} : { heard: [await call(topic, config)] };
      })
      .addConditionalEdges(START, () => [new Send("ask", "b"), new Send("ask", "a")])
      .compile({ checkpointer: new MemorySaver() });
    await graph.invoke({}, thread());
    const { __interrupt__ } = await graph.invoke(null, { configurable: { thread_id: "t", resumed: true } });
    expect(__interrupt__.map(({ value }) => value)).toEqual(["b"]);
  });
});

test("the replay of a branch forked inside a subgraph covers that subgraph's steps before the fork", async () => {
  const checkpointer = new MemorySaver();
  const State = Annotation.Root({ words: list() });
  const saying = (word) => {
    const child = only(State, () => ({ words: [word] }))
      .addNode("last", () => ({ words: ["last"] }))
      .addEdge("only", "last");
    return only(State, child.compile()).compile({ checkpointer });
  };
  const graph = saying("first");
  await graph.invoke({}, thread());
  const { checkpoints } = await checkpointer.read("t");
  const inside = [...checkpoints.values()].find(({ entry }) => entry.next[0]?.node === "last");
  await graph.invoke(null, await graph.fork({ configurable: { thread_id: "t", checkpoint_id: String(inside.id) } }));

  expect(await graph.replay(thread())).toEqual({ values: { words: ["first", "last"] }, steps: 3 });
  expect((await saying("other").replay(thread())).divergence).toMatchObject({ node: "only", kind: "state" });
});

test("a call that comes late to a paused node does not run unrecorded, nor end with another call's result", async () => {
  const paid = [];
  const pay = task("pay", (name) => paid.push(name));
  const child = chain({
    x: async ({ value }) => ({ log: [await pay(value).then(() => value === "a" && interrupt("Sure?")), value] }),
  }).compile();
  let waits = { a: undefined, b: gate() };
  const call = async (value) => {
    await waits[value]?.opened;
    return (await child.invoke({ value }).finally(() => waits.a?.open())).log[1];
  };
  const graph = saved(chain({ both: async () => ({ log: await Promise.all([call("a"), call("b")]) }) }));
  await graph.invoke({}, thread());
  waits.b.open();
  await sleep(10);
  expect(paid).toEqual(["a"]);
  waits = { a: gate(), b: undefined };
  const resumed = graph.invoke(new Command({ resume: true }), thread());
  const { log } = await resumed.catch(({ code }) => code === "INVALID_RESUME" && graph.invoke(null, thread()));
  expect([log, paid]).toEqual([
    ["a", "b"],
    ["a", "b"],
  ]);
});

test("a node that keeps its state sees each item of a shared list once", async () => {
  const seen = [];
  const child = chain({ c: ({ log }) => seen.push(log.join("")) && { log: ["c"] } }).compile({ checkpointer: true });
  const graph = saved(chain({ child }));
  for (const item of "123") await graph.invoke({ log: [item] }, thread());
  expect(seen).toEqual(["1", "1c2", "1c2c3"]);
});
