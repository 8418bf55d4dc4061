import { setTimeout as sleep } from "node:timers/promises";
import {
  Annotation,
  Command,
  END,
  interrupt,
  Overwrite,
  Send,
  START,
  StateGraph,
  stateAtFailure,
  task,
} from "glassgraph";
import { describe, expect, test } from "vitest";
import { chain, fan, Log, logs, saved } from "./graphs.ts";
import { collect, thread } from "./support.ts";

const logOf = async (builder, config = {}) => (await builder.compile().invoke({}, config)).log;
const after = (ms, item) => () => sleep(ms, { log: [item] });

describe("edges", () => {
  test("writes apply by node name, then Sends in order, whatever the timing", async () => {
    const builder = fan({ b: after(1, "b"), B: after(9, "B"), a: after(5, "a") })
      .addNode("A", (ms) => sleep(ms, { log: [ms] }))
      .addNode("next", logs("next"))
      .addEdge("A", "next")
      .addConditionalEdges(START, () => [new Send("A", 8), new Send("A", 2)], ["A"]);
    expect(await logOf(builder)).toEqual(["B", "a", "b", 8, 2, "next"]);
  });

  const uneven = (options) =>
    fan({ a: logs("a"), b: logs("b") })
      .addNode("b2", logs("b2"))
      .addEdge("b", "b2")
      .addNode("c", logs("c"), options);

  test("a node runs in each step that an edge arrives, a join or a deferred node once", async () => {
    expect(await logOf(uneven().addEdge("a", "c").addEdge("b2", "c"))).toEqual(["a", "b", "b2", "c", "c"]);
    expect(await logOf(uneven().addEdge(["a", "b2"], "c"))).toEqual(["a", "b", "b2", "c"]);
    expect(await logOf(uneven({ defer: true }).addEdge("a", "c").addEdge("b2", "c"))).toEqual(["a", "b", "b2", "c"]);
  });

  test("a half-filled join ends with its run", async () => {
    const builder = new StateGraph(Log).addNode("a", logs("a")).addNode("b", logs("b")).addNode("c", logs("c"));
    const graph = saved(builder.addConditionalEdges(START, ({ value }) => value).addEdge(["a", "b"], "c"));
    await graph.invoke({ value: "a" }, thread());
    expect((await graph.invoke({ value: "b" }, thread())).log).toEqual(["a", "b"]);
  });

  test("a router sees its own node's writes and not its siblings'", async () => {
    const seen = [];
    await logOf(fan({ a: logs("a"), b: logs("b") }).addConditionalEdges("b", ({ log }) => seen.push(...log) && []));
    expect(seen).toEqual(["b"]);
  });

  test("goto adds to a node's edges", async () => {
    const builder = new StateGraph(Log)
      .addNode("a", () => new Command({ update: { log: ["a"] }, goto: "c" }), { ends: ["c"] })
      .addNode("b", logs("b"))
      .addNode("c", logs("c"));
    expect(await logOf(builder.addEdge(START, "a").addEdge("a", "b"))).toEqual(["a", "b", "c"]);
  });

  test("an inserted node meets every arrival, in the order inserted, while its condition holds", async () => {
    const builder = chain({ a: logs("a"), b: () => new Command({ goto: "c" }) })
      .addNode("c", logs("c"))
      .addNode("first", logs("first"))
      .addNode("second", logs("second"))
      .addNode("last", logs("last"))
      .addEdge("a", "c")
      .insertBefore("c", "first", { when: ({ log }) => !log.includes("first") })
      .insertBefore("c", "second")
      .insertBefore(END, "last")
      .addConditionalEdges("c", () => END, [END]);
    expect(await logOf(builder)).toEqual(["a", "first", "second", "c", "last"]);
  });

  test("maxConcurrency bounds a step", async () => {
    let [running, most] = [0, 0];
    const work = async () => {
      most = Math.max(most, ++running);
      await sleep(1);
      running--;
    };
    const sends = () => Array.from({ length: 9 }, () => new Send("work", {}));
    await logOf(new StateGraph(Log).addNode("work", work).addConditionalEdges(START, sends), { maxConcurrency: 3 });
    expect(most).toBe(3);
  });

  test("the recursion limit is 1,000 steps a call, and leaves the thread resumable", async () => {
    const counting = chain({ a: ({ value }) => ({ value: value + 1 }) });
    const graph = saved(counting.addConditionalEdges("a", ({ value }) => (value < 1500 ? "a" : END)));
    await expect(graph.invoke({ value: 0 }, thread())).rejects.toThrow("limit of 1000 steps");
    expect((await graph.invoke(null, thread())).value).toBe(1500);
  });
});

