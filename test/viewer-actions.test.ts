import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { createDeepAgent } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { describe, expect, test } from "vitest";
import { project } from "./command-support";
import { calls, thread } from "./support";
import { CHROMIUM, DEMO, database, demoRun, open, view } from "./viewer-support";

const resultOf = async (agent, name) =>
  (await agent.getState(thread())).values.messages.find((message) => message.name === name)?.content;

/** A module in a user's project. */
const moduleOf = (source) => join(project({ "graph.mjs": source }), "graph.mjs");

describe.skipIf(!CHROMIUM)("the viewer with --graph", () => {
  test("answers an approval, and a refused answer leaves it answerable", async () => {
    const { db, agent } = await demoRun({ finished: false });
    const { page, at, row, press, text } = await open((await view(db, "--graph", DEMO)).url);
    expect(await page.getByRole("button", { name: "Send decision" }).isDisabled()).toBe(true);
    await press("edit");
    const attempts = [
      ["{", /arguments must be JSON/],
      ['{ "service": 1 }', /do not fit deploy/],
    ];
    for (const [args, problem] of attempts) {
      await page.getByLabel("Arguments").fill(args);
      await press("Send decision");
      await text("[role=alert]").toMatch(problem);
    }
    await page.getByLabel("Arguments").fill('{ "service": "checkout", "environment": "staging" }');
    await press("Send decision");
    await at("agent", 16);
    expect(await resultOf(agent, "deploy")).toBe("Deployed to staging.");

    await row("answer: edit");
    await press("Answer differently");
    await press("reject");
    await press("Send decision");
    await press("Go on live");
    await expect.poll(() => resultOf(agent, "deploy"), { timeout: 20_000 }).toMatch(/rejected/);
  });

  test("a call that waits for approval is shown whole, whatever its text looks like", async () => {
    const { db, checkpointer } = database();
    const content = "one\r@@ two\u2028@@ three";
    const model = scriptedModel([calls(["write_file", { file_path: "/a.sh", content }])]);
    const agent = createDeepAgent({ model, interruptOn: { write_file: true }, checkpointer });
    await agent.invoke({ messages: "Go" }, thread());
    const { text } = await open((await view(db)).url);
    await text(".proposal .diff").toBe("+one\\r@@ two\\u2028@@ three");
  });

  test("forks with an edited result, reply or state, also inside a subagent", async () => {
    const { db, agent } = await demoRun();
    const { page, row, tab, press, text, texts } = await open((await view(db, "--graph", DEMO)).url);
    await row("run_tests payments");
    await press("Edit result");
    await page.getByLabel("Branch name").fill("red");
    await page.getByRole("textbox", { name: "Result" }).fill("3 failed");
    await press("Create branch");
    await press("Go on live");
    await text(".card").toContain("Waiting for approval");
    expect(await resultOf(agent, "run_tests")).toBe("3 failed");

    await row("Trace how a failed");
    await row("chargeWithRetry makes");
    await press("Edit reply");
    await page.getByRole("textbox", { name: "Reply" }).fill("The code is fine.");
    await press("Create branch");
    await press("Leave it stopped");
    await text(".status").toBe("stopped");
    await press("Go on live");
    await text(".card").toContain("Waiting for approval");
    await tab("Conversation");
    await text(".panel").toContain("taskresultThe code is fine.");

    await press("Fork");
    await page.getByLabel("State update").fill('{ "todo": [] }');
    await press("Create branch");
    await text("dialog [role=alert]").toContain('"todos"');
    await page.getByLabel("State update").fill('{ "todos": [{ "content": "Rest", "status": "pending" }] }');
    await press("Create branch");
    await press("Leave it stopped");
    await texts(".overview .todos li").toEqual(["Rest"]);
    await texts(".branches b").toEqual(["main", "red", "fork-1", "fork-2"]);
  });

  test("replays, and leads to the step at which changed code diverges", async () => {
    const { db } = await demoRun();
    const same = await open((await view(db, "--graph", DEMO)).url);
    await same.press("Replay");
    await same.text("dialog").toMatch(/No divergence in \d+ steps/);

    const changed = moduleOf(`import demo from ${JSON.stringify(pathToFileURL(DEMO))};
      export default (options) => demo({ ...options, systemPrompt: "Be brief." });`);
    const { at, press, text } = await open((await view(db, "--graph", changed)).url);
    await press("Replay");
    await text("dialog .diff .added").toContain("Be brief.");
    await press("Go to the step");
    await at("agent", 1);
  });

  test("answers a plain question, passes the context, and warns of what a fork does not rewind", async () => {
    const graph = moduleOf(`import { createDeepAgent, FilesystemBackend, interrupt, tool } from "glassgraph";
      import { scriptedModel } from "glassgraph/testing";
      const ask = tool((_, { context }) => interrupt("Which city?") + context.mark, { name: "ask", description: "Ask.", schema: { type: "object" } });
      const model = scriptedModel(({ messages }) => [
        { tool_calls: [{ name: "ask", args: {} }] },
        { tool_calls: [{ name: "write_file", args: { file_path: "/city.txt", content: messages.at(-1).content } }] },
        "Saved.",
      ][messages.length >> 1]);
      const backend = new FilesystemBackend({ rootDir: import.meta.dirname });
      export default ({ checkpointer }) => createDeepAgent({ model, tools: [ask], backend, checkpointer });`);
    const { db, checkpointer } = database();
    const agent = (await import(graph)).default({ checkpointer });
    await agent.invoke({ messages: ["Save my city."] }, thread());

    const { page, at, row, press, text } = await open(
      (await view(db, "--graph", graph, "--context", '{"mark":"!"}')).url,
    );
    await text(".card.paused").toContain("Which city?");
    await page.getByRole("textbox", { name: "Answer" }).fill("Oslo");
    await press("Send as text");
    await at("agent", 5);
    expect(await resultOf(agent, "ask")).toBe("Oslo!");

    await row("Save my city.");
    await press("Fork");
    await press("Create branch");
    await text("dialog .notice").toMatch(/do not rewind:\/city.txt/);
  });
});
