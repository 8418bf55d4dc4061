// Each workload sets itself up, and gives the work to time and the check of its result.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { z } from "zod";

const on = (thread_id) => ({ configurable: { thread_id }, recursionLimit: 100_000 });
const GO = { messages: [{ role: "user", content: "Go" }] };
const randomTexts = (count) => Array.from({ length: count }, () => randomBytes(768).toString("base64"));

/** One call a turn, and then an answer. A script is given the number of messages so far. */
const turnsOf = (turns, callAt) => (messages) => {
  const turn = (messages - 1) / 2;
  return turn < turns ? { tool_calls: [{ id: `call_${turn}`, ...callAt(turn) }] } : "Done";
};

export function loop({ engine }, size, checkpointer) {
  const { Annotation, END, START, StateGraph } = engine;
  const graph = new StateGraph(Annotation.Root({ n: Annotation() }))
    .addNode("count", ({ n }) => ({ n: n + 1 }))
    .addEdge(START, "count")
    .addConditionalEdges("count", ({ n }) => (n < size ? "count" : END))
    .compile({ checkpointer });
  return { graph, run: () => graph.invoke({ n: 0 }, on("t")), check: ({ n }) => assert.equal(n, size) };
}

export function sends({ engine }, size, checkpointer) {
  const { Annotation, Send, START, StateGraph } = engine;
  const numbers = Array.from({ length: size }, (_, n) => n);
  const squares = Annotation({ reducer: (all, more) => all.concat(more), default: () => [] });
  const graph = new StateGraph(Annotation.Root({ squares }))
    .addNode("square", ({ n }) => ({ squares: [n * n] }))
    .addConditionalEdges(START, () => numbers.map((n) => new Send("square", { n })))
    .compile({ checkpointer });
  const check = (result) =>
    assert.deepEqual(
      result.squares,
      numbers.map((n) => n * n),
    );
  return { graph, run: () => graph.invoke({ squares: [] }, on("t")), check };
}

export function react({ createReactAgent, model, tool }, size, checkpointer) {
  const pages = randomTexts(size);
  const read = tool(({ page }) => pages[page], {
    name: "read",
    description: "Read a page",
    schema: z.object({ page: z.number() }),
  });
  const llm = model(turnsOf(size, (page) => ({ name: "read", args: { page } })));
  const graph = createReactAgent({ llm, tools: [read], checkpointer });
  const expected = ["Go", ...pages.flatMap((page) => ["", page]), "Done"];
  const check = ({ messages }) =>
    assert.deepEqual(
      messages.map(({ content }) => content),
      expected,
    );
  return { graph, run: () => graph.invoke(GO, on("t")), check };
}

export function deep({ createDeepAgent, model }, size, checkpointer) {
  const texts = randomTexts(size);
  const write = (n) => ({ name: "write_file", args: { file_path: `/${n}.txt`, content: texts[n] } });
  const graph = createDeepAgent({ model: model(turnsOf(size, write)), checkpointer });
  const check = ({ files }) =>
    assert.deepEqual(
      texts.map((_, n) => files[`/${n}.txt`].content),
      texts,
    );
  return { graph, run: () => graph.invoke(GO, on("t")), check };
}

export function threads(side, size, checkpointer) {
  const { graph, check } = deep(side, 5, checkpointer);
  const run = () => Promise.all(Array.from({ length: size }, (_, n) => graph.invoke(GO, on(`t${n}`))));
  return { graph, run, check: (results) => results.forEach(check) };
}

/** Reads the file that `react` wrote. */
export function history(side, size, checkpointer) {
  const { graph } = react(side, size, checkpointer);
  async function run() {
    const lengths = [];
    for await (const { values } of graph.getStateHistory(on("t"))) lengths.unshift(values.messages.length);
    return lengths;
  }
  return {
    graph,
    run,
    check: (lengths) =>
      assert.deepEqual(
        lengths,
        Array.from({ length: 2 * size + 3 }, (_, n) => n),
      ),
  };
}
