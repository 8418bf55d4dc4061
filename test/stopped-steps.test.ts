import { join } from "node:path";
import fc from "fast-check";
import * as glassgraph from "glassgraph";
import { describe, expect, test } from "vitest";
import { cast, contents, task as delegate, results, write } from "./delegation.js";
import { chain, fan, logs, saved } from "./graphs.ts";
import { buildGraph, describeGraph, randomFrom } from "./random-graphs.js";
import { tempDir, thread } from "./support.ts";

const { Command, createDeepAgent, END, InMemoryStore, interrupt, MemorySaver, SqliteSaver, task, tool } = glassgraph;

const asks = () => ({ log: [interrupt("Which?")] });
const counts = ({ log }) => ({ log: [`saw ${log.length}`] });
const resume = (answer, update?) => new Command({ resume: answer, update });
const diamond = (nodes) => {
  const builder = fan(nodes).addNode("last", counts);
  for (const name of Object.keys(nodes)) builder.addEdge(name, "last");
  return builder;
};

describe("a sibling that finished before the pause", () => {
  test("shows in the result, the state and the replay, but not in its step's checkpoint", async () => {
    const graph = saved(diamond({ a: asks, b: logs("b") }));
    expect((await graph.invoke({}, thread())).log).toEqual(["b"]);
    const { values, config } = await graph.getState(thread());
    expect([values.log, (await graph.replay(thread())).values.log]).toEqual([["b"], ["b"]]);
    expect((await graph.getState(config)).values.log).toEqual([]);
    expect((await graph.invoke(resume("a"), thread())).log).toEqual(["a", "b", "saw 2"]);
  });

  test.each([
    ["updateState", (graph, value) => graph.updateState(thread(), { value }).then(() => resume("a"))],
    ["a Command", (_, value) => resume("a", { value })],
  ])("does not undo or garble an update by %s", async (_, edit) => {
    const graph = saved(diamond({ a: asks, b: ({ value }) => ({ value: [...value, 4], log: ["b"] }) }));
    await graph.invoke({ value: [1, 2, 3] }, thread());
    expect(await graph.invoke(await edit(graph, [9]), thread())).toEqual({ value: [9], log: ["b", "a", "saw 2"] });
    expect((await graph.replay(thread())).divergence).toBeUndefined();
  });

  test("is counted once on a fork from an update, and runs again on a fork from before it", async () => {
    const graph = saved(diamond({ a: asks, b: logs("b") }));
    await graph.invoke({}, thread());
    const before = (await graph.getState(thread())).config;
    const after = await graph.updateState(thread(), { log: ["x"] });
    await graph.updateState(thread(), { log: ["y"] });
    const endFrom = async (config) => {
      await graph.invoke(null, config);
      return (await graph.invoke(resume("a"), thread())).log;
    };
    expect(await endFrom(after)).toEqual(["b", "x", "a", "saw 3"]);
    expect(await endFrom(await graph.fork(after))).toEqual(["b", "x", "a", "saw 3"]);
    expect(await endFrom(before)).toEqual(["a", "b", "saw 2"]);
  });

  test("ends the step together with an update that stands for the paused node", async () => {
    const graph = saved(diamond({ a: asks, b: logs("b") }));
    await graph.invoke({}, thread());
    await graph.updateState(thread(), { log: ["not a"] }, "a");
    expect((await graph.getState(thread())).next).toEqual(["last"]);
    expect((await graph.invoke(null, thread())).log).toEqual(["b", "not a", "saw 2"]);
    expect((await graph.replay(thread())).divergence).toBeUndefined();
  });
});

