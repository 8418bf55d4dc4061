import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BIN, glassgraph, project, start } from "./command-support";
import { postgresTest, postgresUrl } from "./postgres.js";

const AGENT = `
import { appendFileSync } from "node:fs";
import { createReactAgent, interrupt, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";

const price = tool((_, { context }) => {
  appendFileSync("calls.log", "price\\n");
  return \`\${interrupt("How many?") * 3} \${context.currency}\`;
}, { name: "price", description: "The price" });

const llm = scriptedModel(({ messages }) =>
  messages.length === 1 ? { tool_calls: [{ id: "c1", name: "price" }] } : \`It costs \${messages.at(-1).content}.\`);

export const agent = createReactAgent({ llm, tools: [price], prompt: "Be brief." });
export const builder = agent.builder;
export const make = async () => agent;
export const number = 1;
setInterval(() => {}, 1000);
`;

/** A finished thread of that agent. Steps: 1 agent, 2 tools, 3 agent. */
async function shop(db = "runs.db") {
  const cwd = project({ "agent.mjs": AGENT });
  const cli = (name, ...args) => glassgraph([name, db, "t", "--graph", "agent.mjs", ...args], { cwd });
  const paused = await glassgraph(["run", "Price?", "--db", db, "-t", "t", "-g", "agent.mjs"], { cwd });
  const done = await cli("resume", "--answer", "2", "--context", '{"currency":"kr"}');
  return { cwd, cli, paused, done, log: () => readFileSync(join(cwd, "calls.log"), "utf8") };
}

test("a user's graph pauses with its question, takes an answer and a context, and replays without its tool", async () => {
  const { cli, paused, done, log } = await shop();
  expect(paused).toMatchObject({
    code: 3,
    out: expect.stringMatching(/"How many\?"[\s\S]*--graph agent.mjs --answer/),
  });
  expect(done).toMatchObject({ code: 0, out: expect.stringContaining("It costs 6 kr.") });
  const before = log();
  expect(await cli("replay", "--json")).toMatchObject({ code: 0, json: { steps: 3 } });
  expect(log()).toBe(before);
});

test("replay exits with 1 at a changed prompt and locates it, also under node --inspect", async () => {
  const { cwd, cli } = await shop();
  writeFileSync(join(cwd, "agent.mjs"), AGENT.replace("Be brief.", "Be chatty."));
  expect(await cli("replay", "--json")).toMatchObject({ code: 1, json: { divergence: { step: 1, node: "agent" } } });
  const args = ["--inspect=127.0.0.1:0", BIN, "replay", "runs.db", "t", "--graph", "agent.mjs"];
  const { code, out } = await start(process.execPath, args, { cwd }).done;
  expect([code, out]).toEqual([
    1,
    expect.stringMatching(/step 1, in agent \(model\)[\s\S]*- Be brief.\n\+ Be chatty./),
  ]);
});

test("a fork goes on from another tool result, reply, answer or state, and the original stays", async () => {
  const { cwd, cli } = await shop();
  const text = async (...args) => (await cli("fork", ...args, "--json")).json.text;
  expect(await text("-s", "2", "--tool-result", "c1=1=1", "-t", "copy")).toBe("It costs 1=1.");
  expect(await text("-s", "1", "--reply", "No idea.", "-t", "other")).toBe("No idea.");
  expect(await text("-s", "3", "--values", '{"messages":["more"]}', "--as-node", "tools", "-t", "more")).toBe(
    "It costs more.",
  );
  expect(await text("-s", "2", "--answer", "5", "--context", '{"currency":"€"}', "-b", "five")).toBe("It costs 15 €.");
  const { out } = await glassgraph(["show", "runs.db", "t", "-b", "main", "-k", "messages"], { cwd });
  expect(out).toMatch(/It costs 6 kr.\n$/);
  expect((await cli("fork", "-s", "1", "--approve")).err).toMatch(/Step 1 asked nothing/);
});

test("without --graph, a thread of the user's own graph says what is missing", async () => {
  const { cwd } = await shop();
  expect((await glassgraph(["replay", "runs.db", "t"], { cwd })).err).toMatch(/with --graph module/);
});

