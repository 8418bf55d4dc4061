import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execaNode } from "execa";
import { Command, interrupt, SqliteSaver } from "glassgraph";
import { expect, onTestFinished, test } from "vitest";
import { chain, logs, saved } from "./graphs.ts";
import { gate, tempDir, thread } from "./support.ts";

const start = (...args) => execaNode("test/programs/turns.js", args);
const reportOf = async (child) => JSON.parse((await child).stdout.split("\n").at(-1));

function sharedFile() {
  const file = join(tempDir(), "runs.db");
  const checkpointer = new SqliteSaver(file);
  onTestFinished(() => checkpointer.close());
  return { file, graph: chain({ work: logs("mine") }).compile({ checkpointer }) };
}

test("in one process a second run is refused and changes nothing, or queues in order", async () => {
  const held = gate();
  const graph = saved(chain({ a: () => held.opened }));
  const first = graph.invoke({ log: [1] }, thread());
  await expect(graph.invoke({ log: ["refused"] }, thread())).rejects.toMatchObject({ name: "ThreadBusyError" });
  const queued = [2, 3].map((n) => graph.invoke({ log: [n] }, { ...thread(), onBusy: "wait" }));
  held.open();
  expect((await Promise.all([first, ...queued])).at(-1).log).toEqual([1, 2, 3]);
});

test("two processes on one thread lose no turn", async () => {
  const { file, graph } = sharedFile();
  await Promise.all([start(file, "t", "turns"), start(file, "t", "turns")]);
  expect(new Set((await graph.getState(thread())).values.log).size).toBe(40);
});

test("many processes on different threads of a new file see no lock error", async () => {
  const { file, graph } = sharedFile();
  const reports = await Promise.all([..."abcdef"].map((id) => reportOf(start(file, id, "turns"))));
  expect(reports).toEqual(Array(6).fill({ done: 20 }));
  expect(await graph.checkpointer.listThreads()).toHaveLength(6);
});

test("the same approval from two processes at once runs the tool once", async () => {
  const { file } = sharedFile();
  await start(file, "t", "ask");
  const reports = await Promise.all([1, 2].map(() => reportOf(start(file, "t", "approve"))));
  expect(reports.map(({ code }) => code).sort()).toEqual(["INVALID_RESUME", undefined]);
  expect(readFileSync(`${file}.paid`, "utf8")).toBe("paid\n");
});

test("a repeated approval that queued does not answer the next question", async () => {
  const graph = saved(chain({ a: () => ({ log: [interrupt("First?")] }), b: () => ({ log: [interrupt("Second?")] }) }));
  await graph.invoke({}, thread());
  const approve = () => graph.invoke(new Command({ resume: "yes" }), { ...thread(), onBusy: "wait" });
  expect((await Promise.allSettled([approve(), approve()])).map(({ status }) => status)).toEqual([
    "fulfilled",
    "rejected",
  ]);
  expect(await graph.getState(thread())).toMatchObject({ values: { log: ["yes"] }, next: ["b"] });
});

test("a frozen process loses its lease, and once thawed cannot commit", async () => {
  const { file, graph } = sharedFile();
  const frozen = start(file, "t", "stall");
  await once(frozen.stdout, "data");
  await graph.invoke(null, { ...thread(), onBusy: "wait" }).finally(() => frozen.kill("SIGCONT"));
  expect((await reportOf(frozen)).code).toBe("LEASE_LOST");
  expect((await graph.getState(thread())).values.log.slice(1)).toEqual(["mine"]);
});
