import { Annotation, START, StateGraph } from "glassgraph";

const State = Annotation.Root({
  // With a reducer, a write is folded into the value.
  offers: Annotation<number[]>({ reducer: (all, more) => [...all, ...more], default: () => [] }),
  // Without one, a write replaces it.
  best: Annotation<number>(),
});

const graph = new StateGraph(State)
  .addNode("north", () => ({ offers: [12] }))
  .addNode("south", () => ({ offers: [9, 15] }))
  .addNode("pick", ({ offers }) => ({ best: Math.min(...offers) }))
  .addEdge(START, "north")
  .addEdge(START, "south")
  .addEdge(["north", "south"], "pick")
  .compile();

for await (const state of graph.stream({}, { streamMode: "values" })) console.log(JSON.stringify(state));

const clash = new StateGraph(State)
  .addNode("north", () => ({ best: 12 }))
  .addNode("south", () => ({ best: 9 }))
  .addEdge(START, "north")
  .addEdge(START, "south")
  .compile();

await clash.invoke({}).catch((error: Error) => console.log(error.message));