postgresTest("a Postgres URL stands in for a file, and its password is never printed", async () => {
  const url = await postgresUrl();
  const { cli, paused, done } = await shop(url);
  expect(done.out).toContain("It costs 6 kr.");
  expect((await cli("replay")).code).toBe(0);
  expect((await glassgraph(["threads", url, "--json"])).json).toMatchObject([{ threadId: "t", status: "done" }]);
  expect(paused.out).toContain("postgres");
  expect(paused.out + done.out).not.toContain(`:${new URL(url).password}@`);
});

test("draw takes a graph, a builder or a function, and names what is wrong with any other export", async () => {
  const cwd = project({ "agent.mjs": AGENT });
  const draw = (name) => glassgraph(["draw", "--graph", name], { cwd });
  const { out } = await draw("agent.mjs");
  expect(out).toMatch(/^flowchart TD\n[\s\S]*tools --> agent/);
  for (const name of ["builder", "make"]) expect((await draw(`./agent.mjs:${name}`)).out).toBe(out);
  expect((await draw("agent.mjs:number")).err).toMatch(/is not a graph/);
  expect((await draw("agent.mjs:agnet")).err).toMatch(/Did you mean "agent"\?/);
  expect((await draw("nope.mjs")).err).toMatch(/no file .*nope.mjs/);
});

test.each([
  ["an ES module", '{ "type": "module" }'],
  ["a CommonJS", "{}"],
])("a TypeScript graph runs in %s project", async (_, manifest) => {
  const cwd = project({
    "package.json": manifest,
    "words.ts": 'export enum Word { Question = "Sure?" }',
    "graph.ts": `
      import { interrupt, MessagesAnnotation, START, StateGraph } from "glassgraph";
      import { Word } from "./words.js";
      export const flow = new StateGraph(MessagesAnnotation)
        .addNode("ask", () => ({ messages: [interrupt<string>(Word.Question)] }))
        .addEdge(START, "ask");`,
  });
  const { json } = await glassgraph(["run", "Go", "--db", "runs.db", "--graph", "graph.ts", "--json"], { cwd });
  expect(json).toMatchObject({ status: "paused", interrupts: [{ value: "Sure?" }] });
});

test("the command outlasts the async subagents that it started", async () => {
  const cwd = project({
    "agent.js": `import { setTimeout } from "node:timers/promises";
      import { createDeepAgent } from "glassgraph";
      import { scriptedModel } from "glassgraph/testing";
      const start = { name: "start_async_task", args: { subagent_type: "slow", description: "Work" } };
      const model = scriptedModel(() => setTimeout(500, "Finished."));
      export default createDeepAgent({
        model: scriptedModel(({ messages }) => (messages.length === 1 ? { tool_calls: [start] } : "Started.")),
        subagents: [{ name: "slow", description: "Takes its time.", async: true, model }],
      });`,
    "package.json": '{ "type": "module" }',
  });
  const { code, err } = await glassgraph(["run", "Go", "--db", "runs.db", "--graph", "agent.js"], { cwd });
  const { json } = await glassgraph(["threads", "runs.db", "--json"], { cwd });
  expect([code, err, json.map(({ status }) => status)]).toEqual([0, "", ["done", "done"]]);
});

test.each([
  [["--approve"], ["--answer", '"blue"']],
  [["--answer", '"blue"'], ["--approve"]],
])("an approval and a question that wait together are answered as advised: %s, then %s", async (first, second) => {
  const cwd = project({
    "both.mjs": `import { askApproval, interrupt, MessagesAnnotation, START, StateGraph } from "glassgraph";
      const proposal = { call: { id: "1", name: "pay", args: {} }, allowedDecisions: ["approve"] };
      export default new StateGraph(MessagesAnnotation)
        .addNode("ask", () => ({ messages: interrupt("Colour?") }))
        .addNode("pay", async () => ({ messages: (await askApproval([proposal]))[0].type }))
        .addEdge(START, "ask").addEdge(START, "pay");`,
  });
  const cli = (...args) => glassgraph([...args, "--graph", "both.mjs"], { cwd });
  expect((await cli("run", "Go", "--db", "runs.db", "-t", "t")).out).toMatch(/--answer <json>[\s\S]*--approve/);
  expect((await cli("resume", "runs.db", "t", ...first)).code).toBe(3);
  const { json } = await cli("resume", "runs.db", "t", ...second, "--json");
  expect(json.values.messages.map(({ content }) => content)).toEqual(["Go", "blue", "approve"]);
});