describe("failure", () => {
  test("keeps finished siblings, aborts running ones, and a resume runs only the rest", async () => {
    const ran = [];
    let broken = true;
    const graph = saved(
      fan({
        done: () => ran.push("done") && { log: ["done"] },
        fails: () => sleep(5).then(() => (broken ? Promise.reject(new Error("Oops")) : { log: ["mended"] })),
        slow: (_, { signal }) => sleep(broken ? 60_000 : 0, { log: ["slow"] }, { signal }),
      }),
    );
    await expect(graph.invoke({}, thread())).rejects.toThrow("Oops");
    const { next, tasks } = await graph.getState(thread());
    expect([next, tasks[1].error.message]).toEqual([["fails", "slow"], "Oops"]);
    broken = false;
    expect((await graph.invoke(null, thread())).log).toEqual(["done", "mended", "slow"]);
    expect(ran).toEqual(["done"]);
  });

  test("of a router keeps its node's work and the pending successor", async () => {
    let [runs, routes] = [0, 0];
    const route = () => (++routes === 1 ? Promise.reject(new Error("Oops")) : "b");
    const graph = saved(
      chain({ a: () => ({ log: [++runs] }) })
        .addNode("b", logs("b"))
        .addConditionalEdges("a", route),
    );
    await expect(graph.invoke({}, thread())).rejects.toThrow("Oops");
    expect((await graph.invoke(null, thread())).log).toEqual([1, "b"]);
  });

  test("is retried where a policy says so, without repeating finished effects or a pause", async () => {
    const attempts = async (policy, work) => {
      let [made, charges] = [0, 0];
      const node = async () => {
        made++;
        await task("charge", () => ++charges);
        work();
      };
      const builder = new StateGraph(Log).addNode("a", node, { retryPolicy: { initialInterval: 1, ...policy } });
      await saved(builder.addEdge(START, "a"))
        .invoke({}, thread())
        .catch(() => {});
      return [made, charges];
    };
    const fail = () => JSON.parse("{");
    expect(await attempts({}, fail)).toEqual([3, 1]);
    expect(await attempts({ retryOn: () => false }, fail)).toEqual([1, 1]);
    expect(await attempts({}, () => interrupt("?"))).toEqual([1, 1]);
  });
});

describe("history", () => {
  const two = () => saved(chain({ a: logs("a"), b: logs("b") }));
  const historyOf = (graph, options) => collect(graph.getStateHistory(thread(), options));

  test("numbers steps from -1 and on through the next turn", async () => {
    const graph = two();
    expect((await graph.getState(thread())).values).toEqual({});
    await graph.invoke({}, thread());
    await graph.invoke({}, thread());
    const history = await historyOf(graph);
    expect(
      history
        .map(({ metadata, next }) => `${metadata.step} ${metadata.source} ${next}`)
        .reverse()
        .slice(0, 5),
    ).toEqual([...["-1 input __start__", "0 loop a", "1 loop b", "2 loop ", "3 input __start__"]]);
    expect(history[0].parentConfig).toEqual(history[1].config);
    expect(await historyOf(graph, { before: history[1].config, limit: 2 })).toEqual(history.slice(2, 4));
  });

  test("running from an old checkpoint forks, asks again and becomes the head", async () => {
    const graph = saved(chain({ a: logs("a"), b: () => ({ log: [interrupt("?")] }) }));
    await graph.invoke({}, thread());
    await graph.invoke(new Command({ resume: 1 }), thread());
    const { config } = (await historyOf(graph))[1];
    expect((await graph.invoke(null, config)).__interrupt__).toHaveLength(1);
    await graph.invoke(new Command({ resume: 2 }), thread());
    expect((await historyOf(graph)).filter(({ next }) => !next.length).map(({ values }) => values.log)).toEqual([
      ["a", 2],
      ["a", 1],
    ]);
  });

  test("updateState reduces, keeps the successor, and can stand for a node", async () => {
    const graph = saved(chain({ a: logs("a"), b: logs("b"), c: logs("c") }), { interruptBefore: ["b"] });
    await graph.invoke({}, thread());
    const config = await graph.updateState(thread(), { log: ["x"] });
    expect(await graph.getState(config)).toMatchObject({ next: ["b"], metadata: { source: "update" } });
    await graph.updateState(thread(), { log: ["not b"] }, "b");
    expect((await graph.invoke(null, thread())).log).toEqual(["a", "x", "not b", "c"]);
  });

  test("a thread opens after a field or node was added, and names a node that is gone", async () => {
    const old = saved(chain({ a: logs("a"), b: logs("b") }), { interruptAfter: ["a"] });
    const { checkpointer } = old;
    await old.invoke({}, thread());
    await expect(
      chain({ a: logs("a") })
        .compile({ checkpointer })
        .invoke(null, thread()),
    ).rejects.toThrow('waits on the node "b"');
    const wider = Annotation.Root({ ...Log.spec, extra: Annotation({ default: () => 7 }) });
    const grown = chain({ a: logs("a"), b: logs("b"), c: ({ extra }) => ({ log: [extra] }) }, wider).compile({
      checkpointer,
    });
    expect((await grown.invoke(null, thread())).log).toEqual(["a", "b", 7]);
  });

  test("a thread keeps its user and refuses another", async () => {
    const graph = saved(chain({ a: (_, { user }) => ({ log: [user] }) }));
    await graph.invoke({}, { ...thread(), context: { userId: "u1" } });
    expect((await graph.invoke({}, thread())).log).toEqual(["u1", "u1"]);
    const other = { configurable: { thread_id: "t", user_id: "u2" } };
    for (const call of [
      () => graph.invoke({}, other),
      () => graph.getState(other),
      () => graph.replay(other),
      () => graph.fork(other),
    ]) {
      await expect(call()).rejects.toMatchObject({ code: "THREAD_ACCESS" });
    }
  });
});

