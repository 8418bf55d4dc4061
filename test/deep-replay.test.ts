import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import {
  Command,
  createDeepAgent,
  createSummarizationMiddleware,
  FilesystemBackend,
  SqliteSaver,
  tool,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { expect, onTestFinished, test } from "vitest";
import { task, write } from "./delegation.js";
import { calls, collect, tempDir, thread } from "./support.js";

function script({ messages, tools }) {
  if (tools.length === 0) return "Both files are written.";
  const last = messages.at(-1);
  if (last.content === "Go") return calls(task("/a.txt"), task("/b.txt"));
  if (last.role === "user") return calls(write(last.content, "text"));
  return last.name === "task" ? calls(["publish"]) : "Done";
}

test("a run with parallel subagents, an approval, a summary and files on disk replays when its folder is gone", async () => {
  const [rootDir, file] = [join(tempDir(), "project"), join(tempDir(), "runs.db")];
  mkdirSync(rootDir);
  let published = 0;
  const agentWith = (model, options) => {
    const checkpointer = new SqliteSaver(file, options);
    onTestFinished(() => checkpointer.close());
    const limits = { trigger: { type: "messages", value: 6 }, keep: { type: "messages", value: 2 } };
    return createDeepAgent({
      model,
      tools: [tool(() => ++published, { name: "publish" })],
      interruptOn: { publish: true },
      backend: () => new FilesystemBackend({ rootDir }),
      middleware: [createSummarizationMiddleware(limits)],
      checkpointer,
    });
  };
  const live = agentWith(scriptedModel(script));
  await live.invoke({ messages: "Go" }, thread());
  const values = await live.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), thread());
  const nodes = (await collect(live.getStateHistory(thread()))).flatMap(({ next }) => next);
  expect(nodes).toEqual(expect.arrayContaining(["general-purpose", "approve", "summarize"]));
  expect(["a.txt", "b.txt"].map((name) => readFileSync(join(rootDir, name), "utf8"))).toEqual(["text", "text"]);

  rmSync(rootDir, { recursive: true });
  const silent = scriptedModel([]);
  expect(await agentWith(silent, { readOnly: true }).replay(thread())).toEqual({ values, steps: expect.any(Number) });
  expect([silent.calls, published]).toEqual([0, 1]);
});
