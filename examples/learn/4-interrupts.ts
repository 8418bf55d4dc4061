import { Annotation, Command, interrupt, MemorySaver, START, StateGraph, task } from "glassgraph";
import { z } from "zod";

const lookUpPrice = task("price", (item: string) => {
  console.log(`  looking up the ${item}`);
  return 40;
});

const graph = new StateGraph(Annotation.Root({ item: Annotation<string>(), refunded: Annotation<number>() }))
  .addNode("refund", async ({ item }) => {
    console.log("  refund starts");
    const price = await lookUpPrice(item);
    const approved = interrupt(`Refund ${price}?`, { responseSchema: z.boolean() });
    return { refunded: approved ? price : 0 };
  })
  .addEdge(START, "refund")
  .compile({ checkpointer: new MemorySaver() });

const thread = { configurable: { thread_id: "refund-1" } };

const paused = await graph.invoke({ item: "lamp" }, thread);
console.log(`paused: ${paused.__interrupt__?.[0]?.value}`);

await graph.invoke(new Command({ resume: "maybe" }), thread).catch((error: Error) => console.log(error.name));

const done = await graph.invoke(new Command({ resume: true }), thread);
console.log(`refunded: ${done.refunded}`);
