import { deepStrictEqual } from "node:assert";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { Command, openFiles, StoreBackend, ThreadAccessError } from "glassgraph";
import { describe, expect, onTestFinished, test } from "vitest";
import { CONFIG, FILE, open, UNUSUAL } from "./fixtures/format-1.js";
import { collect, tempDir } from "./support.ts";

function openCopy() {
  const copy = join(tempDir(), "runs.db");
  copyFileSync(FILE, copy);
  const opened = open(copy);
  onTestFinished(opened.close);
  return opened;
}

describe("a file of format 1", () => {
  test("gives its history, its subagent's state and its question", async () => {
    const { agent } = openCopy();
    const history = await collect(agent.getStateHistory(CONFIG));
    expect(history.reverse().map(({ values, next }) => [values.messages.length, ...next])).toEqual([
      [0, "__start__"],
      [1, "agent"],
      [2, "files", "todos"],
      [5, "collect"],
      [5, "agent"],
      [6, "publisher"],
    ]);
    const { values, tasks } = await agent.getState(CONFIG, { subgraphs: true });
    expect(values.todos).toEqual([{ content: "Publish", status: "in_progress" }]);
    expect(values.files["/notes.md"].content).toBe("Draft\n");
    const { state, interrupts } = tasks.find(({ name }) => name === "publisher");
    expect(state.values.files["/notes.md"].content).toBe("Final\n");
    expect(interrupts).toMatchObject([{ value: { actionRequests: [{ name: "publish", agent: "publisher" }] } }]);
  });

  test("gives its unusual values, its store, its inbox and its user", async () => {
    const { agent, checkpointer, store } = openCopy();
    deepStrictEqual((await agent.getState(CONFIG)).values.unusual, UNUSUAL);
    deepStrictEqual((await store.get(["a/b", "玻璃"], "unusual")).value, UNUSUAL);
    expect(await openFiles(new StoreBackend(), { store, user: "u1" }).readText("/style.md")).toBe("Be brief.\n");
    expect(await checkpointer.inbox("release", 0)).toEqual([{ seq: 1, item: { at: UNUSUAL.date } }]);
    await expect(agent.getState({ ...CONFIG, context: { userId: "u2" } })).rejects.toThrow(ThreadAccessError);
  });

  test("resumes inside the subagent, and does nothing twice", async () => {
    const { agent, ran } = openCopy();
    const result = await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), CONFIG);
    expect(ran).toEqual(["publish", "publisher", "lead"]);
    expect(result.messages.slice(-3).map(({ content }) => content)).toEqual(["Published.", "count: ok", "Released."]);
    expect(result.files["/notes.md"].content).toBe("Final\n");
  });
});
