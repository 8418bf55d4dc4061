import { Annotation, END, START, StateGraph } from "glassgraph";

const State = Annotation.Root({ n: Annotation<number>() });

// Halve an even number, triple an odd one and add 1, and stop at 1.
const choose = ({ n }: typeof State.State) => (n === 1 ? END : n % 2 === 0 ? "halve" : "triple");

const graph = new StateGraph(State)
  .addNode("halve", ({ n }) => ({ n: n / 2 }))
  .addNode("triple", ({ n }) => ({ n: 3 * n + 1 }))
  .addConditionalEdges(START, choose, ["halve", "triple", END])
  .addConditionalEdges("halve", choose, ["halve", "triple", END])
  .addEdge("triple", "halve")
  .compile();

for await (const update of graph.stream({ n: 6 })) console.log(JSON.stringify(update));
