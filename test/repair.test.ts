import { join } from "node:path";
import { Command, createDeepAgent, interrupt, MemorySaver, SqliteSaver, tool } from "glassgraph";
import { expect, test, vi } from "vitest";
import { cast, contents, edit, task, texts, write } from "./delegation.js";
import { runProgram } from "./program.js";
import { gate, tempDir, thread } from "./support.js";

const roles = ({ messages }) => messages.map(({ role }) => role).join(" ");

test("after an abort and a new message, each call has its result or the truth", async () => {
  const stop = new AbortController();
  const tools = [tool(() => "paid", { name: "quick" }), tool(() => new Promise(() => {}), { name: "slow" })];
  const model = cast({
    go: [[["slow"], ["quick"], task("write"), write("/own", "1")]],
    write: [[write("/child", "2")], "written"],
  });
  const agent = createDeepAgent({ model, tools, checkpointer: new MemorySaver() });
  const run = async () => {
    for await (const chunk of agent.stream({ messages: "go" }, { ...thread(), signal: stop.signal })) {
      if (chunk["general-purpose"]) stop.abort();
    }
  };
  await expect(run()).rejects.toThrow();

  const result = await agent.invoke({ messages: "and now?" }, thread());
  const seen = model.requests.at(-1);
  expect(roles(seen)).toBe("user assistant tool tool tool tool user");
  expect(texts(seen)).toEqual([
    expect.stringContaining("outcome is unknown"),
    "paid",
    "written",
    expect.stringContaining("/own"),
  ]);
  expect(contents(result)).toEqual({ "/own": "1", "/child": "2" });
  expect((await agent.replay(thread())).divergence).toBeUndefined();
});

test("after a crash and a new message, too", async () => {
  const file = join(tempDir(), "db");
  const program = `
    import { createDeepAgent, SqliteSaver, tool } from "glassgraph";
    import { scriptedModel } from "glassgraph/testing";
    const tools = [
      tool(() => "paid", { name: "quick" }),
      tool(() => new Promise(() => setTimeout(() => process.kill(process.pid, "SIGKILL"), 150)), { name: "slow" }),
    ];
    const model = scriptedModel([{ tool_calls: [{ name: "slow" }, { name: "quick" }] }]);
    const checkpointer = SqliteSaver.fromConnString(process.argv[1]);
    await createDeepAgent({ model, tools, checkpointer }).invoke({ messages: "go" }, { configurable: { thread_id: "t" } });`;
  expect((await runProgram(program, [file], { reject: false })).signal).toBe("SIGKILL");

  const checkpointer = SqliteSaver.fromConnString(file);
  const model = cast({});
  await createDeepAgent({ model, checkpointer }).invoke({ messages: "and now?" }, thread());
  expect(texts(model.requests[0])).toEqual([expect.stringContaining("outcome is unknown"), "paid"]);
  await checkpointer.close();
});

test("a call that waited for approval did not run, and a subagent that waited did not finish", async () => {
  const model = cast({ own: [[write("/f", "x")]], delegated: [[task("own")]] });
  const agent = createDeepAgent({ model, interruptOn: { write_file: true }, checkpointer: new MemorySaver() });
  for (const messages of ["own", "delegated"]) await agent.invoke({ messages }, thread());
  const result = await agent.invoke({ messages: "never mind" }, thread());
  expect(texts(result)).toEqual([expect.stringContaining("did not run"), expect.stringContaining("did not finish")]);
  expect(result.files).toEqual({});
});

test("a subagent's changes that were not merged yet arrive before the model's next request", async () => {
  const model = cast({ go: [[task("write")]], write: [[write("/child", "2")], "written"] });
  const agent = createDeepAgent({ model, checkpointer: new MemorySaver() });
  expect((await agent.invoke({ messages: "go" }, { ...thread(), interruptBefore: ["collect"] })).files).toEqual({});
  const result = await agent.invoke({ messages: "next" }, thread());
  expect(contents(result)).toEqual({ "/child": "2" });
  expect(roles(result)).toBe("user assistant tool user assistant");
});

test("a history given as input with an unanswered call is mended without a checkpointer", async () => {
  const messages = ["go", { role: "assistant", tool_calls: [{ id: "1", name: "ls", args: {} }] }, "again"];
  const result = await createDeepAgent({ model: cast({}) }).invoke({ messages });
  expect(roles(result)).toBe("user assistant tool user assistant");
});

test("after an abort inside subagents, a null input goes on in them and repeats nothing", async () => {
  const stop = new AbortController();
  let paid = 0;
  const hang = () => (stop.signal.aborted ? "b done" : new Promise(() => setTimeout(() => stop.abort(), 20)));
  const model = cast({
    go: [[task("a"), task("b")]],
    a: [[write("/a", "1")], "a done"],
    b: [[["pay"], write("/b", "2")], hang],
  });
  const agent = createDeepAgent({
    model,
    tools: [tool(() => ++paid, { name: "pay" })],
    checkpointer: new MemorySaver(),
  });
  await expect(agent.invoke({ messages: "go" }, { ...thread(), signal: stop.signal })).rejects.toThrow();
  const result = await agent.invoke(null, thread());
  expect([texts(result), contents(result), paid, model.calls]).toEqual([
    ["a done", "b done"],
    { "/a": "1", "/b": "2" },
    1,
    7,
  ]);
});

