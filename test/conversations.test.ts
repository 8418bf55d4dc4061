import { existsSync } from "node:fs";
import { join } from "node:path";
import {
  Command,
  createAgent,
  createBareAgent,
  createSkillsMiddleware,
  defineAgent,
  FilesystemBackend,
  interrupt,
  MemorySaver,
  openFiles,
  SqliteSaver,
  todoListMiddleware,
  tool,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { runProgram } from "./program.js";
import { tempHome } from "./shell-support";
import { calls, collect, gate, tempDir, thread } from "./support";

let home = "";
beforeEach(() => {
  home = tempHome();
});

const ping = tool(() => "pong", { name: "ping" });
const echoModel = () => scriptedModel(({ messages }) => `re: ${messages.at(-1).content}`);
const said = async (agent) => (await agent.messages()).map(({ content }) => content);
const never = () => new Promise(() => {});
const usage = (input_tokens, output_tokens) => ({ input_tokens, output_tokens });

describe("a prompt", () => {
  test("gives the answer with its own turns and tokens, and is remembered", async () => {
    const model = scriptedModel([
      { ...calls(["ping"]), usage: usage(10, 1) },
      { content: "first", usage: usage(20, 2) },
      { content: "second", usage: usage(40, 4) },
    ]);
    const agent = createBareAgent({ model, tools: [ping], threadId: "chat" });
    expect(await agent.prompt("one")).toEqual({
      ...{ type: "result", subtype: "success", result: "first", is_error: false },
      ...{ usage: usage(30, 3), num_turns: 2, thread_id: "chat" },
    });
    expect(await agent.prompt("two")).toMatchObject({ result: "second", usage: usage(40, 4), num_turns: 1 });
    expect(await said(agent)).toEqual(["one", "", "pong", "first", "two", "second"]);
  });

  test.for([
    [8, 8],
    [undefined, 50],
    [600, 600],
  ])("with maxTurns %s makes exactly %i requests, and the next prompt starts afresh", async ([maxTurns, requests]) => {
    const model = scriptedModel(({ messages }) => (messages.at(-1).content === "stop" ? "ok" : calls(["ping"])));
    const agent = createAgent({ model, tools: [ping], maxTurns });
    expect(await agent.prompt("go")).toMatchObject({ subtype: "error_max_turns", is_error: true, num_turns: requests });
    expect(model.calls).toBe(requests);
    expect((await agent.prompt("stop")).result).toBe("ok");
  });

  test("reports a failure as a result, and null goes on from there", async () => {
    const model = scriptedModel(() => (model.calls === 1 ? Promise.reject(new Error("overloaded")) : "fine"));
    const agent = createBareAgent({ model });
    expect(await agent.prompt("hi")).toMatchObject({ subtype: "error", result: "overloaded", is_error: true });
    expect((await agent.prompt(null)).result).toBe("fine");
  });

  test("gives a structured answer, a direct result, and says when a reply was cut", async () => {
    const answer = ({ tools }) => calls([tools[0].name, { n: 3 }]);
    const typed = createBareAgent({ model: scriptedModel(answer), responseFormat: z.object({ n: z.number() }) });
    expect(await typed.prompt("n?")).toMatchObject({ result: '{"n":3}', structuredResult: { n: 3 } });
    const direct = tool(() => "as is", { name: "direct", returnDirect: true });
    expect((await createBareAgent({ model: scriptedModel(answer), tools: [direct] }).prompt("go")).result).toBe(
      "as is",
    );
    const cut = createBareAgent({ model: scriptedModel([{ content: "half", incomplete: "length" }]) });
    expect(await cut.prompt("go")).toMatchObject({ result: "half", incomplete: "length" });
  });

  test("names a skill that did not load", async () => {
    const rootDir = tempDir();
    await openFiles(new FilesystemBackend({ rootDir })).write("/skills/broken/SKILL.md", "no front matter");
    const skills = createSkillsMiddleware({ backend: new FilesystemBackend({ rootDir }), sources: ["/skills"] });
    const { skillErrors } = await createAgent({ model: echoModel(), middleware: [skills] }).prompt("hi");
    expect(skillErrors).toMatchObject([{ path: "/skills/broken/SKILL.md" }]);
  });

  test("that overlaps others waits its turn, and nothing is lost", async () => {
    const agent = createBareAgent({ model: echoModel() });
    const prompts = Array.from({ length: 20 }, (_, index) => `p${index}`);
    const results = await Promise.all(prompts.map((text) => agent.prompt(text)));
    expect(results.map(({ result }) => result)).toEqual(prompts.map((text) => `re: ${text}`));
    expect(await said(agent)).toEqual(prompts.flatMap((text) => [text, `re: ${text}`]));
  });

  test("waits for another holder of its thread, and sees what that one added", async () => {
    const file = join(tempDir(), "chat.db");
    const agents = ["a", "b", "c"].map(() => {
      const checkpointer = SqliteSaver.fromConnString(file);
      onTestFinished(() => checkpointer.close());
      return createBareAgent({
        model: scriptedModel(({ messages }) => `${messages.length}`),
        checkpointer,
        threadId: "t",
      });
    });
    const results = await Promise.all(agents.map((agent) => agent.prompt("hi")));
    expect(results.map(({ result }) => result).sort()).toEqual(["1", "3", "5"]);
  });

  test("goes on past a full context, and counts no summary as a turn", async () => {
    const model = scriptedModel(({ messages }) => `${messages.length} ${"word ".repeat(400)}`, { contextWindow: 8000 });
    const agent = createAgent({ model });
    let last = {};
    for (let count = 0; count < 30; count++) {
      last = await agent.prompt("more");
      expect(last).toMatchObject({ subtype: "success", num_turns: 1 });
    }
    expect(Number.parseInt(last.result, 10)).toBeLessThan(30);
    expect(await agent.messages()).toHaveLength(60);
  });

  test("from another agent's tool is still its own conversation", async () => {
    const inner = createBareAgent({ model: echoModel(), threadId: "main" });
    const ask = tool(async () => (await inner.prompt("inner")).result, { name: "ask" });
    await createBareAgent({ model: scriptedModel([calls(["ask"]), "ok"]), tools: [ask], threadId: "main" }).prompt(
      "go",
    );
    expect(await said(inner)).toEqual(["inner", "re: inner"]);
  });

  test("refuses wrong arguments by name", async () => {
    const model = echoModel();
    await expect(createBareAgent({ model }).prompt(" \n")).rejects.toThrow("not blank");
    await expect(createBareAgent({ model }).prompt("a", { singal: 1 })).rejects.toThrow('Did you mean "signal"?');
    await expect(createBareAgent({ model }).prompt("a", { signal: new AbortController() })).rejects.toThrow(
      "AbortSignal",
    );
    expect(() => createAgent({ model, system_prompt: "" })).toThrow('Did you mean "systemPrompt"?');
    expect(() => createAgent({ model, maxTokens: 5 })).toThrow("maxTokens goes with a model's name");
    expect(() => createAgent({ model, maxTurns: 0 })).toThrow("maxTurns");
    expect(() => defineAgent({ model, interruptOn: { exeucte: true } })).toThrow('Did you mean "execute"?');
  });
});

describe("query", () => {
  const script = () => scriptedModel([{ content: "Let me see.", ...calls(["ping"]) }, "All well"]);

  test("yields the events in order", async () => {
    const events = await collect(createBareAgent({ model: script(), tools: [ping] }).query("go"));
    expect(events.map(({ type }) => type).join(" ")).toBe(
      "system stream_event stream_event stream_event assistant user stream_event stream_event assistant result",
    );
    expect(events[0]).toMatchObject({ subtype: "init", model: "scripted", tools: ["ping"] });
    expect(events[1].event).toEqual({ type: "text", text: "Let " });
    expect(events[5].message).toMatchObject({ role: "tool", content: "pong" });
  });

  test("yields no stream_event with stream: false", async () => {
    const events = await collect(createBareAgent({ model: script(), tools: [ping] }).query("go", { stream: false }));
    expect(events.map(({ type }) => type)).toEqual(["system", "assistant", "user", "assistant", "result"]);
  });

  test.for(["system", "stream_event", "assistant", "user"])(
    "can be left at %s, and the next prompt works",
    async (at) => {
      const model = scriptedModel(({ messages }) =>
        messages.at(-1).content === "again" ? "ok" : { content: "Let me see.", ...calls(["ping"]) },
      );
      const agent = createBareAgent({ model, tools: [ping] });
      for await (const { type } of agent.query("go")) if (type === at) break;
      expect((await agent.prompt("again")).result).toBe("ok");
      const messages = await agent.messages();
      const asked = messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
      expect(messages.flatMap(({ tool_call_id = [] }) => tool_call_id)).toEqual(asked);
    },
  );
});

describe("an abort", () => {
  test("during a request keeps the text shown, in the result and for the model", async () => {
    const stop = new AbortController();
    const model = scriptedModel(async ({ messages }, { onDelta }) => {
      if (messages.length > 1) return `I had said: ${messages[1].content}`;
      for (const delta of [{ content: "void" }, { restart: true }, { content: "Once " }, { content: "upon" }]) {
        await onDelta(delta);
      }
      stop.abort();
      return never();
    });
    const agent = createBareAgent({ model });
    const result = await agent.prompt("a story", { signal: stop.signal });
    expect(result).toMatchObject({ subtype: "error_abort", is_error: true, result: "Once upon" });
    expect((await agent.prompt("well?")).result).toBe("I had said: Once upon");
  });

  test("does not wait for a tool that ignores it, and the model learns that the outcome is unknown", async () => {
    const stop = new AbortController();
    const stuck = tool(() => new Promise(() => setImmediate(() => stop.abort())), { name: "stuck" });
    const model = scriptedModel([{ content: "Trying.", ...calls(["stuck"]) }, "ok"]);
    const agent = createAgent({ model, tools: [stuck] });
    expect(await agent.prompt("go", { signal: stop.signal })).toMatchObject({
      subtype: "error_abort",
      result: "Trying.",
    });
    expect((await agent.prompt("next")).result).toBe("ok");
    expect(await said(agent)).toEqual(["go", "Trying.", expect.stringContaining("outcome is unknown"), "next", "ok"]);
  });

  test("of a waiting prompt ends it at once, and leaves the others in order", async () => {
    const { open, opened } = gate();
    const agent = createBareAgent({ model: scriptedModel(() => opened.then(() => "ok")) });
    const stop = new AbortController();
    const [first, second, third] = [agent.prompt("a"), agent.prompt("b", { signal: stop.signal }), agent.prompt("c")];
    stop.abort();
    expect((await second).subtype).toBe("error_abort");
    open();
    await Promise.all([first, third]);
    expect(await said(agent)).toEqual(["a", "ok", "c", "ok"]);
  });
});

describe("a pause", () => {
  function gated() {
    const paid = [];
    const pay = tool(({ to }) => paid.push(to), { name: "pay", schema: z.object({ to: z.string() }) });
    const model = scriptedModel([calls(["pay", { to: "a" }]), calls(["pay", { to: "b" }]), "done"]);
    return { paid, agent: createBareAgent({ model, tools: [pay], interruptOn: { pay: true } }) };
  }
  const approve = { decisions: [{ type: "approve" }] };

  test("lists its approvals, and stays answerable after a wrong answer", async () => {
    const { paid, agent } = gated();
    const paused = await agent.prompt("pay");
    expect(paused).toMatchObject({ subtype: "interrupted", is_error: false, approvals: [{ args: { to: "a" } }] });
    expect((await agent.prompt({ decisions: [{ type: "sure" }] })).error.code).toBe("INVALID_RESUME");
    expect(await agent.approvals()).toEqual(paused.approvals);
    const editedAction = { name: "pay", args: { to: "c" } };
    expect((await agent.prompt({ decisions: [{ type: "edit", editedAction }] })).num_turns).toBe(1);
    expect((await agent.prompt({ decisions: [{ type: "reject" }] })).result).toBe("done");
    expect(paid).toEqual(["c"]);
    expect((await agent.prompt(approve)).result).toContain("Nothing in this conversation is waiting");
  });

  test("answered twice at once approves only the call that was shown", async () => {
    const { paid, agent } = gated();
    await agent.prompt("pay");
    const results = await Promise.all([agent.prompt(approve), agent.prompt(approve)]);
    expect(results.map(({ subtype }) => subtype)).toEqual(["interrupted", "error"]);
    expect(paid).toEqual(["a"]);
  });

  test("with a tool's own question takes a Command", async () => {
    const ask = tool(() => interrupt("which?"), { name: "ask", returnDirect: true });
    const agent = createBareAgent({ model: scriptedModel([calls(["ask"])]), tools: [ask] });
    expect(await agent.prompt("go")).toMatchObject({ interrupts: [{ value: "which?" }], approvals: [] });
    expect((await agent.prompt(new Command({ resume: "blue" }))).result).toBe("blue");
  });

  test("sent twice at once does not answer the next question, also if its keys look like ids", async () => {
    const ask = tool(() => [interrupt("first?"), interrupt("second?")], { name: "ask", returnDirect: true });
    const agent = createBareAgent({ model: scriptedModel([calls(["ask"])]), tools: [ask] });
    await agent.prompt("go");
    const answer = new Command({ resume: { ask_again: true } });
    const results = await Promise.all([agent.prompt(answer), agent.prompt(answer)]);
    expect(results.map(({ subtype }) => subtype)).toEqual(["interrupted", "error"]);
    expect((await agent.prompt(new Command({ resume: "no" }))).result).toBe('[{"ask_again":true},"no"]');
  });

  test("is answered in a new process, which has the history and the workspace", async () => {
    const file = join(tempDir(), "chat.db");
    const program = `import { createAgent, SqliteSaver } from "glassgraph";
      import { scriptedModel } from "glassgraph/testing";
      const write = { name: "write_file", args: { file_path: "a.txt", content: "a" } };
      await createAgent({
        model: scriptedModel([{ tool_calls: [write] }]), interruptOn: { write_file: true },
        checkpointer: SqliteSaver.fromConnString(process.argv[1]), threadId: "chat",
      }).prompt("write a");`;
    await runProgram(program, [file]);
    const checkpointer = SqliteSaver.fromConnString(file);
    onTestFinished(() => checkpointer.close());
    const model = scriptedModel(({ messages }) => `did: ${messages[0].content}`);
    const agent = createAgent({ model, interruptOn: { write_file: true }, checkpointer, threadId: "chat" });
    expect(await agent.approvals()).toMatchObject([{ name: "write_file" }]);
    expect((await agent.prompt(approve)).result).toBe("did: write a");
    expect(existsSync(join(home, ".agent/workspaces/agent-chat/a.txt"))).toBe(true);
  });
});

describe("a message to a running agent", () => {
  test("reaches the model at its next turn, after the tool's result", async () => {
    const slow = tool(() => agent.send("use metric").then(() => "measured"), { name: "slow" });
    const agent = createAgent({ model: scriptedModel([calls(["slow"]), "ok"]), tools: [slow] });
    await agent.prompt("go");
    expect(await said(agent)).toEqual(["go", "", "measured", "use metric", "ok"]);
  });

  test("that arrives during the last reply gets an answer, and the run replays", async () => {
    const model = scriptedModel(async () =>
      model.calls === 1 ? agent.send("one more").then(() => "done") : "also done",
    );
    const agent = createBareAgent({ model, checkpointer: new MemorySaver(), threadId: "t" });
    expect(await agent.prompt("go")).toMatchObject({ result: "also done", num_turns: 2 });
    const { values, divergence } = await agent.replay(thread());
    expect(divergence).toBeUndefined();
    expect(values.messages.map(({ content }) => content)).toEqual(["go", "done", "one more", "also done"]);
  });

  test("arrives once if it has an id, and as JSON if it is no message", async () => {
    const notice = { id: "n1", content: "notice" };
    const model = scriptedModel(() => agent.history.post(agent.threadId, notice).then(() => "ok"));
    const agent = createBareAgent({ model });
    for (const item of [notice, notice, { count: 1n }]) await agent.history.post(agent.threadId, item);
    await agent.prompt("go");
    expect(await said(agent)).toEqual(["go", "notice", '{"count":"1"}', "ok"]);
  });
});

describe("the factories", () => {
  const offered = async (make) => {
    const requests = [];
    await make(scriptedModel((request) => String(requests.push(request)))).prompt("hi");
    return { system: requests[0].system, tools: requests[0].tools.map(({ name }) => name) };
  };

  test.for([
    ["createBareAgent", (model) => createBareAgent({ model, name: "a" })],
    ["workspace: false", (model) => createAgent({ model, name: "a", workspace: false })],
    ["a definition's workspace: false", (model) => defineAgent({ model, workspace: false }).spawn()],
  ])("%s gives no prompt, tool or folder", async ([, make]) => {
    expect(await offered(make)).toEqual({ system: "", tools: [] });
    expect(existsSync(join(home, ".agent"))).toBe(false);
  });

  test("middleware gives those fragments, and a workspace only on request", async () => {
    const middleware = [todoListMiddleware({ systemPrompt: "Plan." })];
    expect(await offered((model) => createAgent({ model, middleware }))).toEqual({
      system: "Plan.",
      tools: ["write_todos"],
    });
    const { tools } = await offered((model) => createAgent({ model, middleware, workspace: true }));
    expect(tools).toEqual(expect.arrayContaining(["write_todos", "execute"]));
  });

  test("an agent is a graph too, whose invoke needs no thread and leaves the conversation alone", async () => {
    const agent = createAgent({ model: echoModel() });
    expect((await agent.invoke({ messages: "hi" })).messages.at(-1).content).toBe("re: hi");
    expect(await agent.messages()).toEqual([]);
    expect(agent.getGraph().drawMermaid()).toContain("workspace");
  });

  test("spawned conversations know nothing of each other", async () => {
    const definition = defineAgent({ model: echoModel(), checkpointer: new MemorySaver() });
    const [a, b] = [definition.spawn(), definition.spawn()];
    await Promise.all([a.prompt("a"), b.prompt("b")]);
    expect(await said(b)).toEqual(["b", "re: b"]);
    expect(await said(definition.spawn({ threadId: a.threadId }))).toEqual(["a", "re: a"]);
  });
});

describe("a structured answer", () => {
  const answering = (value) => ({ tool_calls: [{ name: "final_answer", args: { value } }] });

  test.each([
    [z.string().nullable(), null, "null"],
    [z.array(z.number()), [1], "[1]"],
    [z.string().transform(BigInt), "7", '"7"'],
  ])("is the result and the last message, as JSON: %#", async (responseFormat, value, json) => {
    const agent = createBareAgent({ model: scriptedModel([answering(value)]), responseFormat });
    const { result, structuredResult } = await agent.prompt("Go");
    expect([result, (await agent.messages()).at(-1).content]).toEqual([json, json]);
    expect(structuredResult).toEqual(responseFormat.parse(value));
  });

  test("is given anew if a message arrives while it is written", async () => {
    const model = scriptedModel(async ({ messages }) => {
      if (messages.length === 1) await agent.send("Make it two.");
      return answering(messages.length === 1 ? 1 : 2);
    });
    const agent = createBareAgent({ model, responseFormat: z.number() });
    expect((await agent.prompt("Go")).structuredResult).toBe(2);
  });
});

test("an agent with a workspace is shown a preview of a large result, and can read the rest", async () => {
  const dump = tool(() => `${"filler\n".repeat(15_000)}the needle\n${"filler\n".repeat(15_000)}`, { name: "dump" });
  const model = scriptedModel(({ messages }) => {
    const { content } = messages.at(-1);
    if (messages.length === 1) return calls(["dump"]);
    if (messages.length > 3) return `${messages[2].content.length < 5000} ${content}`;
    return calls(["read_file", { file_path: /\/large_tool_results\/\S+/.exec(content)[0], offset: 15_000, limit: 1 }]);
  });
  expect((await createAgent({ model, tools: [dump] }).prompt("go")).result).toMatch(/^true 15001\tthe needle/);
});

describe("a query that is no longer read", () => {
  const pinging = (tools = [ping]) =>
    createBareAgent({
      tools,
      model: scriptedModel(({ messages }) => (messages.length === 1 ? calls(["ping"]) : `${messages.length} so far`)),
    });

  test.each([1, 2, 3, 4])("after %i events holds up no later prompt, and loses no event", async (count) => {
    const agent = pinging();
    const events = agent.query("go", { stream: false });
    const seen = [];
    while (seen.length < count) seen.push((await events.next()).value);
    expect((await agent.prompt("again")).result).toBe("5 so far");
    seen.push(...(await collect(events)));
    expect(seen.map(({ type }) => type)).toEqual(["system", "assistant", "user", "assistant", "result"]);
    expect(seen.at(-1).result).toBe("3 so far");
  });

  test("can still be left, which stops its tool", async () => {
    const { open, opened } = gate();
    const stuck = (_, { signal }) => new Promise((_, reject) => open(signal.addEventListener("abort", reject)));
    const agent = pinging([tool(stuck, { name: "ping" })]);
    const events = agent.query("go");
    await events.next();
    const later = collect(agent.query("again"));
    await opened;
    await events.return();
    expect((await later).at(-1).result).toBe("4 so far");
  });
});
