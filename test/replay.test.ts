import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  Annotation,
  Command,
  createReactAgent,
  END,
  InMemoryStore,
  interrupt,
  MemorySaver,
  Send,
  START,
  StateGraph,
  task,
  tool,
} from "glassgraph";
import { assertReplays, scriptedModel } from "glassgraph/testing";
import { afterEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { chain, fan, Log, logs, saved } from "./graphs.ts";
import { calls, collect, tempDir, thread } from "./support.ts";

afterEach(() => vi.useRealTimers());

/** Records `build(false)`, then replays `build(true)` over the recording. */
async function afterChange(build, play = (graph) => graph.invoke({}, thread())) {
  const checkpointer = new MemorySaver();
  await play(build(false).compile({ checkpointer }));
  const same = await build(false).compile({ checkpointer }).replay(thread());
  expect(same.divergence).toBeUndefined();
  return (await build(true).compile({ checkpointer }).replay(thread())).divergence;
}

describe("an agent's recording", () => {
  async function recorded() {
    const checkpointer = new MemorySaver();
    const ran = [];
    const agent = (llm, { prompt = "Be brief.\nUse tools.", schema = z.object({ city: z.string() }) } = {}) => {
      const weather = tool(({ city }) => ran.push(city) && `Sunny in ${city}`, { name: "weather", schema });
      return createReactAgent({ llm, tools: [weather], prompt, checkpointer });
    };
    const script = [calls(["weather", { city: "Oslo" }], ["weather", { city: "Rome" }]), "Sunny.", "Welcome."];
    const live = agent(scriptedModel(script));
    await live.invoke({ messages: "Weather?" }, thread());
    return { agent, checkpointer, ran, result: await live.invoke({ messages: "Thanks" }, thread()) };
  }

  test("replays all its turns with no model call, no tool run and no write", async () => {
    const { agent, checkpointer, ran, result } = await recorded();
    const before = await checkpointer.exportThread("t");
    const model = scriptedModel([]);
    expect(await agent(model).replay(thread())).toEqual({ values: result, steps: 4 });
    expect([model.calls, ran]).toEqual([0, ["Oslo", "Rome"]]);
    expect(await checkpointer.exportThread("t")).toEqual(before);
  });

  test("locates a changed prompt, with a diff", async () => {
    const { agent } = await recorded();
    const { divergence, steps } = await agent(scriptedModel([]), { prompt: "Be brief.\nGuess." }).replay(thread());
    expect(divergence).toMatchObject({ step: 1, node: "agent", kind: "model", namespace: [] });
    expect(divergence.diff).toBe("@@ model.system\n  Be brief.\n- Use tools.\n+ Guess.");
    expect(steps).toBe(0);
  });

  test("locates a changed tool schema", async () => {
    const { agent } = await recorded();
    const { divergence } = await agent(scriptedModel([]), { schema: z.object({ city: z.number() }) }).replay(thread());
    expect(divergence.diff).toBe("@@ model.tools[0].parameters.properties.city.type\n- string\n+ number");
  });

  test("is a regression test once exported", async () => {
    const { agent, checkpointer } = await recorded();
    const file = join(tempDir(), "run.json");
    writeFileSync(file, `\ufeff${JSON.stringify(await checkpointer.exportThread("t"))}`);
    expect((await assertReplays(agent(scriptedModel([])), file)).steps).toBe(4);
    await expect(assertReplays(agent(scriptedModel([]), { prompt: "Other" }), file)).rejects.toThrow(
      /diverged at step 1, in "agent":\n@@ model.system/,
    );
  });
});

describe("a change is located", () => {
  test("in a router", async () => {
    const build = (changed) =>
      chain({ a: logs("a"), b: logs("b") })
        .addNode("c", logs("c"))
        .addConditionalEdges("b", () => (changed ? END : "c"));
    expect(await afterChange(build)).toMatchObject({ step: 2, node: "b", kind: "route", recorded: ["c"], actual: [] });
  });

  test("in a reducer, at the node whose write it first folds otherwise", async () => {
    const build = (changed) => {
      const total = Annotation({ reducer: (a, b) => (changed ? Math.max(a, b) : a + b), default: () => 0 });
      const state = Annotation.Root({ ...Log.spec, total });
      return chain({ a: () => ({ total: 2 }), b: () => ({ total: 3 }) }, state)
        .addNode("aa", logs(1))
        .addEdge("a", "aa");
    };
    expect(await afterChange(build)).toMatchObject({
      step: 2,
      node: "b",
      kind: "state",
      diff: "@@ state.total\n- 5\n+ 3",
    });
  });

  test("in a Send's argument", async () => {
    const build = (changed) =>
      new StateGraph(Log)
        .addNode("w", () => {})
        .addConditionalEdges(START, () => [new Send("w", { n: changed ? 2 : 1 })]);
    expect(await afterChange(build)).toMatchObject({ kind: "route", node: START });
  });

  test("two graphs deep", async () => {
    const build = (changed) => {
      const inner = chain({ first: logs(1), leaf: logs(changed ? "new" : "old") }).compile();
      return chain({ a: logs("a"), outer: chain({ middle: inner }).compile() });
    };
    const { namespace, ...rest } = await afterChange(build);
    expect(rest).toMatchObject({ step: 2, node: "leaf", kind: "state" });
    expect(namespace.map((segment) => segment.split(":")[0])).toEqual(["outer", "middle"]);
  });

  test.each([
    ["an effect that is new", (changed) => changed && task("mail", () => 1), { kind: "task", recorded: undefined }],
    ["an effect that is gone", (changed) => changed || task("mail", () => 1), { kind: "task", actual: undefined }],
    ["an effect's input", (changed) => task("mail", () => 1)(changed), { recorded: [false], actual: [true] }],
    ["a node that now throws", (changed) => changed && Promise.reject(new Error("Oops")), { kind: "error" }],
    ["a question that is new", (changed) => changed && interrupt("Sure?"), { kind: "interrupt", actual: "Sure?" }],
    [
      "a subgraph that is new",
      (changed) =>
        changed &&
        chain({ x: logs(1) })
          .compile()
          .invoke({}),
      { kind: "graph" },
    ],
  ])("in %s", async (_, work, expected) => {
    const build = (changed) => chain({ a: logs("a"), b: async () => void (await work(changed)) });
    expect(await afterChange(build)).toMatchObject({ step: 2, node: "b", ...expected });
  });

  test.each([
    ["changed", () => interrupt("Really?"), "Really?"],
    ["gone", () => {}, undefined],
  ])("in a question that is %s", async (_, ask, actual) => {
    const build = (changed) => chain({ a: () => void (changed ? ask() : interrupt("Sure?")) });
    const play = (graph) => graph.invoke({}, thread()).then(() => graph.invoke(new Command({ resume: 1 }), thread()));
    expect(await afterChange(build, play)).toMatchObject({ kind: "interrupt", recorded: "Sure?", actual });
  });

  test("in a failure that is now mended", async () => {
    const build = (changed) => chain({ a: () => (changed ? {} : Promise.reject(new Error("Oops"))) });
    const divergence = await afterChange(build, (graph) => graph.invoke({}, thread()).catch(() => {}));
    expect(divergence).toMatchObject({ kind: "error", recorded: { message: "Oops" }, actual: undefined });
  });

  test("in a fixed date or a deadline, which are not the clock's doing", async () => {
    for (const value of [
      (days) => new Date(days * 864e5),
      (days) => new Date(Date.now() + days * 864e5).toISOString(),
    ]) {
      const build = (changed) => chain({ a: () => ({ value: value(changed ? 2 : 1) }) });
      expect(await afterChange(build)).toMatchObject({ kind: "state" });
    }
  });

  test("in a deadline one day later, and in an id that is words or counted", async () => {
    vi.useFakeTimers({ toFake: ["Date"], now: Date.UTC(2027, 0, 4, 9, 1), shouldAdvanceTime: true });
    for (const [before, after] of [
      ["Due 2027-01-05", "Due 2027-01-06"],
      [{ id: "read_only_plan" }, { id: "enterprise" }],
      [{ id: "INV-2027-0001" }, { id: "INV-2027-0002" }],
      [{ id: "premiumMonthly" }, { id: "premiumYearly" }],
    ]) {
      const build = (changed) => chain({ a: () => sleep(30, { value: changed ? after : before }) });
      expect(await afterChange(build)).toMatchObject({ kind: "state" });
    }
  });
});

describe("no false divergence comes of", () => {
  test("ids and times, a week later", async () => {
    const stamp = () => ({
      id: Math.random().toString(36).slice(2).padEnd(11, "0"),
      [crypto.randomUUID()]: [Date.now(), Math.floor(Date.now() / 1000), new Date(), Date.now() + 3_600_000],
      text: `Today is ${new Date().toISOString().slice(0, 10)}, ${new Date().toISOString()}, ${crypto.randomUUID()}`,
    });
    const graph = saved(
      chain({ a: async () => ({ log: [stamp(), await task("send", () => 1)(stamp())] }), b: logs(2) }),
    );
    const values = await graph.invoke({}, thread());
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 7 * 864e5, shouldAdvanceTime: true });
    expect(await graph.replay(thread())).toEqual({ values, steps: 2 });
  });

  test("the order in which parallel work finished", async () => {
    const slow = task("slow", (ms) => sleep(ms, ms));
    const node =
      (...waits) =>
      async () => ({ log: await Promise.all(waits.map(async (ms) => slow((await slow(ms)) + 1))) });
    const graph = saved(fan({ a: node(20, 2), b: node(4, 10) }));
    const values = await graph.invoke({}, thread());
    expect(await graph.replay(thread())).toEqual({ values, steps: 1 });
  });

  test("retries, an abandoned pause, updates and a pause at the end", async () => {
    let attempts = 0;
    const flaky = task("flaky", () => (++attempts % 2 ? Promise.reject(new Error("Once")) : attempts));
    const builder = fan({
      ask: ({ value }) => ({ log: [interrupt("?"), value] }),
      see: ({ value }) => ({ log: [value] }),
    })
      .addNode("retry", async () => ({ log: [await flaky] }), { retryPolicy: { initialInterval: 1 } })
      .addEdge(START, "retry");
    const graph = saved(builder);
    await graph.invoke({ value: 1 }, thread());
    await graph.invoke({ value: 2 }, thread());
    await graph.updateState(thread(), { value: 3 });
    await graph.invoke(new Command({ resume: "yes", update: { value: 4 } }), thread());
    const { __interrupt__, ...values } = await graph.invoke({ value: 5 }, thread());
    expect(values.log).toEqual([4, 2, "yes", 4, 6, 5]);
    expect(await graph.replay(thread())).toEqual({ values, steps: 1 });
  });

  test("a child that failed, ran out of steps or left by Command.PARENT", async () => {
    const failing = chain({ x: () => Promise.reject(new Error("Broken")) }).compile();
    const endless = chain({ x: logs(1) })
      .addEdge("x", "x")
      .compile();
    const leaving = chain({ x: () => new Command({ graph: Command.PARENT, update: { log: ["left"] } }) }).compile();
    const caught = (child) => () =>
      child.invoke({}, { recursionLimit: 2 }).catch((error) => ({ log: [error.message] }));
    const graph = saved(chain({ a: caught(failing), b: caught(endless), c: leaving }));
    const values = await graph.invoke({}, thread());
    expect(await graph.replay(thread())).toEqual({ values, steps: 5 });
  });

  test("a pruned beginning or a field added since", async () => {
    const graph = saved(chain({ a: logs("a"), b: logs("b"), c: logs("c") }));
    await graph.invoke({}, thread());
    await graph.checkpointer.pruneThread("t", { keepLast: 3 });
    const wider = Annotation.Root({ ...Log.spec, extra: Annotation({ default: () => 0 }) });
    const today = chain({ a: logs("a"), b: logs("b"), c: logs("c") }, wider).compile({
      checkpointer: graph.checkpointer,
    });
    expect(await today.replay(thread())).toEqual({ values: { log: ["a", "b", "c"], extra: 0 }, steps: 2 });
  });
});

