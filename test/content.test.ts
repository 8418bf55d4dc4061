import { createBareAgent, createReactAgent, HumanMessage, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { expect, test } from "vitest";
import { PROTOCOLS, serve } from "./providers.js";
import { calls } from "./support.ts";

const IMAGE = { type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" };
const DATA_URL = `data:image/png;base64,${IMAGE.data}`;

async function resultOf(returned) {
  const llm = scriptedModel([calls(["list"]), "Done"]);
  const agent = createReactAgent({ llm, tools: [tool(() => returned, { name: "list" })] });
  return (await agent.invoke({ messages: "Go" })).messages[2].content;
}

test.each([
  [[{ type: "file", name: "a.ts", size: 9, url: "https://example.com/a.ts" }]],
  [[{ type: "file", name: "a.ts", url: "/contents/a.ts" }]],
  [[{ type: "text", text: "Hello", author: "a" }]],
])("rows that only look like content blocks reach the model whole: %j", async (rows) => {
  expect(JSON.parse(await resultOf(rows))).toEqual(rows);
});

test("a tool's content blocks stay blocks", async () => {
  const blocks = [{ type: "text", text: "A cat" }, IMAGE];
  expect(await resultOf(blocks)).toEqual(blocks);
  expect(await resultOf([{ type: "image", data: DATA_URL, width: 1 }])).toEqual([{ ...IMAGE, width: 1 }]);
});

test.each(PROTOCOLS)("on %s, a URL that no model can fetch becomes a notice", async (protocol) => {
  const server = await serve(protocol, ({ messages }) => JSON.stringify(messages));
  const content = ["file:///shot.png", "s3://bucket/a.png"].map((url) => ({ type: "image", url }));
  const reply = await server.model().invoke([{ role: "user", content }]);
  expect(reply.content).toMatch(/shot.png is not shown.*a.png is not shown/);
});

test.each([
  { type: "image_url", image_url: { url: DATA_URL } },
  { type: "image", mimeType: "image/png", data: DATA_URL },
])("prompt and send take a data URL in a block of $type", async (block) => {
  const agent = createBareAgent({ model: scriptedModel(() => "Seen") });
  await agent.send([block]);
  await agent.prompt([block]);
  const said = (await agent.messages()).filter(({ role }) => role === "user");
  expect(said.map(({ content }) => content)).toEqual([[IMAGE], [IMAGE]]);
});

test.each(["./cat.png", "C:\\cat.png"])("the path %s is refused as an image's url", (url) => {
  expect(() => new HumanMessage([{ type: "image", url }])).toThrow("a whole URL");
});