describe("updateState in a stopped step", () => {
  test("lets what follows a node wait for that node's paused sibling", async () => {
    const builder = fan({ a: asks, b: asks }).addNode("last", counts).addEdge("b", "last");
    const graph = saved(builder.addConditionalEdges("a", () => "last"));
    await graph.invoke({}, thread());
    await graph.updateState(thread(), { log: ["not a"] }, "a");
    await graph.updateState(thread(), { value: 1 });
    expect((await graph.getState(thread())).next).toEqual(["b"]);
    expect((await graph.invoke(resume("b"), thread())).log).toEqual(["not a", "b", "saw 2"]);
    expect((await graph.replay(thread())).divergence).toBeUndefined();
  });

  test("can put right the write that made a router throw", async () => {
    const graph = saved(
      chain({ a: () => ({ value: "nowhere" }) })
        .addNode("b", logs("b"))
        .addConditionalEdges("a", ({ value }) => value),
    );
    await expect(graph.invoke({}, thread())).rejects.toThrow("nowhere");
    await graph.updateState(thread(), { value: "b" });
    expect((await graph.invoke(null, thread())).log).toEqual(["b"]);
  });

  test("does not let a deferred node go early", async () => {
    const builder = chain({ a: logs("a"), b: asks }).addNode("last", counts, { defer: true });
    const graph = saved(builder.addEdge("a", "last").addConditionalEdges("a", () => END));
    await graph.invoke({}, thread());
    await graph.updateState(thread(), { value: 1 });
    expect((await graph.invoke(resume("b"), thread())).log).toEqual(["a", "b", "saw 2"]);
  });

  test("leaves a thread readable whose step has two writes to one key", async () => {
    const graph = saved(fan({ a: () => ({ value: 1 }), b: () => ({ value: 2 }) }));
    await expect(graph.invoke({ value: 0 }, thread())).rejects.toThrow("both replaced");
    expect((await graph.getState(thread())).values.value).toBe(0);
    await graph.updateState(thread(), { value: 3 });
    expect((await graph.invoke(null, thread())).value).toBe(3);
  });
});

describe("a resume", () => {
  test("may use the config that an update on a branch gave, until it has been answered", async () => {
    const graph = saved(chain({ a: logs("a"), b: asks, c: asks }));
    await graph.invoke({}, thread());
    const branch = await graph.updateState((await graph.getState(thread())).parentConfig, { log: ["x"] });
    await graph.invoke(null, branch);
    expect((await graph.invoke(resume("b"), branch)).log).toEqual(["x", "a", "b"]);
    await expect(graph.invoke(resume("b"), branch)).rejects.toThrow("not the thread's head");
  });

  test("gives a caught error its status again", async () => {
    const get = task("get", () => Promise.reject(Object.assign(new Error("Gone"), { status: 404 })));
    const graph = saved(
      chain({ a: async () => ({ log: [await get().catch(({ status }) => status), interrupt("?")] }) }),
    );
    await graph.invoke({}, thread());
    expect((await graph.invoke(resume("a"), thread())).log).toEqual([404, "a"]);
  });

  test("does not repeat a once-only task whose result could not be stored", async () => {
    let runs = 0;
    const charge = task("charge", () => ({ runs: ++runs, undo() {} }), { once: true });
    const graph = saved(chain({ a: async () => ({ value: await charge() }) }));
    await expect(graph.invoke({}, thread())).rejects.toThrow("cannot be stored");
    await expect(graph.invoke(null, thread())).rejects.toMatchObject({ code: "UNKNOWN_OUTCOME" });
    expect(runs).toBe(1);
  });

  test("finds parallel subgraphs again whose input holds a new id", async () => {
    const child = chain({ a: ({ value }) => ({ log: [value.name + interrupt(value.name)] }) }).compile();
    const call = async (name) => (await child.invoke({ value: { name, key: crypto.randomUUID() } })).log[0];
    const graph = saved(chain({ both: async () => ({ log: await Promise.all(["x", "y"].map(call)) }) }));
    const { __interrupt__: questions } = await graph.invoke({}, thread());
    const answers = Object.fromEntries(questions.map(({ id, value }) => [id, value.toUpperCase()]));
    expect(await graph.invoke(resume(answers), thread())).toEqual({ log: ["xX", "yY"] });
  });

  test("reads the store again where that made the node fail, and repeats no write", async () => {
    const store = new InMemoryStore();
    async function node() {
      await store.put(["app"], "runs", { n: ((await store.get(["app"], "runs"))?.value.n ?? 0) + 1 });
      return { value: (await store.get(["app"], "setting")).value.on };
    }
    const graph = saved(chain({ node }));
    await expect(graph.invoke({}, thread())).rejects.toThrow(TypeError);
    await store.put(["app"], "setting", { on: true });
    expect((await graph.invoke(null, thread())).value).toBe(true);
    expect((await store.get(["app"], "runs")).value).toEqual({ n: 1 });
    expect((await graph.replay(thread())).divergence).toBeUndefined();
  });
});

