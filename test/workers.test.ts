import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { BackgroundRuns, PostgresSaver } from "glassgraph";
import { expect, onTestFinished, vi } from "vitest";
import { postgresCluster, postgresUrl, postgresTest as test } from "./postgres.js";
import makeAgent from "./programs/worker-agent.js";
import { tempDir, thread } from "./support.js";
import { readLog, startWorker, workerTrial } from "./worker-trial.js";

/** A database, and this process as one that only submits. */
async function setUp() {
  const url = await postgresUrl();
  const log = join(tempDir(), "calls.log");
  writeFileSync(log, "");
  const saver = PostgresSaver.fromConnString(url);
  onTestFinished(() => saver.close());
  const agent = makeAgent({ checkpointer: saver });
  async function hire(options) {
    const worker = startWorker(url, log, options);
    onTestFinished(() => worker.kill("SIGKILL") && worker.exited);
    await worker.ready;
    return worker;
  }
  return { url, log, agent, hire, runs: new BackgroundRuns(agent, { home: "workers" }) };
}

const eventually = (check) => vi.waitFor(check, { timeout: 30_000 });

test("an approval raised on one worker is answered from another process and finishes on a third", async () => {
  const { url, log, hire, runs } = await setUp();
  const first = await hire({ args: ["--concurrency", "1"] });
  const { id } = await runs.submit({ messages: ["bill ask"] }, thread());
  expect((await runs.wait(id)).interrupts[0].value.actionRequests).toMatchObject([{ name: "pay" }]);
  // The paused run holds no worker: the only slot does another run.
  expect((await runs.wait((await runs.submit({ messages: ["other 0"] })).id)).status).toBe("success");
  first.kill("SIGTERM");
  expect(await first.exited).toEqual([0, null]);
  expect(first.output).not.toContain(new URL(url).password);

  await runs.resume(id, { decisions: [{ type: "approve" }] });
  const third = await hire({ args: ["--context", '{"region":"eu"}'] });
  const { status, values } = await runs.wait(id);
  expect(status).toBe("success");
  expect(values.messages.slice(-2).map(({ content }) => content)).toEqual([`${third.pid} eu`, "bill done"]);
  expect(readLog(log)).toEqual([["bill-0", String(third.pid)]]);
});

test("SIGTERM hands a run over at its next step, and a cancel reaches the worker that has it", async () => {
  const { log, agent, hire, runs } = await setUp();
  const first = await hire({ pauseMs: 30, args: ["--lease-ms", "600000"] });
  const { id } = await runs.submit({ messages: ["long 400"] }, thread());
  await eventually(() => expect(readLog(log).length).toBeGreaterThan(0));
  const second = await hire({ pauseMs: 30 });
  first.kill("SIGTERM");
  expect(await first.exited).toEqual([0, null]);
  await eventually(() => expect(readLog(log).at(-1)[1]).toBe(String(second.pid)));
  const { values } = await agent.getState(thread());
  expect(values.messages.filter(({ status }) => status === "error")).toEqual([]);

  await runs.cancel(id);
  expect((await runs.wait(id)).status).toBe("cancelled");
  expect(readLog(log).map(([call]) => call)).toEqual(readLog(log).map((_, turn) => `long-${turn}`));
});

test("a dead worker's run goes ahead of the queue", async () => {
  const { log, hire, runs } = await setUp();
  const options = { pauseMs: 50, args: ["--concurrency", "1", "--lease-ms", "500"] };
  const first = await hire({ ...options, pauseMs: 200 });
  const { id } = await runs.submit({ messages: ["orphan 4"] }, thread());
  await eventually(() => expect(readLog(log).length).toBeGreaterThan(0));
  first.kill("SIGKILL");
  const backlog = [];
  for (let n = 0; n < 80; n++) backlog.push(await runs.submit({ messages: [`later${n} 1`] }));
  await runs.submit({ messages: ["next 0"] }, thread());
  await hire(options);
  expect((await runs.wait(id)).status).toBe("success");
  expect((await runs.status(backlog.at(-1).id)).status).toBe("queued");
});

test("a dead worker leaves no job and no lock behind", async () => {
  const { url, log, agent, hire, runs } = await setUp();
  const first = await hire({ pauseMs: 200, args: ["--lease-ms", "500"] });
  const orphans = await Promise.all(["a", "b"].map((name) => runs.submit({ messages: [`${name} 3`] }, thread(name))));
  await eventually(() => expect(readLog(log).length).toBeGreaterThan(1));
  await runs.submit({ messages: ["next 0"] }, thread("a"));
  first.kill("SIGKILL");
  await hire();
  for (const { id } of orphans) expect((await runs.wait(id)).status).toBe("success");
  const jobs = `SELECT id FROM ${new URL(url).searchParams.get("schema")}_jobs.jobs`;
  await eventually(async () => expect(await agent.checkpointer.driver.db.read(jobs)).toEqual([]));
});

test("a worker runs the background subagents of its graph", async () => {
  const { log, agent, hire, runs } = await setUp();
  const { asyncTasks } = await agent.invoke({ messages: ["boss delegate"] }, thread());
  const [id] = Object.keys(asyncTasks);
  expect((await runs.status(id)).status).toBe("queued");
  const worker = await hire();
  expect((await runs.wait(id)).values.messages.at(-1).content).toBe("child done");
  expect(readLog(log)).toEqual([["child-0", String(worker.pid)]]);
  await eventually(async () => expect(await agent.checkpointer.inbox("t", 0)).toHaveLength(1));
});

test("a context that could not reach a worker is refused", async () => {
  const { runs } = await setUp();
  await expect(runs.submit({}, { ...thread(), context: { key: "secret" } })).rejects.toThrow(/never stored/);
  expect(await runs.list("t")).toEqual([]);
});

test("every run finishes while workers are killed and frozen, and Postgres restarts and crashes", async () => {
  const size = { threads: 18, turns: 4, kills: 2, leaseMs: 1500, pauseMs: 40, concurrency: 3 };
  const log = join(tempDir(), "calls.log");
  const figures = await workerTrial({ cluster: await postgresCluster(), log, seed: 7, ...size });
  expect(figures.runs).toBe(36);
  expect(figures.calls + figures.cutOff).toBeGreaterThanOrEqual(144);
}, 120_000);
