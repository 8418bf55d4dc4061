import {
  Command,
  createDeepAgent,
  createReactAgent,
  forkRun,
  interrupt,
  MemorySaver,
  START,
  StateGraph,
  task,
  tool,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { chain, fan, Log, logs, saved } from "./graphs.ts";
import { calls, collect, thread } from "./support.ts";

const historyOf = (graph, config = thread()) => collect(graph.getStateHistory(config));
const before = async (graph, node, config = thread()) =>
  (await historyOf(graph, config)).findLast(({ next }) => next.includes(node)).config;

describe("fork", () => {
  test("starts a named branch with changed state, and keeps the old one", async () => {
    const graph = saved(chain({ a: logs("a"), b: ({ value }) => ({ log: [value] }) }));
    await graph.invoke({ value: 1 }, thread());
    const from = await before(graph, "b");
    const config = await graph.fork(from, { branch: "two", values: { value: 2 } });
    expect((await graph.invoke(null, config)).log).toEqual(["a", 2]);
    const ends = (await historyOf(graph)).filter(({ next }) => next.length === 0);
    expect(ends.map(({ metadata, values }) => [metadata.branch, values.log])).toEqual([
      ["two", ["a", 2]],
      [undefined, ["a", 1]],
    ]);
    await expect(graph.fork(from, { branch: "two" })).rejects.toThrow("Choose another name");
  });

  test("into a new thread leaves the original alone, and nothing behind if it is refused", async () => {
    const graph = saved(chain({ a: logs("a"), b: logs("b") }));
    await graph.invoke({}, thread());
    const original = await graph.checkpointer.exportThread("t");
    const from = await before(graph, "b");
    await expect(graph.fork(from, { threadId: "new", values: { lgo: [] } })).rejects.toThrow('Did you mean "log"');
    await expect(graph.fork(from, { values: { lgo: [] } })).rejects.toThrow('Did you mean "log"');
    const config = await graph.fork(from, { threadId: "new", values: { log: ["x"] } });
    expect((await graph.invoke(null, config)).log).toEqual(["a", "x", "b"]);
    expect(await graph.checkpointer.exportThread("t")).toEqual(original);
  });

  test.each([undefined, "new"])("inside a subgraph keeps what came before (thread %s)", async (threadId) => {
    const ran = [];
    const step =
      (name) =>
      async ({ value }) => ({ log: [await task(name, () => ran.push(name) && `${name}${value}`)] });
    const child = chain({ one: step("one"), two: step("two") }).compile();
    const graph = saved(
      fan({ child, sibling: chain({ s: step("s") }).compile() })
        .addNode("last", step("last"))
        .addEdge("child", "last"),
    );
    await graph.invoke({ value: 1 }, thread());
    const { tasks } = await graph.getState(await before(graph, "child"));
    const inner = { configurable: { thread_id: "t", checkpoint_ns: tasks[0].state.configurable.checkpoint_ns } };
    ran.length = 0;
    const config = await graph.fork(await before(graph, "two", inner), { threadId, values: { value: 2 } });
    expect((await graph.invoke(null, config)).log).toEqual(["one1", "two2", "s1", "last2"]);
    expect(ran).toEqual(["two", "last"]);
    expect((await graph.replay(config)).divergence).toBeUndefined();
  });

  test("gives another answer to a question two graphs deep, and checks it", async () => {
    let quotes = 0;
    const ask = async () => ({
      log: [await task("quote", () => ++quotes), interrupt("Buy?", { responseSchema: z.boolean() })],
    });
    const graph = saved(chain({ outer: chain({ inner: chain({ ask }).compile() }).compile() }));
    await graph.invoke({}, thread());
    await graph.invoke(new Command({ resume: true }), thread());
    const from = await before(graph, "outer");
    expect((await graph.invoke(null, await graph.fork(from, { answer: false }))).log).toEqual([1, false]);
    expect((await graph.replay(thread())).divergence).toBeUndefined();

    await expect(graph.invoke(null, await graph.fork(from, { answer: "maybe" }))).rejects.toThrow("was refused");
    expect((await graph.invoke(new Command({ resume: true }), thread())).log).toEqual([1, true]);
  });

  test("refuses an answer where nothing was asked, and an unknown thread", async () => {
    const graph = saved(new StateGraph(Log).addNode("a", logs(1)).addEdge(START, "a"));
    await graph.invoke({}, thread());
    await expect(graph.fork(await before(graph, "a"), { answer: 1 })).rejects.toThrow("nothing to answer");
    await expect(graph.fork(thread("typo"))).rejects.toThrow('no thread "typo"');
  });
});

describe("forkRun", () => {
  async function recorded() {
    const ran = [];
    const price = tool(() => ran.push("price") && "10", { name: "price" });
    const llm = scriptedModel(({ messages }) =>
      messages.length === 1 ? { tool_calls: [{ id: "c1", name: "price" }] } : `It costs ${messages.at(-1).content}`,
    );
    const agent = createReactAgent({ llm, tools: [price], checkpointer: new MemorySaver() });
    await agent.invoke({ messages: "Price?" }, thread());
    const [, afterTool, afterReply, beforeReply] = (await historyOf(agent)).map(({ config }) => config);
    const goOn = async (from, options) => {
      const { messages } = await agent.invoke(null, (await forkRun(agent, from, options)).config);
      return messages.map(({ content }) => content);
    };
    return { ran, goOn, afterTool, afterReply, beforeReply };
  }

  test.each(["afterTool", "afterReply"])("changes a tool's result at %s", async (step) => {
    const run = await recorded();
    expect(await run.goOn(run[step], { toolResults: { c1: "99" } })).toEqual(["Price?", "", "99", "It costs 99"]);
    expect(run.ran).toEqual(["price"]);
    await expect(run.goOn(run[step], { toolResults: { c2: "" } })).rejects.toThrow('no call "c2". Did you mean "c1"?');
  });

  test.each(["beforeReply", "afterReply"])("changes the model's reply at %s", async (step) => {
    const run = await recorded();
    expect(await run.goOn(run[step], { reply: "No idea" })).toEqual(["Price?", "No idea"]);
  });
});

test("a write that still waits for approval is not named as a changed file", async () => {
  const agent = createDeepAgent({
    model: scriptedModel([calls(["write_file", { file_path: "/a", content: "x" }])]),
    permissions: [{ operations: ["write"], paths: ["/**"], mode: "ask" }],
    checkpointer: new MemorySaver(),
  });
  await agent.invoke({ messages: "Go" }, thread());
  expect((await forkRun(agent, await before(agent, "agent"))).changedFiles).toEqual([]);
});
