import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import {
  Annotation,
  BackgroundRuns,
  Command,
  createDeepAgent,
  END,
  inboxMiddleware,
  interrupt,
  MemorySaver,
  PostgresSaver,
  SqliteSaver,
  START,
  StateGraph,
  tool,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { hasPostgres, postgresUrl } from "./postgres.js";
import { runProgram } from "./program.js";
import { calls, collect, gate, tempDir, thread } from "./support.js";

const State = Annotation.Root({
  log: Annotation({ reducer: (log, more) => [...log, ...more], default: () => [] }),
});

/** START → a → b → END. Each node logs what its function gives, or its name. */
function pair(checkpointer, { a, b, ...options } = {}) {
  const node = (name, work) => async (state, config) => ({ log: [(await work?.(state, config)) ?? name] });
  return new StateGraph(State)
    .addNode("a", node("a", a))
    .addNode("b", node("b", b))
    .addEdge(START, "a")
    .addEdge("a", "b")
    .addEdge("b", END)
    .compile({ checkpointer, ...options });
}

const sqlite = () => new SqliteSaver(join(tempDir(), "runs.db"));
const HOMES = [
  ["memory", () => new MemorySaver()],
  ["SQLite", sqlite],
  ["workers", async () => PostgresSaver.fromConnString(await postgresUrl())],
];

describe.each(HOMES)("in %s", (name, open) => {
  const it = test.skipIf(name === "workers" && !hasPostgres);
  async function saverOf() {
    const saver = await open();
    onTestFinished(() => saver.close());
    return saver;
  }
  async function host(graph, options) {
    const runs = new BackgroundRuns(graph, { home: name === "workers" ? "workers" : "process", ...options });
    onTestFinished(() => runs.close());
    await runs.work();
    return runs;
  }

  it("a run is followed to its end, keeps its values, and replays", async () => {
    const held = gate();
    const graph = pair(await saverOf(), { b: held.pass });
    const runs = await host(graph);
    const input = new Map([[1n, new Date(5)]]);
    const { id, status } = await runs.submit({ log: [input] }, thread());
    expect(status).toBe("queued");
    await held.reached;
    const seen = [];
    for await (const event of runs.follow(id)) {
      seen.push(event.run?.status ?? event.nodes.join());
      if (seen.at(-1) === "a") held.open();
    }
    expect(seen).toEqual(["running", START, "a", "b", "success"]);
    expect((await runs.wait(id)).values).toEqual({ log: [input, "a", "b"] });
    expect((await graph.replay(thread())).divergence).toBeUndefined();
  });

  it("the runs of a thread go in order, behind a paused one", async () => {
    const responseSchema = z.enum(["yes", "no"]);
    const a = ({ log }) => (log.at(-1) === 1 ? interrupt("sure?", { responseSchema }) : "a");
    const runs = await host(pair(await saverOf(), { a }));
    const ids = [];
    for (const n of [1, 2, 3]) ids.push((await runs.submit({ log: [n] }, thread())).id);
    expect(await runs.wait(ids[0])).toMatchObject({ status: "interrupted", interrupts: [{ value: "sure?" }] });
    await expect(runs.resume(ids[0], { ask_00000000000000000000: "yes" })).rejects.toThrow(/unknown/);
    await runs.resume(ids[0], "maybe");
    expect(await runs.wait(ids[0])).toMatchObject({ status: "interrupted", error: { code: "INVALID_RESUME" } });
    expect((await runs.list("t")).map(({ status }) => status)).toEqual(["interrupted", "queued", "queued"]);

    const answers = await Promise.allSettled([runs.resume(ids[0], "yes"), runs.resume(ids[0], "yes")]);
    expect(answers.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    expect((await runs.wait(ids[2])).values.log).toEqual([1, "yes", "b", 2, "a", "b", 3, "a", "b"]);
    expect((await runs.wait(ids[0])).values.log).toEqual([1, "yes", "b"]);
    const steps = (await collect(runs.follow(ids[1]))).filter(({ type }) => type === "step");
    expect(steps.map(({ values }) => values.log.at(-1))).toEqual([2, "a", "b"]);
  });

  it("a failed run goes on from its step, unless its thread has moved on", async () => {
    const a = vi.fn();
    const b = vi.fn().mockRejectedValueOnce(new Error("down")).mockReturnValueOnce("b").mockRejectedValueOnce("again");
    const runs = await host(pair(await saverOf(), { a, b }));
    const { id } = await runs.submit({ log: [1] }, thread());
    expect(await runs.wait(id)).toMatchObject({ status: "error", error: { message: "down" } });
    await runs.resume(id);
    expect((await runs.wait(id)).values.log).toEqual([1, "a", "b"]);
    expect(a).toHaveBeenCalledOnce();

    const failed = await runs.submit({ log: [2] }, thread());
    await runs.wait((await runs.submit({ log: [3] }, thread())).id);
    await runs.resume(failed.id);
    expect((await runs.wait(failed.id)).error.message).toMatch(/other input since/);
  });

  it("a cancel stops a running run, and drops a queued one", async () => {
    const held = gate();
    const a = ({ log }, { signal }) => (log.at(-1) === 1 ? held.pass().then(() => signal.throwIfAborted()) : undefined);
    const runs = await host(pair(await saverOf(), { a }));
    const ids = [];
    for (const n of [1, 2, 3]) ids.push((await runs.submit({ log: [n] }, thread())).id);
    await held.reached;
    expect((await runs.cancel(ids[1])).status).toBe("cancelled");
    await runs.cancel(ids[0]);
    expect((await runs.wait(ids[0])).status).toBe("cancelled");
    expect((await runs.wait(ids[2])).values.log).toEqual([1, 3, "a", "b"]);
  });

  it("a message reaches a running agent, and sets a finished one going", async () => {
    const held = gate();
    const model = scriptedModel(({ messages }) => held.pass().then(() => `saw ${messages.at(-1).content}`));
    const runs = await host(createDeepAgent({ model, middleware: [inboxMiddleware()], checkpointer: await saverOf() }));
    const { id } = await runs.submit({ messages: ["one"] });
    await held.reached;
    await runs.send(id, "two");
    held.open();
    await runs.wait(id);
    await runs.send(id, "three");
    const texts = (await runs.wait(id)).values.messages.map(({ content }) => content);
    expect(texts).toEqual(["one", "saw one", "two", "saw two", "three", "saw three"]);
  });

  it.each([[undefined], [["b"]]])(
    "closing hands a run over, and repeats no step (breakpoints: %s)",
    async (interruptBefore) => {
      const held = gate();
      const a = vi.fn(held.pass);
      const graph = pair(await saverOf(), { a, interruptBefore });
      const first = await host(graph);
      const { id } = await first.submit({ log: [1] }, thread());
      await held.reached;
      const closing = first.close();
      held.open();
      await closing;
      expect((await first.status(id)).status).toBe(interruptBefore ? "interrupted" : "queued");

      const second = await host(graph);
      if (interruptBefore) {
        expect(await second.wait(id)).toMatchObject({ status: "interrupted", values: { log: [1, "a"] } });
        await second.resume(id);
      }
      expect((await second.wait(id)).values.log).toEqual([1, "a", "b"]);
      expect(a).toHaveBeenCalledOnce();
    },
  );

  it("a run id is taken once, and another user's run sees nothing of the thread", async () => {
    const runs = await host(pair(await saverOf(), { a: (_, { user }) => user }));
    const config = { ...thread(), runId: "r", context: { userId: "ann" } };
    await Promise.all([runs.submit({ log: [1] }, config), runs.submit({ log: [1] }, config)]);
    expect((await runs.wait("r")).values.log).toEqual([1, "ann", "b"]);
    const { id } = await runs.submit({ log: [2] }, { ...thread(), context: { userId: "bob" } });
    const report = await runs.wait(id);
    expect([report.error.code, report.values]).toEqual(["THREAD_ACCESS", undefined]);
    expect(await collect(runs.follow(id))).toMatchObject([{ type: "status" }]);
    expect(await runs.list("t")).toHaveLength(2);
  });

  it.skipIf(name === "memory")("pruning leaves an old thread whose run is queued", async () => {
    const held = gate();
    const graph = pair(await saverOf(), { a: ({ log }) => (log[0] === "slow" ? held.pass() : "a") });
    for (const id of ["idle", "wanted"]) await graph.invoke({}, thread(id));
    const runs = await host(graph, { concurrency: 1 });
    await runs.submit({ log: ["slow"] });
    await held.reached;
    const { id } = await runs.submit({}, thread("wanted"));
    const pruned = await graph.checkpointer.prune({ before: new Date(Date.now() + 60_000) });
    held.open();
    expect([pruned, (await runs.wait(id)).status]).toEqual([["idle"], "success"]);
  });

  it("a user id that is a number stays one", async () => {
    const runs = await host(pair(await saverOf(), { a: (_, { context }) => context.userId }));
    const { id } = await runs.submit({}, { context: { userId: 7 } });
    expect((await runs.wait(id)).values.log).toEqual([7, "b"]);
  });

  it("a pause that is answered on the thread itself holds no later run back", async () => {
    const graph = pair(await saverOf(), { a: ({ log }) => (log.length === 1 ? interrupt("sure?") : "a") });
    const runs = await host(graph);
    await runs.wait((await runs.submit({ log: [1] }, thread())).id);
    await graph.invoke(new Command({ resume: "yes" }), thread());
    const { id } = await runs.submit({ log: [2] }, thread());
    expect((await runs.wait(id)).values.log).toEqual([1, "yes", "b", 2, "a", "b"]);
    expect((await runs.list("t")).map(({ status }) => status)).toEqual(["success", "success"]);
  });

  it("a run follows the answers that its thread is given directly, and then those behind it start", async () => {
    const a = ({ log }) => (log.length === 1 ? interrupt("first?") + interrupt("second?") : "a");
    const graph = pair(await saverOf(), { a });
    const runs = await host(graph);
    const { id } = await runs.wait((await runs.submit({ log: [1] }, thread())).id);
    const behind = await runs.submit({ log: [2] }, thread());
    await graph.invoke(new Command({ resume: "x" }), thread());
    expect(await runs.status(id)).toMatchObject({ status: "interrupted", interrupts: [{ value: "second?" }] });
    await graph.invoke(new Command({ resume: "y" }), thread());
    // Nobody asks about the runs meanwhile, where a database can tell the home.
    const ended = async () => expect((await graph.getState(thread())).values.log).toHaveLength(6);
    if (name !== "memory") await vi.waitFor(ended, { timeout: 20_000 });
    expect((await runs.wait(behind.id)).values.log).toEqual([1, "xy", "b", 2, "a", "b"]);
    expect(await runs.wait(id)).toMatchObject({ status: "success", values: { log: [1, "xy", "b"] } });
  });

  it("an edit of the state passes no breakpoint, and other input cancels a paused run", async () => {
    const b = vi.fn();
    const graph = pair(await saverOf(), { b, interruptBefore: ["b"] });
    const runs = await host(graph);
    const { id } = await runs.wait((await runs.submit({ log: [1] }, thread())).id);
    await graph.updateState(thread(), { log: ["edit"] });
    const behind = await runs.submit({ log: [2] }, thread());
    await expect(runs.wait(behind.id, { signal: AbortSignal.timeout(300) })).rejects.toThrow();
    expect([(await runs.status(id)).status, b.mock.calls]).toEqual(["interrupted", []]);
    await runs.resume(id);
    expect((await runs.wait(id)).values.log).toEqual([1, "a", "edit", "b"]);

    await runs.wait(behind.id);
    await graph.invoke({ log: [3] }, thread());
    expect((await runs.list("t")).map(({ status }) => status)).toEqual(["success", "cancelled"]);
  });
});

test("runs that a killed process left are picked up, and a context is never stored", async () => {
  const file = join(tempDir(), "runs.db");
  const program = `import { Annotation, BackgroundRuns, SqliteSaver, StateGraph } from "glassgraph";
    const log = Annotation({ reducer: (log, more) => [...log, ...more], default: () => [] });
    const graph = new StateGraph(Annotation.Root({ log }))
      .addNode("a", () => ({ log: ["a before"] }))
      .addNode("b", () => submitted.then(() => process.kill(process.pid, "SIGKILL")))
      .addEdge("__start__", "a").addEdge("a", "b")
      .compile({ checkpointer: new SqliteSaver(process.argv[1]) });
    const runs = new BackgroundRuns(graph);
    const configurable = { thread_id: "t" };
    const submitted = Promise.all([
      runs.submit({ log: [1] }, { configurable, runId: "plain" }),
      runs.submit({ log: [2] }, { configurable, runId: "keyed", context: { key: "hunter2" } }),
    ]);`;
  const death = await runProgram(program, [file], { reject: false });
  expect(death.signal).toBe("SIGKILL");
  for (const name of [file, `${file}-wal`]) expect(readFileSync(name, "latin1")).not.toContain("hunter2");

  const saver = new SqliteSaver(file);
  const runs = new BackgroundRuns(pair(saver, { a: (_, { context }) => context.key }));
  expect((await runs.wait("plain")).values.log).toEqual([1, "a before", "b"]);
  expect((await runs.wait("keyed")).error.message).toMatch(/context was never stored/);
  await runs.resume("keyed", undefined, { context: { key: "anew" } });
  expect((await runs.wait("keyed")).values.log).toEqual([1, "a before", "b", 2, "anew", "b"]);
  await saver.deleteThread("t");
  await expect(runs.status("plain")).rejects.toMatchObject({ code: "NOT_FOUND" });
  await runs.close();
  await saver.close();
});

test("a run is left to the process that has its context, for as long as that is there", async () => {
  const file = join(tempDir(), "runs.db");
  const held = gate();
  const a = async ({ log }, { context }) => (log[0] === "slow" ? held.pass() : context.key);
  const open = (options) => {
    const saver = new SqliteSaver(file);
    const runs = new BackgroundRuns(pair(saver, { a }), options);
    onTestFinished(() => runs.close().then(() => saver.close()));
    return runs;
  };
  const owner = open({ concurrency: 1 });
  await owner.submit({ log: ["slow"] });
  await held.reached;
  const keyed = await owner.submit({}, { context: { key: "mine" } });
  const plain = await owner.submit({});
  const other = open({ concurrency: 1 });
  await other.wait(plain.id);
  held.open();
  expect((await other.wait(keyed.id)).values).toEqual({ log: ["mine", "b"] });

  const submitting = owner.submit({}, { context: { key: "lost" } });
  await owner.close();
  expect((await other.wait((await submitting).id)).error.message).toMatch(/context was never stored/);
});

test("a run on a damaged thread fails with the cause, and is not tried for ever", async () => {
  const saver = sqlite();
  await pair(saver).invoke({}, thread());
  saver.close();
  new Database(saver.path).exec("UPDATE frames SET body = '[{'").close();
  const again = new SqliteSaver(saver.path);
  const runs = new BackgroundRuns(pair(again));
  const { error } = await runs.wait((await runs.submit({}, thread())).id);
  expect(error).toMatchObject({ code: "RUN_ABANDONED", message: expect.stringContaining("is damaged") });
  await runs.close();
  again.close();
});

test("no more threads run at once than concurrency allows", async () => {
  let [now, most] = [0, 0];
  const a = async () => {
    most = Math.max(most, ++now);
    await new Promise((resolve) => setTimeout(resolve, 10));
    now--;
  };
  const runs = new BackgroundRuns(pair(new MemorySaver(), { a }), { concurrency: 3 });
  const submitted = await Promise.all(Array.from({ length: 12 }, () => runs.submit({})));
  for (const { id } of submitted) expect((await runs.wait(id)).status).toBe("success");
  expect(most).toBe(3);
  await runs.close();
});

test("what cannot work is refused at once", async () => {
  const graph = pair(new MemorySaver(), { a: (_, { signal }) => once(signal, "abort") });
  expect(() => new BackgroundRuns(pair())).toThrow(/checkpointer/);
  expect(() => new BackgroundRuns(graph, { home: "workers" })).toThrow(/PostgresSaver/);
  const runs = new BackgroundRuns(graph);
  expect(() => new BackgroundRuns(graph)).toThrow(/name of its own/);
  await expect(runs.submit("hello")).rejects.toThrow(/object of state keys/);
  await expect(runs.submit({ log: [() => {}] })).rejects.toMatchObject({ code: "UNSTORABLE_VALUE" });
  await expect(runs.submit({}, { run_id: "r" })).rejects.toThrow(/Did you mean "runId"/);
  await expect(runs.wait("nope")).rejects.toMatchObject({ code: "NOT_FOUND" });
  const { id } = await runs.submit({});
  await expect(runs.send(id, "hi")).rejects.toThrow(/never reads its inbox/);
  await expect(runs.wait(id, { signal: AbortSignal.timeout(5) })).rejects.toMatchObject({ name: "TimeoutError" });
  await runs.cancel(id);
  await runs.close();
  await expect(runs.submit({})).rejects.toThrow(/closed/);
});

function runsOf(graph, options = {}) {
  const runs = new BackgroundRuns(graph, options);
  onTestFinished(() => runs.close());
  return runs;
}

test("a run that was handed over does not take its input again after its thread is pruned", async () => {
  const [checkpointer, inA] = [new MemorySaver(), gate()];
  const graph = pair(checkpointer, { a: inA.pass });
  const first = runsOf(graph);
  const { id } = await first.submit({ log: ["input"] }, thread());
  await inA.reached;
  const closing = first.close();
  inA.open();
  await closing;
  expect(await checkpointer.pruneThread("t", { keepLast: 1 })).toBe(2);
  expect((await runsOf(graph).wait(id)).values.log).toEqual(["input", "a", "b"]);
});

test("a handover lets a tool finish that runs beside a subagent", async () => {
  const [paying, thinking] = [gate(), gate()];
  const pay = tool((_, { signal }) => paying.pass().then(() => (signal.aborted ? "aborted" : "paid")), { name: "pay" });
  const model = scriptedModel(async ({ messages }) => {
    if (messages.length > 1) return "Done";
    if (messages[0].content === "child") return thinking.pass().then(() => calls(["ls"]));
    return calls(["pay"], ["task", { description: "child", subagent_type: "general-purpose" }]);
  });
  const agent = createDeepAgent({ model, tools: [pay], checkpointer: new MemorySaver() });
  const first = runsOf(agent);
  const { id } = await first.submit({ messages: "Go" });
  await Promise.all([paying.reached, thinking.reached]);
  const closing = first.close();
  thinking.open();
  setTimeout(paying.open, 50);
  await closing;
  const { values } = await runsOf(agent).wait(id);
  expect(values.messages.slice(2).map(({ content }) => content)).toEqual(["paid", "Done", "Done"]);
});

test("a run sees no request's AsyncLocalStorage", async () => {
  const request = new AsyncLocalStorage();
  const runs = runsOf(pair(new MemorySaver(), { a: () => request.getStore() }), { concurrency: 1 });
  const submitted = await Promise.all(["one", "two"].map((name) => request.run(name, () => runs.submit({}))));
  for (const { id } of submitted) expect((await runs.wait(id)).values.log).toEqual(["a", "b"]);
});

test("a cancel is heard after the database was out of reach", async () => {
  const [checkpointer, inA] = [sqlite(), gate()];
  const runs = runsOf(pair(checkpointer, { a: inA.pass }));
  const { id } = await runs.submit({});
  await inA.reached;
  const file = new Database(checkpointer.path);
  file.exec("ALTER TABLE runs RENAME TO away");
  await new Promise((resolve) => setTimeout(resolve, 600));
  file.exec("ALTER TABLE away RENAME TO runs").close();
  await runs.cancel(id);
  expect((await runs.wait(id)).status).toBe("cancelled");
});

test("a fork of a paused run's thread does not pass for its success", async () => {
  const graph = pair(new MemorySaver(), { a: ({ log }) => (log.length > 0 ? "what if" : interrupt("Sure?")) });
  const runs = runsOf(graph);
  const { id } = await runs.submit({}, thread());
  await runs.wait(id);
  await graph.invoke(null, await graph.fork(thread(), { values: { log: ["changed"] } }));
  expect(await runs.wait(id)).toMatchObject({ status: "cancelled", values: { log: [] } });
});

test("the option context adds to the submitter's userId", async () => {
  const runs = runsOf(pair(new MemorySaver(), { a: (_, { context }) => context }), { context: () => ({ key: "k" }) });
  const { id } = await runs.submit({}, { context: { userId: "u1" } });
  expect((await runs.wait(id)).values.log[0]).toEqual({ userId: "u1", key: "k" });
});
