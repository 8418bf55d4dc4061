import { randomBytes } from "node:crypto";
import { chmodSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { execa } from "execa";
import { createReactAgent, END, SqliteSaver, SqliteStore, VALUE_LIMITS } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { describe, expect, test } from "vitest";
import { chain, logs, saved } from "./graphs.ts";
import { runProgram } from "./program.js";
import { tempDir, thread } from "./support.ts";

const newFile = () => join(tempDir(), "runs.db");

async function using(file, work, builder = chain({ work: logs("work") })) {
  const checkpointer = new SqliteSaver(file);
  try {
    return await work(builder.compile({ checkpointer }));
  } finally {
    checkpointer.close();
  }
}

const hundredSteps = (node) =>
  chain({ work: node }).addConditionalEdges("work", ({ log }) => (log.length < 100 ? "work" : END));

describe("size", () => {
  test("a 1 MB value that does not change over 100 steps is stored once, even if written anew", async () => {
    const [file, big] = [newFile(), randomBytes(750_000).toString("base64")];
    const builder = hundredSteps(() => ({ log: [1], value: { text: `${big.slice(0, 9)}${big.slice(9)}` } }));
    await using(file, (graph) => graph.invoke({}, thread()), builder);
    expect(statSync(file).size).toBeLessThan(1_150_000);
  });

  test("a subgraph that keeps its conversation adds as much to the thread at its 60th call as at its 10th", async () => {
    const agent = (name) => createReactAgent({ llm: scriptedModel(() => "Noted"), checkpointer: true, name });
    const [lead, member] = [agent("lead"), agent("member")];
    const both = async () => void [await lead.invoke({ messages: "Hi" }), await member.invoke({ messages: "Hi" })];
    const graph = saved(chain({ both }));
    const sizes = [];
    for (let call = 0; call <= 60; call++) {
      await graph.invoke({}, thread());
      sizes.push(JSON.stringify(await graph.checkpointer.exportThread("t")).length);
    }
    expect(sizes[60] - sizes[59]).toBeLessThan((sizes[10] - sizes[9]) * 1.1);
  });

  test("pruning and deleting give the space back", async () => {
    const file = newFile();
    const builder = hundredSteps(() => ({ log: [1], value: randomBytes(10_000).toString("hex") }));
    const { value } = await using(file, (graph) => graph.invoke({}, thread()), builder);
    expect(statSync(file).size).toBeGreaterThan(2_000_000);
    await using(file, (graph) => graph.checkpointer.pruneThread("t", { keepLast: 2 }));
    expect(statSync(file).size).toBeLessThan(150_000);
    expect((await using(file, (graph) => graph.getState(thread()))).values.value).toBe(value);
    await using(file, (graph) => graph.checkpointer.deleteThread("t"));
    expect(statSync(file).size).toBeLessThan(70_000);
  });
});

describe("a value that cannot be kept is refused by path, and the thread goes on", () => {
  const nested = (depth) => Array.from({ length: depth }).reduce((inner) => ({ inner }), 1);
  const doubled = (times) => Array.from({ length: times }).reduce((half) => [half, half], "x");
  const cycle = { list: [] };
  cycle.list.push(cycle);

  test.each([
    ["a function", () => ({ tools: [{ run() {} }] }), "value.tools[0].run is a function"],
    ["an instance", () => ({ "a b": new AbortController() }), 'value["a b"] is an instance of AbortController'],
    ["too deep", () => nested(100_000), /value\.inner\.inner.* deeper than 200/],
    ["a cycle", () => cycle, "contains itself"],
    ["too large", () => ({ text: "x".repeat(VALUE_LIMITS.bytes + 1) }), /value\.text takes .* 128 MiB/],
    ["huge once written out", () => doubled(60), "128 MiB"],
  ])("%s", async (_, make, message) => {
    const values = [make(), "fine"];
    const graph = saved(chain({ a: () => ({ value: values.shift() }) }));
    await expect(graph.invoke({}, thread())).rejects.toThrow(message);
    expect((await graph.invoke(null, thread())).value).toBe("fine");
  });
});

describe("a bad file is named with its cause, and left as it was", () => {
  const sql = (file, statement) => new Database(file).exec(statement).close();
  const recorded = (file) =>
    using(file, (graph) => graph.invoke({ value: randomBytes(50_000).toString("hex") }, thread()));

  test("a damaged thread can still be deleted", async () => {
    const file = newFile();
    await recorded(file);
    sql(file, "UPDATE frames SET body = '[{'");
    await expect(using(file, (graph) => graph.getState(thread()))).rejects.toThrow("is damaged");
    await using(file, (graph) => graph.checkpointer.deleteThread("t"));
    expect(await using(file, (graph) => graph.checkpointer.listThreads())).toEqual([]);
  });

  test.each([
    ["another program's database", (file) => sql(file, "CREATE TABLE checkpoints (id)"), "another program's database"],
    ["no database", (file) => writeFileSync(file, "name,age\n".repeat(100)), "not a SQLite file"],
    ["truncated", (file) => recorded(file).then(() => truncateSync(file, 50_000)), "truncated or damaged"],
    ["a newer format", (file) => recorded(file).then(() => sql(file, "PRAGMA user_version = 99")), "format 99, newer"],
  ])("%s", async (_, spoil, cause) => {
    const file = newFile();
    await spoil(file);
    const before = readFileSync(file);
    const { code, message } = await using(file, (graph) => graph.invoke({}, thread())).catch((error) => error);
    expect([code, message.includes(file), message]).toEqual(["STORAGE", true, expect.stringContaining(cause)]);
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  test("a read-only folder", async () => {
    const dir = tempDir();
    const file = join(dir, "runs.db");
    // Root may write anywhere, so the program gives that right up once it has loaded its code.
    const program = `import { SqliteSaver } from "glassgraph";
      await new SqliteSaver(":memory:").listThreads();
      if (process.getuid() === 0) process.setuid(65534);
      await new SqliteSaver(process.argv[1]).post("t", 1).catch(({ message }) => console.log(message));`;
    chmodSync(dir, 0o555);
    const { stdout } = await runProgram(program, [file]);
    chmodSync(dir, 0o755);
    expect(stdout).toBe(`Cannot use the database ${file}: the file or its folder is read-only.`);
  });

  test("a full disk, after which every finished turn is there and the thread goes on", async () => {
    const file = newFile();
    const limited = 'trap "" XFSZ; ulimit -f 600; exec "$@"';
    const { stdout } = await execa("bash", [
      "-c",
      limited,
      "-",
      process.execPath,
      "test/programs/turns.js",
      file,
      "t",
      "fill",
    ]);
    const { done, message } = JSON.parse(stdout);
    expect(message).toMatch(new RegExp(`${file}: .*disk .*full`));
    const { log } = await using(file, (graph) => graph.invoke({}, thread()));
    expect(done).toBeGreaterThan(2);
    expect(log.filter((item) => item instanceof Uint8Array).length).toBeGreaterThanOrEqual(done);
  });
});

test("a missing folder is made, and one file holds both threads and a store", async () => {
  const file = join(tempDir(), "a", "b", "runs.db");
  const store = new SqliteStore(file);
  const builder = chain({ a: (_, config) => config.store.put(["n"], "k", { n: 1 }) });
  await using(file, (graph) => graph.invoke({}, { ...thread(), store }), builder);
  store.close();
  const again = new SqliteStore(file);
  expect((await again.get(["n"], "k")).value).toEqual({ n: 1 });
  again.close();
});
