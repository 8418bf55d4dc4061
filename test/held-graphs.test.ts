import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  agentTool,
  CompositeBackend,
  createAgent,
  createBuiltinTools,
  createDeepAgent,
  createFileTools,
  createReactAgent,
  FilesystemBackend,
  heldTo,
  InMemoryStore,
  MessagesAnnotation,
  StateBackend,
  StoreBackend,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { expect, test } from "vitest";
import { cast, task, texts, write } from "./delegation.js";
import { read } from "./files.js";
import { chain } from "./graphs.js";
import { calls, collect, tempDir, writeFiles } from "./support.js";

const GO = { messages: "Go" };

test.each([
  ["invoked", (held) => held.invoke(GO)],
  ["streamed", async (held) => (await collect(held.stream(GO, { streamMode: "values" }))).at(-1)],
  ["a node of another", (held) => chain({ held }, MessagesAnnotation).compile().invoke(GO)],
])("the rules of heldTo hold in a graph that is %s", async (_, run) => {
  const reader = createReactAgent({ llm: scriptedModel([calls(read("/key")), "Done."]), tools: createFileTools() });
  const held = heldTo(reader, { permissions: [{ operations: ["read"], paths: ["/key"], mode: "deny" }] });
  expect(texts(await run(held))).toEqual([expect.stringContaining("Permission denied")]);
});

const onDisk = (rootDir) => new FilesystemBackend({ rootDir });
const permissions = [{ operations: ["read", "write"], paths: ["/app/secrets/**"], mode: "deny" }];

test.each([
  ["a workspace", "", (dir, model) => createAgent({ model, workspace: dir, shell: false })],
  ["the built-in tools", "", (cwd, llm) => createReactAgent({ llm, tools: createBuiltinTools({ cwd, shell: false }) })],
  ["a root further in", "/", (dir, model) => createDeepAgent({ model, backend: onDisk(dir) })],
  [
    "a root further out",
    "/project/app/",
    (dir, model) => createDeepAgent({ model, backend: onDisk(join(dir, "../..")) }),
  ],
])("a child with %s is denied the files that its parent is, and no others", async (_, folder, childOn) => {
  const root = join(tempDir(), "project");
  writeFiles(root, { "app/secrets/key": "SECRET", "app/notes": "open SECRET" });
  const key = `${folder}secrets/key`;
  const model = cast({
    Go: [[task("try", "child"), ["guest", { prompt: "try" }]]],
    try: [[read(key), write(key, "gone"), ["grep", { pattern: "SECRET" }], read(`${folder}notes`)]],
  });
  const runnable = childOn(join(root, "app"), model);
  const agent = createDeepAgent({
    model,
    backend: onDisk(root),
    permissions,
    subagents: [{ name: "child", description: "Tries", runnable }],
    tools: [agentTool("guest", runnable, { description: "Tries" })],
  });
  const report = expect.stringMatching(
    /^Error: Permission denied.*\nError: Permission denied.*\n.*notes:1:open SECRET\n1\topen/,
  );
  expect(texts(await agent.invoke(GO))).toEqual([report, report]);
  expect(readFileSync(join(root, "app/secrets/key"), "utf8")).toBe("SECRET");
});

test("a child that has its parent's store at another path is denied the same files", async () => {
  const model = cast({ Go: [[task("try", "child")]], try: [[write("/secrets/key", "x"), write("/notes", "x")]] });
  const store = new InMemoryStore();
  const backend = new StoreBackend({ store, namespace: () => ["filesystem"] });
  const agent = createDeepAgent({
    model,
    store,
    backend: new CompositeBackend(new StateBackend(), { "/app/": new StoreBackend() }),
    permissions,
    subagents: [{ name: "child", description: "Tries", runnable: createDeepAgent({ model, backend }) }],
  });
  expect(texts(await agent.invoke(GO))).toEqual([expect.stringMatching(/Permission denied.*\nWrote \/notes/)]);
});
