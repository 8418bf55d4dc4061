import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { Command, MemorySaver } from "glassgraph";
import { expect, test, vi } from "vitest";
import { glassgraph, project, ROOT } from "./command-support";
import { texts } from "./delegation";
import { originals, parts } from "./programs/ejected-agents.js";
import { collect, thread } from "./support";

const AGENTS = join(ROOT, "test/programs/ejected-agents.js");
const STRICT = [
  "--strict",
  "--exactOptionalPropertyTypes",
  "--noUnusedLocals",
  "--noUnusedParameters",
  "--verbatimModuleSyntax",
  "--skipLibCheck",
];
const APPROVE = new Command({ resume: { decisions: [{ type: "approve" }] } });
const FILES = { "/AGENTS.md": "Be brief.", "/skills/a/SKILL.md": "---\ndescription: Does a.\n---\n" };

/** Runs an agent to its end on a new thread, approving what it asks. Gives the nodes that ran. */
async function record(agent, name) {
  const input = { messages: "Go.", ...(name === "deep" && { files: FILES }) };
  const config = { ...thread(), streamMode: "updates" };
  const updates = await collect(agent.stream(input, config));
  if (updates.at(-1).__interrupt__) {
    updates.push(...(await collect(agent.stream(APPROVE, config))));
  }
  return updates.flatMap(Object.keys);
}

test("ejected code type-checks, draws the same, replays the original's thread and runs the same", async () => {
  const cwd = project({ "package.json": '{ "type": "module" }' });
  const env = { EJECT_WORKSPACE: join(cwd, "workspace") };
  vi.stubEnv("EJECT_WORKSPACE", env.EJECT_WORKSPACE);
  const names = Object.keys(parts);
  for (const name of names) {
    const { out, err } = await glassgraph(["eject", "--graph", `${AGENTS}:${name}`], { cwd, env });
    expect(err).toBe("");
    expect(out).not.toMatch(/create(Deep|React)?Agent|Middleware|buildLoop|\bwire\b|\bany\b[;,>]/);
    writeFileSync(join(cwd, `${name}.ts`), out);
  }
  const types = ["--typeRoots", join(ROOT, "node_modules/@types"), "--types", "node", "--module", "nodenext"];
  const args = ["--noEmit", ...STRICT, ...types, ...names.map((name) => `${name}.ts`)];
  expect((await execa(join(ROOT, "node_modules/.bin/tsc"), args, { cwd, reject: false })).stdout).toBe("");

  const ran = {};
  for (const name of names) {
    const { buildAgent } = await import(join(cwd, `${name}.ts`));
    const checkpointer = new MemorySaver();
    const original = originals[name]().with({ checkpointer });
    const ejected = buildAgent({ ...parts[name], checkpointer });
    expect(ejected.getGraph({ xray: true }).drawMermaid()).toBe(original.getGraph({ xray: true }).drawMermaid());
    ran[name] = await record(original, name);
    const replayed = await ejected.replay(thread());
    expect(replayed.divergence).toBeUndefined();
    expect(replayed).toEqual(await original.replay(thread()));
    const live = await record(ejected.with({ checkpointer: new MemorySaver() }), name);
    expect(live.toSorted()).toEqual(ran[name].toSorted());
  }
  const features = "skills memory todos files tools researcher reviewer approve collect offload summarize budget";
  expect(ran.deep).toEqual(expect.arrayContaining(features.split(" ")));

  // A thread that the original left paused goes on in the ejected agent.
  const paused = originals.deep().with({ checkpointer: new MemorySaver() });
  await paused.invoke({ messages: "Go." }, thread());
  const heir = (await import(join(cwd, "deep.ts"))).buildAgent({ ...parts.deep, checkpointer: paused.checkpointer });
  expect((await heir.invoke(APPROVE, thread())).structuredResponse).toEqual({ done: true });

  // The replay can tell: the same file with one word changed diverges.
  writeFileSync(join(cwd, "edited.ts"), readFileSync(join(cwd, "deep.ts"), "utf8").replace("You lead.", "You follow."));
  const checkpointer = new MemorySaver();
  await record(originals.deep().with({ checkpointer }), "deep");
  const edited = (await import(join(cwd, "edited.ts"))).buildAgent({ ...parts.deep, checkpointer });
  expect((await edited.replay(thread())).divergence.diff).toContain("+ You follow.");
}, 60_000);

