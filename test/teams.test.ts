import { readdirSync } from "node:fs";
import { join } from "node:path";
import {
  agentTool,
  createAgent,
  createBareAgent,
  createDeepAgent,
  createFileTools,
  createReactAgent,
  createTeam,
  defineAgent,
  FilesystemBackend,
  MemorySaver,
  openFiles,
  SqliteSaver,
  teamMember,
  tool,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { tempHome } from "./shell-support";
import { calls, collect, tempDir, thread } from "./support";

let all = "";
beforeEach(() => {
  all = join(tempHome(), ".agent", "workspaces");
});

const sinceUser = (messages) => messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1);

/** A model that makes the calls `plan` gives for the user's text, and then answers with their results. */
const relay = (plan, more = {}) =>
  scriptedModel(({ messages }) => {
    const results = sinceUser(messages).filter(({ role }) => role === "tool");
    if (results.length === 0) return { ...calls(...plan(messages.at(-1).content)), ...more };
    return { content: results.map(({ content }) => content).join(" | "), ...more };
  });

const asking = (...members) => relay((message) => members.map((member) => ["delegate", { member, message }]));
const bare = (model, options = {}) => createBareAgent({ model, ...options });
const member = (name, agent) => teamMember({ name, role: `does ${name}`, agent });
/** Answers with all that it has been told. */
const recalling = () =>
  scriptedModel(({ messages }) => messages.flatMap(({ role, content }) => (role === "user" ? content : [])).join("+"));