describe("a replay stays inside the journal", () => {
  test("where a node uses the store", async () => {
    const store = new InMemoryStore();
    const count = async (_, config) => {
      const n = ((await config.store.get(["n"], "k"))?.value.n ?? 0) + 1;
      await config.store.put(["n"], "k", { n });
      return { value: n };
    };
    const graph = saved(chain({ a: count, b: count }), { store });
    const values = await graph.invoke({}, thread());
    expect(await graph.replay(thread())).toEqual({ values, steps: 2 });
    expect((await store.get(["n"], "k")).value).toEqual({ n: 2 });
  });

  test.each([
    ["records nothing", (work) => chain({ x: work }).compile({ checkpointer: false })],
    ["has a thread of its own", (work) => saved(chain({ x: work }))],
  ])("where a child %s", async (_, make) => {
    let runs = 0;
    const child = make(async () => ({ value: await task("send", () => ++runs) }));
    const graph = saved(chain({ a: () => child.invoke({}, thread("own")) }));
    await graph.invoke({}, thread());
    expect((await graph.replay(thread())).divergence).toBeDefined();
    expect(runs).toBe(1);
  });
});

test("replay follows the branch that ends at the checkpoint named, and refuses an unknown thread", async () => {
  const graph = saved(chain({ a: logs("a"), b: logs("b") }));
  await graph.invoke({}, thread());
  const [end, middle] = await collect(graph.getStateHistory(thread()));
  await graph.invoke(null, await graph.fork(middle.config, { values: { log: ["x"] } }));
  expect((await graph.replay(thread())).values.log).toEqual(["a", "x", "b"]);
  expect((await graph.replay(end.config)).values.log).toEqual(["a", "b"]);
  await expect(graph.replay(thread("typo"))).rejects.toThrow('The thread "typo" has no steps');
});
