// Runs agent threads on worker processes while those are killed and frozen and Postgres is restarted.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { BackgroundRuns, PostgresSaver } from "glassgraph";
import pg from "pg";
import makeAgent from "./programs/worker-agent.js";
import { randomFrom } from "./random-graphs.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Starts `glassgraph worker`. `ready` resolves once it takes jobs, and `exited` gives its code and signal. */
export function startWorker(url, log, { pauseMs = 0, args = [] } = {}) {
  const command = [here("../dist/cli/index.js"), "worker", "--db", url, "--graph", here("programs/worker-agent.js")];
  const env = { ...process.env, EFFECT_LOG: log, PAUSE_MS: String(pauseMs) };
  const worker = spawn(process.execPath, [...command, ...args], { env });
  worker.output = "";
  for (const stream of [worker.stdout, worker.stderr]) stream.on("data", (text) => (worker.output += text));
  worker.exited = once(worker, "close");
  worker.ready = Promise.race([once(worker.stdout, "data"), worker.exited]);
  return worker;
}

/** The calls that began, as `[callId, pid]`. */
export const readLog = (log) =>
  readFileSync(log, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => line.split(" "));

/** Throws if a promise is broken, and otherwise gives figures. Each thread has two runs of `turns` tool calls. */
export async function workerTrial({ cluster, log, seed, threads, turns, kills, leaseMs, pauseMs, concurrency }) {
  const schema = `trial_${seed}`;
  const url = `${cluster.url}?schema=${schema}`;
  const saver = PostgresSaver.fromConnString(url);
  const runs = new BackgroundRuns(makeAgent({ checkpointer: saver }), { home: "workers" });
  const leases = watchLeases(cluster.url, schema);
  const all = [];
  const hire = () => {
    const args = ["--lease-ms", String(leaseMs), "--concurrency", String(concurrency)];
    all.push(startWorker(url, log, { pauseMs, args }));
    return all.at(-1);
  };
  writeFileSync(log, "");
  try {
    const workers = [hire(), hire(), hire()];
    await Promise.all(workers.map(({ ready }) => ready));
    const started = Date.now();
    const names = Array.from({ length: threads }, (_, index) => `t${index}`);
    const submit = (part) => (name) =>
      runs.submit({ messages: [`${name}${part} ${turns}`] }, { configurable: { thread_id: name } });
    const submitted = [...(await Promise.all(names.map(submit("a")))), ...(await Promise.all(names.map(submit("b"))))];

    const fraction = randomFrom(seed);
    const random = (bound) => Math.floor(fraction() * bound);
    const faults = [...Array(kills).fill("kill"), "freeze", "restart", "crash"];
    const thaws = [];
    for (let done = 1, count = faults.length; faults.length > 0; done++) {
      // Faults are spread by progress, not by time, so that each meets runs under way on any machine.
      while (readLog(log).length < (done / (count + 1)) * 0.7 * threads * turns * 2) await sleep(10);
      const [fault] = faults.splice(random(faults.length), 1);
      if (fault === "restart" || fault === "crash") {
        // A worker that finds no database when it starts exits, and nothing here would start it again.
        await Promise.all(workers.map(({ ready }) => ready));
        await cluster.stop(fault === "crash" ? "immediate" : "fast");
        await cluster.start();
        continue;
      }
      const victim = await leases.busyWorker(workers, random);
      victim.kill(fault === "kill" ? "SIGKILL" : "SIGSTOP");
      const takenOver = leases.takeover(victim.pid);
      if (fault === "kill") {
        workers[workers.indexOf(victim)] = hire();
        thaws.push(takenOver);
      } else {
        victim.frozen = true;
        thaws.push(takenOver.then(() => victim.kill("SIGCONT") && delete victim.frozen));
      }
    }
    for (const { id } of submitted) assert.equal((await runs.wait(id)).status, "success");
    await Promise.all(thaws);
    const seconds = (Date.now() - started) / 1000;

    await Promise.all(workers.map(({ ready }) => ready));
    for (const worker of workers) worker.kill("SIGTERM");
    for (const worker of workers) assert.deepEqual(await worker.exited, [0, null], worker.output);
    const began = new Map(readLog(log));
    assert.equal(began.size, readLog(log).length, "a tool call began twice");
    let cutOff = 0;
    for (const name of names) cutOff += checkThread(await saver.read(name), turns, began);
    const slowest = Math.max(...leases.waits) / 1000;
    assert(leases.waits.length > 0, "no fault met a run");
    assert(slowest < 30, `a takeover took ${slowest} s`);
    return { runs: submitted.length, calls: began.size, cutOff, takeovers: leases.waits.length, slowest, seconds };
  } finally {
    for (const worker of all) worker.kill("SIGKILL");
    await Promise.all([...all.map(({ exited }) => exited), leases.close(), saver.close()]);
  }
}

/** Gives how many calls were cut off, and so have an unknown outcome. */
function checkThread(journal, turns, began) {
  const checkpoints = [...journal.checkpoints.values()];
  for (const [index, { parent }] of checkpoints.entries())
    assert(parent === checkpoints[index - 1], `${journal.threadId} had two writers`);
  const { messages } = journal.valuesAt(journal.head);
  const expected = ["a", "b"].flatMap((part) => {
    const name = `${journal.threadId}${part}`;
    const pairs = Array.from({ length: turns }, (_, turn) => [`${name}-${turn}`, `${name}-${turn}`]);
    return [`${name} ${turns}`, ...pairs.flat(), `${name} done`];
  });
  assert.deepEqual(
    messages.map((message) => message.tool_call_id ?? message.tool_calls?.[0]?.id ?? message.content),
    expected,
  );
  const results = messages.filter(({ role }) => role === "tool");
  for (const { status, content, tool_call_id: id } of results) {
    if (status === "error") assert.match(content, /outcome is unknown/);
    else assert.equal(content, began.get(id));
  }
  return results.filter(({ status }) => status === "error").length;
}

function watchLeases(connectionString, schema) {
  const pool = new pg.Pool({ connectionString, max: 2 }).on("error", () => {});
  const query = `SELECT name FROM ${schema}.threads WHERE split_part(lease_holder, ' ', 2) = $1`;
  const waits = [];
  const heldBy = async (pid) => {
    for (;;) {
      const found = await pool.query(query, [String(pid)]).catch(() => sleep(50));
      if (found || pool.ending) return found?.rows.length ?? 0;
    }
  };
  return {
    /** In milliseconds, how long each thread stayed with a worker that was dead or frozen. */
    waits,
    async busyWorker(workers, random) {
      for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(10)) {
        const worker = workers[random(workers.length)];
        if (!worker.frozen && (await heldBy(worker.pid)) > 0) return worker;
      }
      assert.fail("no worker holds a thread");
    },
    async takeover(pid) {
      const since = Date.now();
      for (let held = await heldBy(pid); held > 0; ) {
        await sleep(100);
        for (const left = await heldBy(pid); held > left; held--) waits.push(Date.now() - since);
      }
    },
    close: () => pool.end(),
  };
}