test("no key is printed, wherever the agent holds one", async () => {
  const cwd = project({
    "agent.mjs": `import { ChatAnthropic, createAgent, createFilesystemMiddleware, createDeepAgent, StateBackend } from "glassgraph";
      const model = new ChatAnthropic({ apiKey: "made-up-1", baseURL: "http://127.0.0.1:9" });
      const plainModel = { key: "made-up-2", generate() {} };
      const backend = Object.assign(new StateBackend(), { token: "made-up-3" });
      const tools = [{ type: "mcp", headers: { authorization: "made-up-4" } }];
      const coder = createAgent({ model, workspace: "work", shell: { env: { NPM: "made-up-5" } } });
      export default createDeepAgent({ model, backend, tools, systemPrompt: "Use " + process.env.SHOP_TOKEN, subagents: [
        { name: "plain", description: "Plain.", model: plainModel },
        { name: "coder", description: "Codes.", runnable: coder },
      ] });`,
  });
  const { json } = await glassgraph(["eject", "--graph", "agent.mjs", "--json"], {
    cwd,
    env: { SHOP_TOKEN: "made-up-6" },
  });
  expect(JSON.stringify(json)).not.toContain("made-up");
  expect(json.parameters.map(({ name }) => name).sort()).toEqual(
    ["backend", "checkpointer", "coderEnv", "model", "plainModel", "store", "systemPrompt", "tools"].sort(),
  );
});

/** Ejects the default export of `source`, and gives both that module and the ejected one. */
async function ejectedFrom(source) {
  const cwd = project({ "package.json": '{ "type": "module" }', "agent.js": source });
  writeFileSync(join(cwd, "ejected.ts"), (await glassgraph(["eject", "--graph", "agent.js"], { cwd })).out);
  return { ...(await import(join(cwd, "agent.js"))), ...(await import(join(cwd, "ejected.ts"))) };
}

test("a team member that is a graph of the user's own still remembers", async () => {
  const { buildAgent, model, counterGraph } = await ejectedFrom(`
    import { createTeam, MessagesAnnotation, START, StateGraph } from "glassgraph";
    import { scriptedModel } from "glassgraph/testing";
    const ask = { tool_calls: [{ name: "delegate", args: { member: "counter", message: "Count" } }] };
    export const model = scriptedModel([ask, ask, "Done."]);
    const count = ({ messages }) => ({ messages: [{ role: "assistant", content: "Seen " + messages.length }] });
    export const counterGraph = new StateGraph(MessagesAnnotation).addNode("count", count).addEdge(START, "count").compile();
    const members = [{ name: "counter", role: "Counts.", agent: counterGraph }];
    export default createTeam({ name: "team", lead: { model, workspace: false }, members });`);
  const team = buildAgent({ model, counterGraph, checkpointer: new MemorySaver() });
  expect(texts(await team.invoke({ messages: "Go." }, thread()))).toEqual(["Seen 1", "Seen 3"]);
});

test("a node that is held to rules stays held to them", async () => {
  const { buildAgent, model } = await ejectedFrom(`
    import { createFileTools, createReactAgent, heldTo, MessagesAnnotation, START, StateGraph } from "glassgraph";
    import { scriptedModel } from "glassgraph/testing";
    export const model = scriptedModel([{ tool_calls: [{ name: "read_file", args: { file_path: "/key" } }] }, "Done."]);
    const reader = createReactAgent({ name: "reader", llm: model, tools: createFileTools() });
    const held = heldTo(reader, { permissions: [{ operations: ["read"], paths: ["/key"], mode: "deny" }] });
    export default new StateGraph(MessagesAnnotation).addNode("reader", held).addEdge(START, "reader").compile();`);
  const result = await buildAgent({ readerModel: model }).invoke({ messages: "Go." });
  expect(texts(result)).toEqual([expect.stringContaining("Permission denied")]);
});

test("a graph that is itself held to rules is refused, since they would be lost", async () => {
  const cwd = project({
    "agent.mjs": `import { createDeepAgent, heldTo } from "glassgraph";
      import { scriptedModel } from "glassgraph/testing";
      export default heldTo(createDeepAgent({ model: scriptedModel([]) }), {}, { ls: true });`,
  });
  const refusal = await glassgraph(["eject", "--graph", "agent.mjs"], { cwd });
  expect(refusal).toMatchObject({ code: 2, out: "", err: expect.stringContaining("heldTo would be lost") });
});

test("a guest's response format carries its name, so that it is not taken for the agent's own", async () => {
  const cwd = project({
    "agent.mjs": `import { agentTool, createBareAgent, createDeepAgent } from "glassgraph";
      import { scriptedModel } from "glassgraph/testing";
      const model = scriptedModel([]);
      const judge = agentTool("judge", createBareAgent({ model }), { description: "Judges", outputSchema: { type: "boolean" } });
      export default createDeepAgent({ model, tools: [judge], responseFormat: { type: "string" } });`,
  });
  const { out } = await glassgraph(["eject", "--graph", "agent.mjs"], { cwd });
  expect(out.match(/\w*[rR]esponseFormat\w*(?=: AnySchema)/g).sort()).toEqual([
    "judgeResponseFormat",
    "responseFormat",
  ]);
});
