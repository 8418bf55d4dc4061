import { Annotation, END, MemorySaver, planStep, START, StateGraph } from "glassgraph";

const State = Annotation.Root({
  words: Annotation<string[]>({ reducer: (all, more) => [...all, ...more], default: () => [] }),
});
const checkpointer = new MemorySaver();
const graph = new StateGraph(State)
  .addNode("greet", () => ({ words: ["hello"] }))
  .addNode("name", () => ({ words: ["world"] }))
  .addNode("clear throat", () => ({ words: ["ahem"] }))
  .addEdge(START, "greet")
  .addEdge("greet", "name")
  .addEdge("name", END)
  .insertBefore("greet", "clear throat", { when: ({ words }) => words.length === 0 })
  .compile({ checkpointer });

console.log("1. A compiled graph is a table:");
for (const { name, edges, before } of graph.topology.places.values()) {
  console.log(`  ${name}: to [${edges.map(({ to }) => to)}], before it [${before.map(({ node }) => node)}]`);
}

console.log("2. Planning a step is a pure function:");
const config = { configurable: {}, context: {}, signal: new AbortController().signal, writer() {} };
for (const words of [[], ["well"]]) {
  const { next } = planStep(graph.topology, [{ node: "greet" }], { values: { words }, config, storable: true });
  console.log(`  ${JSON.stringify(words)}: ${JSON.stringify(next)}`);
}

console.log("3. A checkpoint stores what changed:");
await graph.invoke({}, { configurable: { thread_id: "1" } });
for (const { entry } of (await checkpointer.read("1")).checkpoints.values()) {
  console.log(`  step ${entry.step}: ${JSON.stringify(entry.patch)}, next [${entry.next.map(({ node }) => node)}]`);
}
