import { Annotation, MemorySaver, START, StateGraph } from "glassgraph";

const State = Annotation.Root({ item: Annotation<string>(), status: Annotation<string>() });
let courierIsDown = true;

const graph = new StateGraph(State)
  .addNode("charge", ({ item }) => {
    console.log(`charging for the ${item}`);
    return { status: "paid" };
  })
  .addNode("ship", ({ item }) => {
    if (courierIsDown) throw new Error("the courier is down");
    console.log(`shipping the ${item}`);
    return { status: "shipped" };
  })
  .addEdge(START, "charge")
  .addEdge("charge", "ship")
  .compile({ checkpointer: new MemorySaver() });

const order = { configurable: { thread_id: "order-1" } };
await graph.invoke({ item: "lamp" }, order).catch((error: Error) => console.log(`failed: ${error.message}`));

courierIsDown = false;
await graph.invoke(null, order);

for await (const { metadata, values, next } of graph.getStateHistory(order)) {
  console.log(`step ${metadata?.step}: ${JSON.stringify(values)}, next: ${next.join() || "nothing"}`);
}
