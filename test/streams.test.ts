import { setTimeout as sleep } from "node:timers/promises";
import { createReactAgent, END, interrupt, MemorySaver, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { describe, expect, test } from "vitest";
import { chain, logs, saved } from "./graphs.ts";
import { calls, collect, gate, thread } from "./support.ts";

describe("modes", () => {
  const stream = (config) => {
    const b = (_, { writer }) => void writer("halfway");
    return collect(saved(chain({ a: logs("a"), b, c: () => interrupt("?") })).stream({}, { ...thread(), ...config }));
  };
  const pause = { __interrupt__: [{ id: expect.any(String), value: "?" }] };

  test("updates are the default, and a pause is a chunk", async () => {
    expect(await stream()).toEqual([{ a: { log: ["a"] } }, { b: {} }, pause]);
  });

  test("several modes yield pairs", async () => {
    expect(await stream({ streamMode: ["values", "custom"] })).toEqual([
      ["values", { log: [] }],
      ["values", { log: ["a"] }],
      ["custom", "halfway"],
      ["values", { log: ["a"] }],
      ["values", { log: ["a"], ...pause }],
    ]);
  });

  test("tasks, checkpoints and debug follow the steps", async () => {
    expect((await stream({ streamMode: "tasks" })).map(({ name }) => name)).toEqual([..."aabbcc"]);
    expect((await stream({ streamMode: "checkpoints" })).map(({ metadata }) => metadata.step)).toEqual([-1, 0, 1, 2]);
    expect((await stream({ streamMode: "debug" })).slice(1, 4).map(({ type }) => type)).toEqual([
      "checkpoint",
      "task",
      "task_result",
    ]);
    await expect(async () => stream({ streamMode: "update" })).rejects.toThrow('Did you mean "updates"?');
  });

  test("subgraphs put the namespace first", async () => {
    const graph = chain({ child: chain({ x: logs("x") }).compile() }).compile();
    expect(await collect(graph.stream({}, { subgraphs: true }))).toEqual([
      [[expect.stringMatching(/^child:/)], { x: { log: ["x"] } }],
      [[], { child: { log: ["x"] } }],
    ]);
  });

  test("messages bring tokens and results once each, and tools their events", async () => {
    const agent = () =>
      createReactAgent({
        llm: scriptedModel([calls(["ping"]), "All good"]),
        tools: [tool(() => "pong", { name: "ping" })],
      });
    const chunks = await collect(agent().stream({ messages: "Hi" }, { streamMode: "messages" }));
    expect(chunks.filter(([{ content }]) => content).map(([{ content }, { node }]) => [node, content])).toEqual([
      ["tools", "pong"],
      ["agent", "All "],
      ["agent", "good"],
    ]);
    const events = await collect(agent().stream({ messages: "Hi" }, { streamMode: "tools" }));
    expect(events.map(({ event }) => event)).toEqual(["on_tool_start", "on_tool_end"]);
  });
});

describe("stopping", () => {
  test("an abort three graphs deep reaches the tool at once, and nothing starts afterwards", async () => {
    const [running, started] = [gate(), []];
    const wait = tool((_, { signal }) => sleep(60_000, running.open(signal), { signal }), { name: "wait" });
    const llm = scriptedModel([calls(["wait"]), "Never"]);
    const then = (name) => () => void started.push(name);
    const agent = createReactAgent({ llm, tools: [wait] });
    const middle = chain({
      agent: async () => void (await agent.invoke({ messages: "Go" })),
      after: then("middle"),
    }).compile();
    const stop = new AbortController();
    const run = saved(chain({ middle, after: then("root") })).invoke({}, { ...thread(), signal: stop.signal });
    const signal = await running.opened;
    stop.abort();
    expect(signal.aborted).toBe(true);
    await expect(run).rejects.toMatchObject({ name: "AbortError" });
    await sleep(20);
    expect([started, llm.calls]).toEqual([[], 1]);
  });

  test("an abort does not wait for a tool that ignores it, and that call is not repeated", async () => {
    const [running, stop] = [gate(), new AbortController()];
    let runs = 0;
    const deaf = tool(() => new Promise(() => running.open(++runs)), { name: "deaf" });
    const agent = createReactAgent({
      llm: scriptedModel([calls(["deaf"]), "Oh"]),
      tools: [deaf],
      checkpointer: new MemorySaver(),
    });
    running.opened.then(() => stop.abort());
    await expect(agent.invoke({ messages: "Go" }, { ...thread(), signal: stop.signal })).rejects.toThrow();
    expect((await agent.invoke(null, thread())).messages[2].content).toContain("outcome is unknown");
    expect(runs).toBe(1);
  });

  const counter = (onStep) =>
    chain({ count: ({ value }) => ({ value: onStep(value + 1) }) }).addConditionalEdges("count", ({ value }) =>
      value < 500 ? "count" : END,
    );

  test("leaving a stream early stops the run and frees the thread", async () => {
    const graph = saved(counter((value) => value));
    for await (const chunk of await graph.stream({ value: 0 }, thread())) if (chunk.count.value === 3) break;
    expect((await graph.getState(thread())).values.value).toBe(3);
    expect((await graph.invoke(null, thread())).value).toBe(500);
  });

  test("a slow reader holds back the steps, and a writer that awaits", async () => {
    let [steps, written] = [0, 0];
    const stepping = counter((value) => (steps = value))
      .compile()
      .stream({ value: 0 });
    const flood = async (_, { writer, signal }) => {
      while (!signal.aborted && written < 100_000) await writer(written++);
    };
    const writing = chain({ flood }).compile().stream({}, { streamMode: "custom" });
    await Promise.all([stepping.next(), writing.next(), sleep(50)]);
    expect(steps).toBe(1);
    expect(written).toBeLessThan(200);
    await Promise.all([stepping.return(), writing.return()]);
  });

  test("drain stops between two steps", async () => {
    const drain = new AbortController();
    const graph = saved(chain({ a: () => drain.abort() ?? { log: ["a"] }, b: logs("b") }));
    await expect(graph.invoke({}, { ...thread(), drain: drain.signal })).rejects.toMatchObject({ code: "RUN_DRAINED" });
    expect((await graph.invoke(null, thread())).log).toEqual(["a", "b"]);
  });
});