describe("a team", () => {
  test("runs members in parallel, and gives their results in call order", async () => {
    let arrive = () => {};
    const other = new Promise((resolve) => (arrive = resolve));
    const members = [
      member("z", bare(scriptedModel(() => other.then(() => "from z")))),
      member("a", bare(scriptedModel(() => arrive() ?? "from a"))),
    ];
    const team = createTeam({ name: "t", lead: bare(asking("z", "a")), members });
    expect((await team.prompt("go")).result).toBe("from z | from a");
  });

  test("tells the lead of its members, and each member of its role", async () => {
    const reciting = { model: scriptedModel(({ system }) => system), systemPrompt: "Own prompt.", workspace: false };
    const members = [teamMember({ name: "db", role: "storage", focus: "indexes", agent: reciting })];
    const told = async (lead) => (await createTeam({ name: "core", lead, members }).prompt("go")).result;
    expect(await told(reciting)).toContain("- db: storage (focus: indexes)");
    expect(await told(bare(asking("db")))).toMatch(/^Own prompt\..*You are db in the team "core": storage/s);
  });

  test("keeps each member's conversation, across calls of one reply, prompts and processes", async () => {
    const file = join(tempDir(), "team.db");
    const open = (threadId) => {
      const checkpointer = SqliteSaver.fromConnString(file);
      onTestFinished(() => checkpointer.close());
      const members = [member("a", bare(recalling())), member("b", createReactAgent({ llm: recalling() }))];
      return createTeam({ name: "t", lead: bare(asking("a", "a", "b")), members, checkpointer, threadId });
    };
    expect((await open("x").prompt("1")).result).toBe("1 | 1+1 | 1");
    expect((await open("x").prompt("2")).result).toBe("1+1+2 | 1+1+2+2 | 1+2");
    expect((await open("y").prompt("3")).result).toBe("3 | 3+3 | 3");
  });

  test("reminds a member of its own earlier exchanges in a run that keeps no thread", async () => {
    const members = [member("a", bare(recalling())), member("b", bare(scriptedModel(() => "from b")))];
    const team = createTeam({ name: "t", lead: bare(asking("a", "b")), members });
    const first = await team.invoke({ messages: "one" });
    const { messages } = await team.invoke({ messages: [...first.messages, "two"] });
    expect(messages.at(-1).content).toBe("[Earlier, the lead wrote: one]\n[You replied: one]\n\ntwo | from b");
  });

  test("gives each member a workspace of its own", async () => {
    const model = relay(() => [["write_file", { file_path: "mine.txt", content: "" }]]);
    const unnamed = createAgent({ model });
    const members = [
      member("a", unnamed),
      member("b", unnamed),
      member("c", createAgent({ model, name: "named" })),
      member("d", defineAgent({ model, name: "defined" })),
    ];
    const team = createTeam({ name: "t", lead: { model: asking("a", "b", "c", "d") }, members, threadId: "s" });
    await team.prompt("go");
    expect(team.workspace).toBe(join(all, "agent-s"));
    expect(
      readdirSync(all, { recursive: true })
        .filter((path) => path.endsWith(".txt"))
        .sort(),
    ).toEqual(["agent-s+a", "agent-s+b", "defined/s+d", "named"].map((folder) => `${folder}/mine.txt`));
  });

  test("nests, draws, counts everyone's tokens, and replays", async () => {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const lead = (name) => bare(relay((message) => [["delegate", { member: name, message }]], { usage }));
    const leaf = scriptedModel(({ messages }) => ({ content: `${messages.length} seen`, usage }));
    const inner = createTeam({ name: "inner", lead: lead("leaf"), members: [member("leaf", bare(leaf))] });
    const members = [member("platform", inner)];
    const team = createTeam({
      name: "outer",
      lead: lead("platform"),
      members,
      checkpointer: new MemorySaver(),
      threadId: "t",
    });
    await team.prompt("one");
    expect(await team.prompt("two")).toMatchObject({ result: "3 seen", num_turns: 2, usage: { input_tokens: 5 } });
    expect(team.getGraph().drawMermaid()).toContain("platform");
    expect(team.getGraph({ xray: true }).drawMermaid()).toContain("leaf");
    expect((await team.replay(thread())).divergence).toBeUndefined();
    expect(leaf.calls).toBe(2);
  });

  test("pauses for its members' approvals and the lead's, and one list answers them all", async () => {
    const shipped = [];
    const ship = tool(({ what }) => shipped.push(what) && what, {
      name: "ship",
      schema: z.object({ what: z.string() }),
    });
    const shipping = (what, options) =>
      bare(
        relay(() => [["ship", { what }]]),
        { tools: [ship], ...options },
      );
    const members = [member("a", shipping("a", { interruptOn: { ship: true } })), member("b", shipping("b"))];
    const lead = bare(asking("a", "b"), { tools: [ship], interruptOn: { ship: true } });
    const team = createTeam({ name: "t", lead, members });
    expect((await team.prompt("go")).approvals.map(({ agent }) => agent)).toEqual(["a", "b"]);
    expect((await team.prompt({ decisions: [{ type: "approve" }] })).result).toContain("2, not 1");
    const { result } = await team.prompt({ decisions: [{ type: "reject" }, { type: "approve" }] });
    expect(result).toMatch(/rejected.* \| b$/);
    expect(shipped).toEqual(["b"]);
  });

  test("turns a member's failure or a wrong name into a result for the lead", async () => {
    const members = [
      member("down", bare(scriptedModel(() => Promise.reject(new Error("no quota"))))),
      member("files", bare(recalling())),
    ];
    const team = createTeam({
      name: "t",
      lead: createDeepAgent({ model: asking("down", "files", "nobody") }),
      members,
    });
    expect((await team.prompt("go")).result).toMatch(/no quota \| go \| Error: Invalid arguments.*member/);
  });

  test("goes on after an abort inside a member, which remembers how far it got", async () => {
    const stop = new AbortController();
    const stuck = tool(() => new Promise(() => stop.abort()), { name: "stuck" });
    const model = scriptedModel(({ messages }) =>
      messages.length === 1 ? calls(["stuck"]) : messages.map(({ role }) => role).join(" "),
    );
    const team = createTeam({
      name: "t",
      lead: bare(asking("a")),
      members: [member("a", bare(model, { tools: [stuck] }))],
    });
    expect((await team.prompt("go", { signal: stop.signal })).subtype).toBe("error_abort");
    expect((await team.prompt("again")).result).toBe("user assistant tool user");
  });

  test("shows its members' events only on request", async () => {
    const team = createTeam({ name: "t", lead: bare(asking("a")), members: [member("a", bare(recalling()))] });
    const speakers = async (options) =>
      (await collect(team.query("go", options))).flatMap((event) =>
        event.type === "assistant" ? event.namespace.join() : [],
      );
    expect(await speakers({})).toEqual(["", ""]);
    expect(await speakers({ subgraphs: true })).toEqual(["", "a", ""]);
  });

  test("refuses a wrong description by name", () => {
    const agent = bare(recalling());
    const team = (options) => () => createTeam({ name: "t", lead: agent, members: [member("a", agent)], ...options });
    expect(team({ members: [] })).toThrow("needs a list of members");
    expect(team({ members: [member("a", agent), member("a", agent)] })).toThrow('Two members are named "a"');
    expect(team({ members: [member("a", undefined)] })).toThrow('The member "a" must be an agent');
    expect(team({ lead: team({})() })).toThrow("make it a member");
    expect(() => member("a/b", agent)).toThrow("cannot name a member");
    expect(() => teamMember({ name: "a", agent })).toThrow("needs a role");
  });
});

