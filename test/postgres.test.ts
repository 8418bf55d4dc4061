import { Annotation, END, PostgresSaver, START, StateGraph } from "glassgraph";
import { expect } from "vitest";
import { postgresUrl, postgresTest as test } from "./postgres.js";
import { thread } from "./support.js";

test("a thread is kept", async () => {
  const saver = PostgresSaver.fromConnString(await postgresUrl());
  const graph = new StateGraph(Annotation.Root({ n: Annotation() }))
    .addNode("add", ({ n }) => ({ n: n + 1 }))
    .addEdge(START, "add")
    .addEdge("add", END)
    .compile({ checkpointer: saver });
  await graph.invoke({ n: 1 }, thread());
  expect(await graph.invoke({}, thread())).toEqual({ n: 3 });
  await saver.deleteThread("t");
  expect(await saver.listThreads()).toEqual([]);
  await saver.close();
});