test.each(["a pause", "an abort"])(
  "what a subagent had written before %s and a new message is kept, and named",
  async (how) => {
    const stop = new AbortController();
    const wait = tool(() => (how === "a pause" ? interrupt("?") : new Promise(() => stop.abort())), { name: "wait" });
    const model = cast({
      go: [[task("work"), edit("/shared", "one", "ONE")]],
      work: [[write("/new", "1"), edit("/shared", "two", "TWO"), ["delete", { file_path: "/old" }]], [["wait"]]],
    });
    const agent = createDeepAgent({ model, tools: [wait], checkpointer: new MemorySaver() });
    const files = { "/shared": "one\ntwo", "/old": "x", "/kept": "x" };
    await agent.invoke({ messages: "go", files }, { ...thread(), signal: stop.signal }).catch(() => {});

    const result = await agent.invoke({ messages: "never mind" }, thread());
    expect(contents(result)).toEqual({ "/shared": "ONE\nTWO", "/kept": "x", "/new": "1" });
    expect(texts(model.requests.at(-1))[0]).toMatch(
      /changed \/shared, \/new, \/old.*(did not finish|outcome is unknown)/s,
    );
    expect(roles(result)).toBe("user assistant tool tool user assistant");
    expect((await agent.replay(thread())).divergence).toBeUndefined();
  },
);

test.each(["a pause", "an abort"])("after %s two subagents deep, a new message finds every file", async (how) => {
  const stop = new AbortController();
  const quick = gate();
  const later = () => new Promise(() => quick.opened.then(() => setTimeout(() => stop.abort())));
  const wait = tool(() => (how === "a pause" ? interrupt("?") : later()), { name: "wait" });
  const model = cast({
    go: [[task("lead", "lead")]],
    lead: [[task("slow"), task("quick"), write("/lead", "1")]],
    slow: [[edit("/shared", "one", "ONE")], [write("/slow", "2"), ["wait"]]],
    quick: [[edit("/shared", "two", "TWO"), write("/quick", "3")], () => quick.open() ?? "done"],
  });
  const runnable = createDeepAgent({ model, tools: [wait] });
  const subagents = [{ name: "lead", description: "Delegates", runnable }];
  const agent = createDeepAgent({ model, subagents, checkpointer: new MemorySaver() });
  const input = { messages: "go", files: { "/shared": "one\ntwo" } };
  await agent.invoke(input, { ...thread(), signal: stop.signal }).catch(() => {});

  const result = await agent.invoke({ messages: "never mind" }, thread());
  expect(contents(result)).toEqual({ "/shared": "ONE\nTWO", "/lead": "1", "/slow": "2", "/quick": "3" });
  expect((await agent.replay(thread())).divergence).toBeUndefined();
});

test("a subagent that fails before it has merged its own subagent's files hands them on", async () => {
  const model = cast({ go: [[task("lead", "lead")]], lead: [[task("write")]], write: [[write("/new", "1")], "done"] });
  const { builder } = createDeepAgent({ model });
  builder.addNode("trap", () => Promise.reject(new Error("Snap"))).insertBefore("collect", "trap");
  const subagents = [{ name: "lead", description: "Delegates", runnable: builder.compile() }];
  const result = await createDeepAgent({ model, subagents }).invoke({ messages: "go" });
  expect([texts(result), contents(result)]).toEqual([[expect.stringContaining("Snap")], { "/new": "1" }]);
});

test("a tool does not start if the run was aborted while its arguments were checked", async () => {
  const [stop, check, pay] = [new AbortController(), gate(), vi.fn()];
  const schema = { "~standard": { validate: check.pass, jsonSchema: { input: () => ({ type: "object" }) } } };
  const agent = createDeepAgent({ model: cast({ go: [[["pay"]]] }), tools: [tool(pay, { name: "pay", schema })] });
  check.reached.then(() => stop.abort());
  await expect(agent.invoke({ messages: "go" }, { signal: stop.signal })).rejects.toThrow();
  check.open({ value: {} });
  await new Promise(setImmediate);
  expect(pay).not.toHaveBeenCalled();
});

test("a subagent that fails in a turn hands on the file that it wrote in that turn", async () => {
  const bad = tool(() => new Command({ update: { nope: 1 } }), { name: "bad" });
  const model = cast({ go: [[task("work")]], work: [[write("/new", "1"), ["bad"]]] });
  const result = await createDeepAgent({ model, tools: [bad] }).invoke({ messages: "go" });
  expect([texts(result), contents(result)]).toEqual([[expect.stringContaining("nope")], { "/new": "1" }]);
});
