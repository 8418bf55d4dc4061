// Steps and effects that wait for nothing make no promise. Nobody should be able to tell.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  Annotation,
  Command,
  createReactAgent,
  END,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  Send,
  SqliteSaver,
  START,
  StateGraph,
  ToolNode,
  task,
  tool,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { calls, collect, tempDir, thread } from "./support.ts";

const only = (node, state = Annotation.Root({ n: Annotation() })) =>
  new StateGraph(state).addNode("node", node).addEdge(START, "node");
const saved = (builder) => builder.compile({ checkpointer: new MemorySaver() });

test("no node runs before invoke has returned", async () => {
  const node = vi.fn();
  const running = only(node).compile().invoke({});
  expect(node).not.toHaveBeenCalled();
  await running;
  expect(node).toHaveBeenCalledOnce();
});

test.each([
  ["memory", () => new MemorySaver()],
  ["SQLite", () => new SqliteSaver(":memory:")],
])("a run saved in %s goes on under a fake clock", async (_, saver) => {
  vi.useFakeTimers({ now: Date.now() + 1000 });
  onTestFinished(() => vi.useRealTimers());
  const pay = vi.fn();
  const inner = only(() => task("pay", pay, { once: true })()).compile();
  await only(inner).compile({ checkpointer: saver() }).invoke({}, thread());
  expect(pay).toHaveBeenCalledOnce();
});

test("a busy run takes its steps in turn with another", async () => {
  const steps = { busy: 0, other: 0 };
  const counting = (name) =>
    only(() => ({ n: ++steps[name] }))
      .addConditionalEdges("node", () => (steps.other < 100 ? "node" : END))
      .compile()
      .invoke({}, { recursionLimit: Infinity });
  const busy = counting("busy");
  await sleep(1);
  // It comes when the event loop is overdue, so it has to wait for its turn beside the busy run.
  for (const start = Date.now(); Date.now() - start < 25; );
  const before = steps.busy;
  await Promise.all([busy, counting("other")]);
  expect(steps.busy - before).toBeLessThan(200);
});

test.each([false, true])("a node's endless loop of quick tasks hears a timeout, with once: %s", async (once) => {
  const checkpointer = new SqliteSaver(join(tempDir(), "runs.db"));
  onTestFinished(() => checkpointer.close());
  async function node() {
    for (let n = 0; n < 100_000; n++) await task("tick", () => n, { once })();
  }
  const config = { ...thread(), signal: AbortSignal.timeout(50) };
  await expect(only(node).compile({ checkpointer }).invoke({}, config)).rejects.toMatchObject({ name: "TimeoutError" });
});

test("a task that failed before a pause is no unhandled rejection on the resume", async () => {
  const graph = saved(
    only(async () => {
      const price = task("price", () => Promise.reject(new Error("503")))();
      await sleep(5);
      return { n: [await price.catch(() => "none"), interrupt("?")] };
    }),
  );
  await graph.invoke({}, thread());
  expect(await graph.invoke(new Command({ resume: "yes" }), thread())).toEqual({ n: ["none", "yes"] });
});

test.each([
  ["a node", (charge) => [() => charge]],
  ["a node with retries", (charge) => [() => charge, { retryPolicy: {} }]],
  ["another task", (charge) => [() => task("outer", () => charge)()]],
])("a task that %s returns without calling it is recorded there", async (_, argsFor) => {
  const charge = vi.fn(() => ({ n: 1 }));
  const builder = new StateGraph(Annotation.Root({ n: Annotation() }));
  const graph = saved(builder.addNode("node", ...argsFor(task("charge", charge))).addEdge(START, "node"));
  await graph.invoke({}, thread());
  expect((await graph.replay(thread())).divergence).toBeUndefined();
  expect(charge).toHaveBeenCalledOnce();
});

test.each(["invoke", "stream"])("under %s, a call that needs no sync does not overtake one that does", async (how) => {
  const started = [];
  const tools = ["set", "get"].map((name) => tool(() => started.push(name), { name, idempotent: name === "get" }));
  const agent = createReactAgent({ llm: scriptedModel([calls(["set"], ["get"]), "Done"]), tools });
  const running = saved(only(agent, MessagesAnnotation))[how]({ messages: "Go" }, { ...thread(), subgraphs: true });
  await (how === "stream" ? collect(running) : running);
  expect(started).toEqual(["set", "get"]);
});

test("a ToolNode's invoke gives a promise, and one put in its place is what a graph calls", async () => {
  const node = new ToolNode([tool(() => "ok", { name: "work" })]);
  const messages = [{ role: "assistant", tool_calls: [{ id: "1", name: "work", args: {} }] }];
  expect(await node.invoke({ messages }).then((update) => update.messages[0].content)).toBe("ok");

  vi.spyOn(node, "invoke").mockResolvedValue({ messages: "Mocked" });
  const result = await only(node, MessagesAnnotation).compile().invoke({ messages });
  expect(result.messages.at(-1).content).toBe("Mocked");
});

test("a proxy that answers to any name is called by its invoke", async () => {
  const remote = new Proxy({}, { get: (_, name) => () => ({ n: name }) });
  expect(await only(remote).compile().invoke({})).toEqual({ n: "invoke" });
});

const inLine = (work) =>
  new StateGraph(Annotation.Root({}))
    .addNode("work", work)
    .addConditionalEdges(START, () => Array.from({ length: 100 }, (_, n) => new Send("work", n)))
    .compile();

test("quick tasks that stand in line stop when a sibling fails", async () => {
  const work = vi.fn((n) => (n === 0 ? Promise.reject(new Error("no")) : {}));
  await expect(inLine(work).invoke({}, { maxConcurrency: 2 })).rejects.toThrow("no");
  expect(work.mock.calls.length).toBeLessThan(10);
});

test("quick tasks that stand in line stop when the reader leaves", async () => {
  const work = vi.fn();
  for await (const _ of inLine(work).stream({}, { maxConcurrency: 1 })) break;
  expect(work.mock.calls.length).toBeLessThan(10);
});
