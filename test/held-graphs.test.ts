import { createFileTools, createReactAgent, heldTo, MessagesAnnotation } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { expect, test } from "vitest";
import { texts } from "./delegation.js";
import { read } from "./files.js";
import { chain } from "./graphs.js";
import { calls, collect } from "./support.js";

const GO = { messages: "Go" };

test.each([
  ["invoked", (held) => held.invoke(GO)],
  ["streamed", async (held) => (await collect(held.stream(GO, { streamMode: "values" }))).at(-1)],
  ["a node of another", (held) => chain({ held }, MessagesAnnotation).compile().invoke(GO)],
])("the rules of heldTo hold in a graph that is %s", async (_, run) => {
  const reader = createReactAgent({ llm: scriptedModel([calls(read("/key")), "Done."]), tools: createFileTools() });
  const held = heldTo(reader, [[{ operations: ["read"], paths: ["/key"], mode: "deny" }]]);
  expect(texts(await run(held))).toEqual([expect.stringContaining("Permission denied")]);
});