describe("agentTool", () => {
  const calling = (helper, args) =>
    bare(
      relay(() => [[helper.name, args]]),
      { tools: [helper] },
    );

  test("starts a new conversation for each call, and leaves the agent's own alone", async () => {
    const agent = bare(recalling());
    const caller = calling(agentTool("ask", agent, { description: "Asks" }), { prompt: "hi" });
    expect([(await caller.prompt("1")).result, (await caller.prompt("2")).result]).toEqual(["hi", "hi"]);
    expect(await agent.messages()).toEqual([]);
  });

  test("checks what goes in, and has the agent correct what comes out", async () => {
    const model = scriptedModel(({ messages, tools }) => {
      const { code } = JSON.parse(messages[0].content);
      return calls([tools[0].name, { lines: messages.length === 1 ? "many" : code.split("\n").length }]);
    });
    const count = agentTool("count", defineAgent({ model, workspace: false }), {
      description: "Counts lines",
      inputSchema: z.object({ code: z.string() }),
      outputSchema: z.object({ lines: z.number() }),
    });
    expect((await calling(count, { code: 1 }).prompt("go")).result).toContain("Invalid arguments for count: code");
    expect(model.calls).toBe(0);
    expect((await calling(count, { code: "a\nb" }).prompt("go")).result).toBe('{"lines":2}');
  });

  test("never passes prose off as a typed answer", async () => {
    const outputSchema = z.object({ lines: z.number() });
    const count = agentTool("count", bare(scriptedModel(() => "about two")), { description: "Counts", outputSchema });
    const caller = calling(count, { prompt: "a" });
    await caller.prompt("go");
    expect((await caller.messages())[2].status).toBe("error");
  });

  test("pauses its caller, and goes on where it stopped, in a workspace of its own", async () => {
    const model = relay(() => [["write_file", { file_path: "a.txt", content: "" }]]);
    const writer = agentTool("writer", { model, interruptOn: { write_file: true } }, { description: "Writes" });
    const caller = createAgent({ model: relay(() => [["writer", { prompt: "go" }]]), tools: [writer], threadId: "s" });
    expect((await caller.prompt("go")).approvals).toMatchObject([{ agent: "writer" }]);
    expect((await caller.prompt({ decisions: [{ type: "approve" }] })).result).toContain(
      join(all, "agent-s+writer/a.txt"),
    );
    expect(model.calls).toBe(2);
  });
});

