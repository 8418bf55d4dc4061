// Runs seeded random graphs on both engines: ours paused and resumed, LangGraph's straight through.
import assert from "node:assert/strict";
import * as langgraph from "@langchain/langgraph";
import * as glassgraph from "../dist/index.js";
import { buildGraph, describeGraph, runThroughPauses } from "../test/random-graphs.js";

const GRAPHS = Number(process.argv[2] ?? 1000);
const config = { configurable: { thread_id: "t" }, recursionLimit: 1000 };

async function historyOn(library, nodes, pausing) {
  const graph = buildGraph(library, nodes, { pausing }).compile({ checkpointer: new library.MemorySaver() });
  await runThroughPauses(library, (input) => graph.invoke(input, config), { log: [] });
  const steps = [];
  for await (const { metadata, values, next } of graph.getStateHistory(config)) {
    steps.unshift({ step: metadata.step, values, next: next.toSorted() });
  }
  return steps;
}

/**
 * Leaves out the two cases that docs/migration.md lists: LangGraph jams a join whose target a router
 * reaches in the same step, and does not hold a deferred node back for pending Sends.
 */
function comparable(nodes) {
  const routed = new Set(nodes.flatMap(({ exit, targets }) => (exit === "none" || exit === "send" ? [] : targets)));
  const sends = nodes.some(({ exit }) => exit === "send");
  return nodes.map((node) => ({ ...node, joins: node.joins && !routed.has(node.name), defer: node.defer && !sends }));
}

let steps = 0;
for (let seed = 1; seed <= GRAPHS; seed++) {
  const nodes = comparable(describeGraph(seed));
  const [ours, theirs] = [await historyOn(glassgraph, nodes, true), await historyOn(langgraph, nodes, false)];
  try {
    assert.deepEqual(ours, theirs);
  } catch (error) {
    console.error(`Seed ${seed} differs:`, JSON.stringify(nodes));
    throw error;
  }
  steps += ours.length;
}
console.log(`${GRAPHS} random graphs, ${steps} checkpoints: the same states, next nodes and step numbers.`);
