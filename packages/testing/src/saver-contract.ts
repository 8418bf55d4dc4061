import { setTimeout as sleep } from "node:timers/promises";
import { Annotation, Command, interrupt, type Lease, Saver, START, StateGraph, task } from "glassgraph/graph";
import { type Assert, type Checks, type ContractCase, casesOf } from "./contract.js";

/** What every saver must do. `make` gives one with no threads in it. */
export function saverContract(make: () => Saver | Promise<Saver>): ContractCase[] {
  return casesOf({ ...THREADS, ...CARE, ...LEASES }, make);
}

const State = Annotation.Root({
  log: Annotation<unknown[]>({ reducer: (log, more) => [...log, ...more], default: () => [] }),
});

const graphOn = (checkpointer: Saver, work: () => unknown = () => "done") =>
  new StateGraph(State)
    .addNode("work", async () => ({ log: [await work()] }))
    .addEdge(START, "work")
    .compile({ checkpointer });

const on = (thread_id: string) => ({ configurable: { thread_id } });
const lease = (token: string, ttlMs = 60_000): Lease => ({ token, holder: "elsewhere 1 1", ttlMs });

/** A saver on the same storage that remembers nothing, as in another process. */
const reopened = (saver: Saver) => new Saver(saver.driver);

async function logsOf(saver: Saver, threadId: string): Promise<unknown[][]> {
  const logs = [];
  for await (const { values } of graphOn(reopened(saver)).getStateHistory(on(threadId))) logs.push(values.log);
  return logs;
}

const idsOf = async (saver: Saver) => (await saver.listThreads()).map(({ threadId }) => threadId);

const THREADS: Checks<Saver> = {
  async "keeps every checkpoint of a thread, and threads apart"(saver, assert: Assert) {
    await graphOn(saver).invoke({ log: [1] }, on("a"));
    await graphOn(saver).invoke({ log: [2] }, on("A"));
    assert.deepEqual(await logsOf(saver, "a"), [[1, "done"], [1], []]);
    assert.deepEqual(await logsOf(saver, "unknown"), []);
  },

  async "gives a value back as it went in"(saver, assert: Assert) {
    const values = [
      "\0\ud800'\"\\ 你好",
      -0,
      Number.NaN,
      1n << 70n,
      new Date(5),
      new Map([[1, { $: 1 }]]),
      Uint8Array.of(0, 255),
    ];
    await graphOn(saver).invoke({ log: values }, on("'; -- %_ 线程"));
    assert.deepEqual((await logsOf(saver, "'; -- %_ 线程"))[1], values);
  },

  async "resumes a pause without repeating finished effects"(saver, assert: Assert) {
    let runs = 0;
    const work = async () => [await task("count", () => ++runs), interrupt("go on?")];
    await graphOn(saver, work).invoke({}, on("t"));
    const { log } = await graphOn(reopened(saver), work).invoke(new Command({ resume: "yes" }), on("t"));
    assert.deepEqual(log, [[1, "yes"]]);
  },

  async "sees what another saver has added or rewritten"(saver, assert: Assert) {
    const [ours, theirs] = [graphOn(saver), graphOn(reopened(saver))];
    await ours.invoke({ log: [1] }, on("t"));
    await theirs.invoke({ log: [2] }, on("t"));
    assert.deepEqual((await ours.getState(on("t"))).values.log, [1, "done", 2, "done"]);
    await reopened(saver).deleteThread("t");
    await theirs.invoke({ log: [3] }, on("t"));
    assert.deepEqual((await ours.getState(on("t"))).values.log, [3, "done"]);
  },

  async "keeps an inbox in order, without the lease"(saver, assert: Assert) {
    await saver.driver.claim("t", lease("held"));
    for (const item of ["one", { two: 2n }]) await saver.post("t", item);
    await Promise.all([3, 4, 5].map((item) => saver.post("t", item)));
    const [first] = await saver.inbox("t", 0);
    const rest = (await saver.inbox("t", first?.seq ?? 0)).map(({ item }) => item);
    assert.deepEqual([first?.item, rest[0], rest.slice(1).sort()], ["one", { two: 2n }, [3, 4, 5]]);
    assert.deepEqual(await saver.inbox("other", 0), []);
  },
};