describe("inside an agentTool", () => {
  const help = (agent) => [agentTool("help", agent, { description: "Helps" })];
  const model = (more) => relay(() => [["help", { prompt: "go" }]], more);

  test.each(["deep", "react"])("the caller's denials hold (%s)", async (kind) => {
    const backend = new FilesystemBackend({ rootDir: tempDir() });
    for (const name of ["secret", "open"]) await openFiles(backend).write(`/${name}.txt`, `${name} text`);
    const llm = relay(() => ["/secret.txt", "/open.txt"].map((file_path) => ["read_file", { file_path }]));
    const inner =
      kind === "deep"
        ? createDeepAgent({ model: llm, backend })
        : createReactAgent({ llm, tools: createFileTools({ backend }) });
    const permissions = [{ operations: ["read"], paths: ["/secret.txt"], mode: "deny" }];
    const { messages } = await createDeepAgent({ model: model(), tools: help(inner), permissions }).invoke({
      messages: "go",
    });
    expect(messages.at(-1).content).toMatch(/^Error: Permission denied.* \| 1\topen text/);
  });

  test("the caller's token budget is spent, and pauses the run", async () => {
    const usage = { input_tokens: 90, output_tokens: 10 };
    const busy = scriptedModel(({ messages }) => ({
      ...(messages.length < 9 ? calls(["ping"]) : { content: "done" }),
      usage,
    }));
    const inner = bare(busy, { tools: [tool(() => "pong", { name: "ping" })] });
    const caller = bare(model({ usage }), { tools: help(inner), tokenBudget: 400 });
    const { interrupts } = await caller.prompt("go");
    expect([interrupts[0].value, busy.calls]).toEqual([{ reason: "token_budget", tokenBudget: 400, spent: 400 }, 3]);
    expect([(await caller.prompt(null)).result, busy.calls]).toEqual(["done", 5]);
  });
});

describe("a caller's approvals", () => {
  const kinds = {
    prebuilt: (model, tools) => bare(model, { tools }),
    "prebuilt with the same rule": (model, tools) => bare(model, { tools, interruptOn: { wipe: true } }),
    react: (llm, tools) => createReactAgent({ llm, tools }),
  };
  const interruptOn = { wipe: true };
  const helping = (agent, more = {}) =>
    bare(
      relay(() => [["help", { prompt: "go" }]]),
      { tools: [agentTool("help", agent, { description: "Helps" })], ...more },
    );
  const callers = {
    "an agentTool": (agent, more) => helping(agent, { interruptOn, ...more }),
    "an agentTool's agentTool": (agent, more) => helping(helping(agent), { interruptOn, ...more }),
    "a member": (agent, more) => {
      const lead = bare(asking("m"), { interruptOn, tools: [tool(() => "", { name: "wipe" })] });
      return createTeam({ name: "t", lead, members: [member("m", agent)], ...more });
    },
  };
  const cases = Object.keys(callers).flatMap((caller) => Object.keys(kinds).map((kind) => [caller, kind]));

  test.each(cases)("reach inside %s (%s), ask once, and replay", async (caller, kind) => {
    let wiped = 0;
    const inner = kinds[kind](
      relay(() => [["wipe", {}]]),
      [tool(() => `wiped ${++wiped}`, { name: "wipe" })],
    );
    const agent = callers[caller](inner, { checkpointer: new MemorySaver(), threadId: "t" });
    expect((await agent.prompt("go")).approvals).toMatchObject([{ name: "wipe" }]);
    expect(wiped).toBe(0);
    expect(await agent.prompt({ decisions: [{ type: "approve" }] })).toMatchObject({ result: "wiped 1" });
    expect((await agent.replay(thread("t"))).divergence).toBeUndefined();
    expect(wiped).toBe(1);
  });

  test("do not stay with an agentTool that another agent is given too", async () => {
    const inner = bare(
      relay(() => [["wipe", {}]]),
      { tools: [tool(() => "wiped", { name: "wipe" })] },
    );
    const tools = [agentTool("help", inner, { description: "Helps" })];
    const model = relay(() => [["help", { prompt: "go" }]]);
    expect((await bare(model, { tools, interruptOn }).prompt("go")).subtype).toBe("interrupted");
    expect((await bare(model, { tools }).prompt("go")).result).toBe("wiped");
  });
});

test("a member that counts no tokens itself is charged for each task once", async () => {
  const usage = { input_tokens: 3, output_tokens: 1 };
  const agent = createReactAgent({ llm: scriptedModel(() => ({ content: "Done.", usage })) });
  const team = createTeam({ name: "t", lead: bare(asking("m")), members: [member("m", agent)] });
  expect([(await team.prompt("go")).usage, (await team.prompt("go")).usage]).toEqual([usage, usage]);
});
