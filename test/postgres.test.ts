import { randomBytes } from "node:crypto";
import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import {
  Annotation,
  createDeepAgent,
  END,
  PostgresSaver,
  PostgresStore,
  START,
  StateGraph,
  StoreBackend,
} from "glassgraph";
import { saverContract, scriptedModel, storeContract } from "glassgraph/testing";
import pg from "pg";
import { test as anywhere, describe, expect, onTestFinished } from "vitest";
import { glassgraph } from "./command-support.js";
import { postgresCluster, postgresUrl, postgresTest as test } from "./postgres.js";
import { runProgram } from "./program.js";
import { calls, tempDir, thread } from "./support.js";

function closed(thing) {
  onTestFinished(() => (thing.end ?? thing.close).call(thing));
  return thing;
}

/** Counts to `to`, a step at a time. */
const counter = (checkpointer, to, each = () => {}) =>
  new StateGraph(Annotation.Root({ n: Annotation() }))
    .addNode("add", async ({ n }) => {
      await each(n);
      return { n: n + 1 };
    })
    .addEdge(START, "add")
    .addConditionalEdges("add", ({ n }) => (n < to ? "add" : END))
    .compile({ checkpointer });

describe.each([
  ["PostgresSaver", saverContract(async () => PostgresSaver.fromConnString(await postgresUrl()))],
  ["PostgresStore", storeContract(async () => PostgresStore.fromConnString(await postgresUrl()))],
])("%s", (_, cases) => {
  for (const { name, run } of cases) test(name, run);
});

test("an agent's files in a PostgresStore reach another thread and another store", async () => {
  const connectionString = await postgresUrl();
  const run = (replies) =>
    createDeepAgent({
      model: scriptedModel(replies),
      store: closed(new PostgresStore({ connectionString })),
      backend: (config) => new StoreBackend(config),
    }).invoke({ messages: ["go"] });
  await run([calls(["write_file", { file_path: "/notes.md", content: "生产环境" }]), "saved"]);
  const { messages } = await run([calls(["read_file", { file_path: "/notes.md" }]), "read"]);
  expect(messages[2].content).toContain("生产环境");
});

test("savers and stores share a pool, schemas keep them apart, and the pool stays open", async () => {
  const pool = closed(new pg.Pool({ connectionString: (await postgresCluster()).url, max: 4 }));
  const [one, same, other] = ["One", "One", "two"].map((schema) => new PostgresSaver({ pool, schema }));
  const store = new PostgresStore({ pool, schema: "One" });
  await Promise.all([one, same, other, store].map((each) => each.setup()));
  await counter(one, 2).invoke({ n: 0 }, thread());
  expect((await counter(same, 2).getState(thread())).values).toEqual({ n: 2 });
  expect(await other.listThreads()).toEqual([]);
  await one.close();
  expect((await pool.query('SELECT name FROM "One".threads')).rows).toEqual([{ name: "t" }]);
});

test("keys and namespaces longer than an index entry are kept and listed in order", async () => {
  const store = closed(PostgresStore.fromConnString(await postgresUrl()));
  const namespace = [1, 2, 3, 4].map(() => randomBytes(500).toString("hex"));
  for (const key of ["b", "c", "a"]) await store.put(namespace, key, { key });
  await store.put([...namespace.slice(0, 3), "other"], "z", {});
  expect((await store.search(namespace)).map(({ key }) => key)).toEqual(["a", "b", "c"]);
  expect(await store.listKeys(namespace, "b")).toEqual(["b"]);
});

test("a run goes on through a crash of Postgres, which loses none of its steps", async () => {
  const cluster = await postgresCluster();
  const url = await postgresUrl();
  const seen = [];
  const graph = counter(closed(PostgresSaver.fromConnString(url)), 20, async (n) => {
    seen.push(n);
    if (n !== 10) return;
    await cluster.stop("immediate");
    await cluster.start();
  });
  expect(await graph.invoke({ n: 0 }, thread())).toEqual({ n: 20 });
  expect(seen).toEqual([...Array(20).keys()]);
  const replayed = await counter(closed(PostgresSaver.fromConnString(url)), 20).replay(thread());
  expect([replayed.values, replayed.divergence]).toEqual([{ n: 20 }, undefined]);
});

