// The program that scripts/check-package.js compiles and runs against an installed copy of the package.
import assert from "node:assert/strict";
import { Command, createDeepAgent, FilesystemBackend, SqliteSaver, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { z } from "zod";

const add = tool(({ a, b }) => a + b, { name: "add", schema: z.object({ a: z.number(), b: z.number() }) });
const model = scriptedModel([
  { tool_calls: [{ name: "write_file", args: { file_path: "/sum.txt", content: "2 + 3" } }] },
  { tool_calls: [{ name: "grep", args: { pattern: "2 + 3", path: "/" } }] },
  { tool_calls: [{ name: "add", args: { a: 2, b: 3 } }] },
  "It is 5.",
]);
const open = () =>
  createDeepAgent({
    model,
    tools: [add],
    interruptOn: { add: true },
    backend: new FilesystemBackend({ rootDir: "files" }),
    checkpointer: new SqliteSaver("runs.db"),
  });
const config = { configurable: { thread_id: "installed" } };

const paused = await open().invoke({ messages: "Add them." }, config);
assert.equal(paused.__interrupt__?.length, 1);
const result = await open().invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), config);
const [, found, sum] = result.messages.filter(({ role }) => role === "tool").map(({ content }) => String(content));
assert.match(String(found), /sum\.txt/);
assert.equal(sum, "5");
assert.equal((await open().replay(config)).divergence, undefined);

// @ts-expect-error: were the types lost on the way, a misspelt key would compile
assert.equal(result.mesages, undefined);
