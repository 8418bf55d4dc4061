// Steps per second on Postgres, beside LangGraph's Postgres saver: node bench/postgres.js [--json]
// Both run with their defaults on one throwaway cluster. Every result is checked, and read back by a new saver.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { PostgresSaver as TheirSaver } from "@langchain/langgraph-checkpoint-postgres";
import { startCluster } from "../scripts/postgres.js";
import * as glassgraph from "./sides/glassgraph.js";
import * as langgraph from "./sides/langgraph.js";

const ROUNDS = 3;
const AT_ONCE = 50;
const RESULT = "A line of a tool's result. ".repeat(40);
const TOOL = { name: "look", description: "Looks.", schema: { type: "object", properties: { n: { type: "number" } } } };
const look = ({ n }) => `${n} ${RESULT}`;

/** Asks for `turns` tool calls, one a reply, and then answers. It is given the number of messages so far. */
const scriptOf = (turns) => (messages) => {
  const n = (messages - 1) / 2;
  return n < turns ? { tool_calls: [{ id: `call_${n}`, name: "look", args: { n } }] } : "done";
};

const SIDES = {
  glassgraph: {
    ...glassgraph,
    open: (url, schema) => glassgraph.engine.PostgresSaver.fromConnString(url, { schema }),
    close: (saver) => saver.close(),
  },
  langgraph: {
    ...langgraph,
    open: (url, schema) => TheirSaver.fromConnString(url, { schema }),
    close: (saver) => saver.end(),
  },
};

const counter = (threads, steps) => ({
  name: `counter, ${threads} × ${steps} steps`,
  threads,
  steps,
  input: { n: 0 },
  build: ({ engine: { Annotation, StateGraph, START, END } }, checkpointer) =>
    new StateGraph(Annotation.Root({ n: Annotation() }))
      .addNode("add", ({ n }) => ({ n: n + 1 }))
      .addEdge(START, "add")
      .addConditionalEdges("add", ({ n }) => (n < steps ? "add" : END))
      .compile({ checkpointer }),
  check: (values) => assert.equal(values.n, steps),
});

const agent = (threads, turns) => ({
  name: `agent, ${threads} × ${turns} tool calls`,
  threads,
  steps: turns * 2 + 1,
  input: { messages: [{ role: "user", content: "go" }] },
  build: ({ createReactAgent, model, tool }, checkpointer) =>
    createReactAgent({ llm: model(scriptOf(turns)), tools: [tool(look, TOOL)], checkpointer }),
  check({ messages }) {
    const middle = Array.from({ length: turns }, (_, n) => ["", look({ n })]).flat();
    assert.deepEqual(
      messages.map(({ content }) => content),
      ["go", ...middle, "done"],
    );
  },
});

const WORKLOADS = [counter(1, 1000), counter(100, 20), agent(1, 100), agent(100, 10)];

async function measure(side, workload, url, pool, schema) {
  const [saver, reader] = [side.open(url, schema), side.open(url, schema)];
  await saver.setup();
  const graph = workload.build(side, saver);
  const configOf = (id) => ({ configurable: { thread_id: `t${id}` }, recursionLimit: workload.steps + 10 });
  const results = [];
  let next = 0;
  const lane = async () => {
    while (next < workload.threads) results.push(await graph.invoke(workload.input, configOf(next++)));
  };
  const started = performance.now();
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  const seconds = (performance.now() - started) / 1000;

  assert.equal(results.length, workload.threads);
  for (const values of results) workload.check(values);
  const fresh = workload.build(side, reader);
  for (let id = 0; id < workload.threads; id++) workload.check((await fresh.getState(configOf(id))).values);
  await Promise.all([side.close(saver), side.close(reader)]);
  const size =
    "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relnamespace = $1::regnamespace AND relkind = 'r'";
  const bytes = Number((await pool.query(size, [schema])).rows[0].sum);
  await pool.query(`DROP SCHEMA ${schema} CASCADE`);
  return { stepsPerSecond: (workload.threads * workload.steps) / seconds, bytesPerThread: bytes / workload.threads };
}

const cluster = await startCluster();
const pool = new (createRequire(import.meta.url)("pg").Pool)({ connectionString: cluster.url });
const rows = [];
try {
  for (const workload of WORKLOADS) {
    const rounds = { glassgraph: [], langgraph: [] };
    for (let round = 0; round < ROUNDS; round++) {
      for (const [name, side] of Object.entries(SIDES))
        rounds[name].push(await measure(side, workload, cluster.url, pool, `${name}_${round}`));
    }
    const median = (all) => all.sort((a, b) => a.stepsPerSecond - b.stepsPerSecond)[ROUNDS >> 1];
    const [ours, theirs] = Object.values(rounds).map(median);
    rows.push({
      workload: workload.name,
      "steps/s": Math.round(ours.stepsPerSecond),
      "LangGraph steps/s": Math.round(theirs.stepsPerSecond),
      ratio: Number((ours.stepsPerSecond / theirs.stepsPerSecond).toFixed(1)),
      "kB/thread": Math.round(ours.bytesPerThread / 1000),
      "LangGraph kB/thread": Math.round(theirs.bytesPerThread / 1000),
    });
  }
  await pool.end();
  await cluster.stop("smart");
} catch (error) {
  // Removing the cluster breaks the connections that are still open, and their errors would hide this one.
  console.error(error);
  process.exitCode = 1;
  process.on("uncaughtException", () => {});
} finally {
  await cluster.remove();
}
if (process.argv.includes("--json")) console.log(JSON.stringify(rows));
else console.table(rows);