test.each([3, 5])("frames that the server lost before step %i ended are sent again", async (at) => {
  const url = await postgresUrl();
  const pool = closed(new pg.Pool({ connectionString: url }));
  const saver = closed(PostgresSaver.fromConnString(url));
  const writer = await saver.write("t");
  for (let step = 1; step <= 5; step++) {
    writer.add({ type: "user", user: `u${step}` });
    await writer.flush();
    if (step === at) await pool.query(`DELETE FROM ${new URL(url).searchParams.get("schema")}.frames WHERE seq > 0`);
  }
  await writer.close();
  const { entries } = await closed(PostgresSaver.fromConnString(url)).read("t");
  expect(entries.map(({ user }) => user)).toEqual(["u1", "u2", "u3", "u4", "u5"]);
});

test("read-only makes no table and refuses writes, and the commands take a URL", async () => {
  const url = await postgresUrl();
  const reader = closed(PostgresSaver.fromConnString(url, { readOnly: true }));
  await expect(reader.listThreads()).rejects.toThrow(/no Glassgraph tables/);
  await counter(closed(PostgresSaver.fromConnString(url)), 1).invoke({ n: 0 }, thread("kept"));
  await expect(reader.deleteThread("kept")).rejects.toThrow(/read-only/);
  expect((await glassgraph(["threads", url])).out).toContain("kept");
});

test("another program's tables, a newer format and a wrong password are refused by name", async () => {
  const { url } = await postgresCluster();
  const pool = closed(new pg.Pool({ connectionString: url }));
  const open = (schema, at = url) => closed(PostgresSaver.fromConnString(at, { schema })).listThreads();
  await pool.query("CREATE SCHEMA shop; CREATE TABLE shop.items (id int)");
  await expect(open("shop")).rejects.toThrow(/"items" already exists.*schema of its own/);
  await open("newer");
  await pool.query("UPDATE newer.glassgraph SET format = 99");
  await expect(open("newer")).rejects.toThrow(/format 99/);
  const error = await open("any", url.replace(new URL(url).password, "hunter2")).catch((error) => error);
  expect(error).toMatchObject({ code: "STORAGE", message: expect.stringMatching(/password authentication failed/) });
  expect(error.message).not.toContain("hunter2");
});

anywhere.each([
  [{ connectionString: undefined }, /either connectionString/],
  [{ connectionString: "runs.db" }, /either connectionString/],
  [{ connectionString: "postgres://me:hun/ter2@127.0.0.1/db" }, /^The Postgres URL is malformed/],
  [{ connectionString: "postgres://me:12#ter2@127.0.0.1/db" }, /^The Postgres URL is malformed/],
  [{ connectionString: "postgres://127.0.0.1/db", schema: 'a"; --' }, /schema name/],
  [{ connection_string: "postgres://127.0.0.1/db" }, /Did you mean "connectionString"/],
])("%j is refused", (options, message) => {
  expect(() => new PostgresStore(options)).toThrow(message);
});

anywhere("without pg, the package loads and says what to install", async () => {
  const cwd = tempDir();
  mkdirSync(join(cwd, "dist"));
  for (const path of ["package.json", "dist/graph", "dist/backends"])
    cpSync(path, join(cwd, path), { recursive: true });
  const program = `import { PostgresSaver } from "glassgraph/backends";
    await PostgresSaver.fromConnString("postgres://127.0.0.1/db").setup().catch((error) => console.log(error.message));`;
  expect((await runProgram(program, [], { cwd })).stdout).toContain("npm install pg");
});