describe("a replay", () => {
  test("takes a question as it was before an update", async () => {
    const graph = saved(chain({ a: ({ value }) => ({ log: [interrupt(value)] }) }));
    await graph.invoke({ value: "draft" }, thread());
    await graph.invoke(resume("yes", { value: "edited" }), thread());
    expect((await graph.replay(thread())).divergence).toBeUndefined();
  });

  test("takes a subgraph's input as it was before an update", async () => {
    const graph = saved(chain({ child: chain({ a: asks }).compile() }));
    await graph.invoke({ value: 1 }, thread());
    await graph.invoke(resume("a", { value: 2 }), thread());
    expect((await graph.replay(thread())).divergence).toBeUndefined();
  });

  test("leaves out the failure that a fork went round", async () => {
    const broken = saved(chain({ a: () => JSON.parse("crash") }));
    await expect(broken.invoke({}, thread())).rejects.toThrow(SyntaxError);
    const mended = chain({ a: logs("a") }).compile({ checkpointer: broken.checkpointer });
    await mended.invoke(null, await mended.fork(thread()));
    expect(await mended.replay(thread())).toEqual({ values: { log: ["a"] }, steps: 1 });
  });
});

test("a subgraph's own signal stops it without waiting for its node", async () => {
  const stopper = new AbortController();
  const child = chain({ deaf: () => new Promise(() => stopper.abort(new Error("Enough"))) }).compile();
  const call = async () => ({
    value: await child.invoke({}, { signal: stopper.signal }).catch(({ message }) => message),
  });
  expect((await saved(chain({ call })).invoke({}, thread())).value).toBe("Enough");
});

test.each([
  ["an unknown key", { nope: 1 }, ["error", "error"]],
  ["one key twice", { value: 1 }, ["success", "error"]],
])("tools that failed their step by writing %s do not fail the next turn", async (_, update, statuses) => {
  const tools = [tool(() => new Command({ update }), { name: "set" })];
  const middleware = [{ name: "value", state: { value: glassgraph.Annotation() } }];
  const agent = createDeepAgent({
    model: cast({ go: [[["set"], ["set"]]] }),
    tools,
    middleware,
    checkpointer: new MemorySaver(),
  });
  await expect(agent.invoke({ messages: "go" }, thread())).rejects.toMatchObject({ code: "INVALID_UPDATE" });
  expect(results(await agent.invoke({ messages: "again" }, thread())).map(({ status }) => status)).toEqual(statuses);
});

test("a message added while a tool is paused leaves its question standing", async () => {
  const tools = [tool(() => interrupt("Go on?"), { name: "ask" })];
  const agent = glassgraph.createReactAgent({ llm: cast({ go: [[["ask"]]] }), tools, checkpointer: new MemorySaver() });
  await agent.invoke({ messages: "go" }, thread());
  await agent.updateState(thread(), { messages: "By the way" });
  expect(results(await agent.invoke(resume("yes"), thread()))).toMatchObject([{ content: "yes" }]);
});

test("a file added while a subagent is paused is not taken for one that it deleted", async () => {
  const model = cast({ go: [[delegate("work")]], work: [[write("/theirs.txt", "1")], [["ask"]]] });
  const tools = [tool(() => interrupt("Go on?"), { name: "ask" })];
  const agent = createDeepAgent({ model, tools, checkpointer: new MemorySaver() });
  await agent.invoke({ messages: "go" }, thread());
  await agent.updateState(thread(), { files: { "/mine.txt": "2" } });
  expect(contents(await agent.invoke(resume("yes"), thread()))).toEqual({ "/mine.txt": "2", "/theirs.txt": "1" });
  expect((await agent.replay(thread())).divergence).toBeUndefined();
});

describe("a subgraph's config", () => {
  async function paused() {
    const graph = saved(chain({ child: chain({ a: logs("a"), b: asks, c: asks }).compile() }));
    await graph.invoke({}, thread());
    return { graph, inner: (await graph.getState(thread())).tasks[0].state };
  }

  test("takes an update that stands for the paused node, whose question then lapses", async () => {
    const { graph, inner } = await paused();
    const updated = await graph.updateState(inner, { log: ["not b"] }, "b");
    await expect(graph.invoke(resume("late"), thread())).rejects.toThrow("Nothing is waiting");
    await graph.invoke(null, updated);
    expect((await graph.invoke(resume("c"), thread())).log).toEqual(["a", "not b", "c"]);
  });

  test("that names no subgraph of the thread takes no update", async () => {
    const { graph } = await paused();
    const unknown = { configurable: { thread_id: "t", checkpoint_ns: "child" } };
    await expect(graph.updateState(unknown, { value: 1 })).rejects.toThrow('no subgraph "child"');
    expect((await graph.getState(thread())).next).toEqual(["child"]);
  });

  test("forks when run from after the subgraph has ended, and takes no update that would go unseen", async () => {
    const { graph, inner } = await paused();
    for (const answer of ["b", "c"]) await graph.invoke(resume(answer), thread());
    await expect(graph.updateState(inner, { value: 1 })).rejects.toThrow("fork(config, { values })");
    await graph.invoke(null, inner);
    await graph.invoke(resume("B"), thread());
    expect((await graph.invoke(resume("C"), thread())).log).toEqual(["a", "B", "C"]);
  });
});