describe("subgraphs", () => {
  test("hand back only their own writes", async () => {
    expect(await logOf(chain({ a: logs("a"), child: chain({ b: logs("b") }).compile() }))).toEqual(["a", "b"]);
  });

  test.each([
    [undefined, [1, 1]],
    [true, [1, 2]],
  ])("with checkpointer %s see %j messages in two calls", async (checkpointer, sizes) => {
    const child = chain({ x: logs("x") }).compile({ checkpointer });
    const graph = saved(chain({ a: async () => ({ log: [(await child.invoke({})).log.length] }) }));
    await graph.invoke({}, thread());
    expect((await graph.invoke({}, thread())).log).toEqual(sizes);
  });

  test("take an Overwrite as input", async () => {
    const state = Annotation.Root({ n: Annotation({ reducer: (a, b) => a + b, default: () => 10 }) });
    const child = chain({ x: () => ({ n: 1 }) }, state).compile();
    const graph = saved(chain({ a: async () => ({ value: (await child.invoke({ n: new Overwrite(5) })).n }) }));
    expect((await graph.invoke({}, thread())).value).toBe(6);
  });

  test("leave by Command.PARENT", async () => {
    const leave = () => new Command({ graph: Command.PARENT, update: { log: ["left"] }, goto: "other" });
    const child = chain({ leave, never: logs("never") }).compile();
    const builder = new StateGraph(Log).addNode("child", child, { ends: ["other"] }).addNode("other", logs("other"));
    expect(await logOf(builder.addEdge(START, "child"))).toEqual(["left", "other"]);
  });

  test("bring every Command.PARENT of one node along", async () => {
    const handOff = (n) => new Command({ graph: Command.PARENT, goto: new Send("other", n) });
    const child = chain({ leave: () => [handOff(1), handOff(2)] }).compile();
    const builder = new StateGraph(Log).addNode("child", child, { ends: ["other"] });
    expect(await logOf(builder.addNode("other", (n) => ({ log: [n] })).addEdge(START, "child"))).toEqual([1, 2]);
  });

  test.each([new Error("Shared"), "text"])(
    "each tell their own caller how far they got before throwing %s",
    async (thrown) => {
      const child = chain({ fail: () => Promise.reject(thrown) }).compile();
      const calling = (value) => async () => {
        const error = await child.invoke({ value }).catch((caught) => caught);
        await new Promise((resolve) => setImmediate(resolve));
        return { log: [stateAtFailure(error).value] };
      };
      expect(await logOf(fan({ a: calling("a"), b: calling("b") }))).toEqual(["a", "b"]);
    },
  );

  test("show in getState and take updateState while paused", async () => {
    const child = chain({ x: logs("x"), y: ({ value }) => ({ log: [interrupt("?"), value] }) }).compile();
    const graph = saved(chain({ child }));
    await graph.invoke({}, thread());
    const { state } = (await graph.getState(thread(), { subgraphs: true })).tasks[0];
    expect(state).toMatchObject({ next: ["y"], values: { log: ["x"] } });
    await graph.updateState(state.config, { value: "set" });
    expect(await graph.invoke(new Command({ resume: 1 }), thread())).toEqual({ log: ["x", 1, "set"], value: "set" });
  });
});

test("a drawing shows insertions as edges, opens subgraphs and keeps names as text", () => {
  const graph = chain({ 'a"];x[<b>': logs(1), child: chain({ inner: logs(2) }).compile() })
    .addNode("check", logs(3))
    .insertBefore("child", "check", { when: () => true })
    .compile();
  const drawing = graph.getGraph({ xray: true }).drawMermaid();
  expect(drawing).toMatch(/-\.-> check\n.*-\.-> child\n/s);
  expect(drawing).toContain("check --> child");
  expect(drawing).toContain('child__inner["inner"]');
  expect(drawing).toContain('["a#34;#93;#59;x#91;#60;b#62;"]');
});

test("retryOn refuses by any falsy answer", async () => {
  let attempts = 0;
  const retryPolicy = { initialInterval: 0, retryOn: (error) => error.status };
  const builder = new StateGraph(Log).addNode("a", () => Promise.reject(new Error(`${++attempts}`)), { retryPolicy });
  await expect(builder.addEdge(START, "a").compile().invoke({})).rejects.toThrow("1");
});

test("task refuses options that it would not follow", () => {
  expect(() => task({ name: "a", retry: {} }, () => 1)).toThrow("takes a name");
  expect(() => task("a", () => 1, { retry: {} })).toThrow('no option "retry"');
});