const CARE: Checks<Saver> = {
  async "lists threads by last use, and deletes one with its inbox"(saver, assert: Assert) {
    for (const id of ["a", "b", "a"]) await sleep(5).then(() => graphOn(saver).invoke({}, on(id)));
    assert.deepEqual(await idsOf(saver), ["a", "b"]);
    await saver.post("a", "mail");
    await saver.deleteThread("a");
    assert.deepEqual([await idsOf(saver), await logsOf(saver, "a"), await saver.inbox("a", 0)], [["b"], [], []]);
  },

  async "copies a thread from any checkpoint, never over another"(saver, assert: Assert) {
    const graph = graphOn(saver);
    await graph.invoke({ log: [1] }, on("t"));
    const checkpointId = (await graph.getState(on("t"))).parentConfig?.configurable.checkpoint_id;
    await saver.copyThread("t", "copy", { checkpointId });
    assert.deepEqual((await graphOn(saver, () => "other").invoke(null, on("copy"))).log, [1, "other"]);
    assert.deepEqual((await logsOf(saver, "t"))[0], [1, "done"]);
    await assert.rejects(saver.copyThread("t", "copy"), /already exists/);
  },

  async "prunes checkpoints, and the survivors stay whole"(saver, assert: Assert) {
    for (const n of [1, 2, 3]) await graphOn(saver).invoke({ log: [n] }, on("t"));
    const before = await logsOf(saver, "t");
    assert.equal(await saver.pruneThread("t", { keepLast: 2 }), 7);
    assert.deepEqual(await logsOf(saver, "t"), before.slice(0, 2));
    assert.equal((await graphOn(saver).invoke({}, on("t"))).log.length, 7);
  },

  async "prunes threads by count and by age"(saver, assert: Assert) {
    for (const id of ["a", "b", "c"]) await sleep(5).then(() => graphOn(saver).invoke({}, on(id)));
    assert.deepEqual(await saver.prune({ keepLast: 2 }), ["a"]);
    assert.deepEqual(await saver.prune({ before: (await saver.listThreads())[0]?.updatedAt }), ["b"]);
    assert.deepEqual(await idsOf(saver), ["c"]);
  },

  async "exports and imports a thread as JSON"(saver, assert: Assert) {
    await graphOn(saver).invoke({ log: [new Set([1n])] }, on("t"));
    await saver.importThread(JSON.parse(JSON.stringify(await saver.exportThread("t"))), "again");
    assert.deepEqual(await logsOf(saver, "again"), await logsOf(saver, "t"));
  },
};

const LEASES: Checks<Saver> = {
  async "refuses a second run on a busy thread"(saver, assert: Assert) {
    const second = () => graphOn(reopened(saver)).invoke({ log: ["second"] }, on("t"));
    const writer = await saver.write("t");
    await assert.rejects(second, { code: "THREAD_BUSY" });
    await writer.close();
    assert.deepEqual((await second()).log, ["second", "done"]);
  },

  async "loses no turn of runs that queue"(saver, assert: Assert) {
    const turn = (n: number) =>
      graphOn(reopened(saver), () => sleep(2)).invoke({ log: [n] }, { ...on("t"), onBusy: "wait" });
    await Promise.all([1, 2, 3, 4].map(turn));
    assert.deepEqual((await logsOf(saver, "t"))[0]?.filter(Boolean).sort(), [1, 2, 3, 4]);
  },

  async "gives a lease to one of many who claim it at once"({ driver }, assert: Assert) {
    const holders = await Promise.all(["a", "b", "c", "d"].map((token) => driver.claim("t", lease(token))));
    assert.equal(holders.filter((holder) => holder === undefined).length, 1);
  },

  async "lets nobody write with a lease that was taken over"({ driver }, assert: Assert) {
    await driver.claim("t", lease("old", 1));
    await sleep(20);
    assert.equal(await driver.claim("t", lease("new")), undefined);
    const writes = [
      driver.append("t", "old", 0, "[]", false),
      driver.replace("t", "old", ["[]"]),
      driver.renew("t", lease("old")),
    ];
    assert.deepEqual(await Promise.all(writes), [false, false, false]);
    await driver.release("t", "old");
    assert.equal((await driver.claim("t", lease("third")))?.token, "new");
    assert.deepEqual((await driver.read("t", "", 0)).frames, []);
  },

  async "keeps a lease that is renewed, and evicts only the holder named"({ driver }, assert: Assert) {
    await driver.claim("t", lease("first", 1));
    assert.equal(await driver.renew("t", lease("first")), true);
    await sleep(20);
    assert.equal((await driver.claim("t", lease("second"), "someone"))?.token, "first");
    assert.equal(await driver.claim("t", lease("second"), "first"), undefined);
  },
};