const NESTINGS = {
  none: (builder) => builder,
  node: (builder) => chain({ child: builder.compile() }),
  member: (builder) => chain({ child: builder.compile({ checkpointer: true }) }),
  siblings: (builder) => fan({ one: builder.compile(), two: builder.compile() }),
  invoked(builder) {
    const child = builder.compile();
    const both = async () =>
      (await Promise.all([child.invoke({}), child.invoke({ log: ["x"] })])).flatMap((r) => r.log);
    return chain({ before: logs("before") })
      .addNode("call", async () => ({ log: await both() }), { retryPolicy: { maxAttempts: 2, initialInterval: 0 } })
      .addEdge("before", "call");
  },
};

test("whatever is done to a stopped thread, it ends like a plain run, does each effect once, and replays", async () => {
  const file = join(tempDir(), "runs.db");
  let threads = 0;
  const nesting = fc.constantFrom(...Object.keys(NESTINGS));
  const property = fc.asyncProperty(fc.nat(), nesting, nesting, async (seed, inner, outer) => {
    const [nodes, random] = [describeGraph(seed), randomFrom(seed)];
    const among = (list) => list[Math.floor(random() * list.length)];
    const build = (options) => NESTINGS[outer](NESTINGS[inner](buildGraph(glassgraph, nodes, options)));
    let effects = 0;
    const tick = () => task("tick", () => void effects++)().catch(() => {});
    const plain = await build({ before: tick }).compile().invoke({});
    const due = effects;

    let id = `${++threads}`;
    let stopper: AbortController;
    const trouble = () => {
      tick();
      if (random() < 0.05) JSON.parse("crash");
      if (random() < 0.03) setImmediate(() => stopper.abort(new SyntaxError("abort")));
    };
    let checkpointer = new SqliteSaver(file);
    const graph = (before = trouble) => build({ pausing: true, before }).compile({ checkpointer });
    // An update lets a node see its finished siblings' writes, so it is made only where a step has one task.
    const updates = outer !== "none" && outer !== "siblings";
    const meddlings = [
      () => {},
      () => updates && graph().updateState(thread(id), { value: 1 }, null),
      () => checkpointer.pruneThread(id, { keepLast: among([1, 2]) }),
      async () => {
        await checkpointer.copyThread(id, `${++threads}`);
        id = `${threads}`;
      },
      () => {
        checkpointer.close();
        checkpointer = new SqliteSaver(file);
      },
    ];
    const finish = async (first) => {
      for (let input = first; ; await among(meddlings)()) {
        stopper = new AbortController();
        const result = await graph()
          .invoke(input, { ...thread(id), signal: stopper.signal })
          .catch((error) => (error instanceof SyntaxError ? undefined : Promise.reject(error)));
        if (result && !result.__interrupt__) return result.log;
        const question = result && among(result.__interrupt__);
        const started = (await graph().getState(thread(id))).createdAt;
        input = question ? resume({ [question.id]: `${question.value}!` }) : started ? null : first;
      }
    };
    effects = 0;
    expect(await finish({})).toEqual(plain.log);
    expect(effects).toBe(due);
    expect((await graph(tick).replay(thread(id))).divergence).toBeUndefined();

    const { id: at } = among([...(await checkpointer.read(id)).checkpoints.values()]);
    const from = { configurable: { thread_id: id, checkpoint_id: `${at}` } };
    id = (await graph().fork(from, among([{}, { threadId: `${++threads}` }]))).configurable.thread_id;
    expect(await finish(null)).toEqual(plain.log);
    expect((await graph(tick).replay(thread(id))).divergence).toBeUndefined();
    checkpointer.close();
  });
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 5),
    numRuns: Number(process.env.RUNS ?? 10),
    endOnFailure: true,
  });
});
