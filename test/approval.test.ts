import { join } from "node:path";
import {
  Command,
  createBareAgent,
  createDeepAgent,
  humanInTheLoopMiddleware,
  MemorySaver,
  SqliteSaver,
  tool,
} from "glassgraph";
import { strictServer } from "glassgraph/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { cast, contents, results, task, texts, write } from "./delegation.js";
import { calls, tempDir, thread } from "./support.js";

const send = (to) => ["send", { to }];
const decide = (...decisions) => new Command({ resume: { decisions } });

function setUp(scripts, options = {}) {
  const ran = [];
  const tools = [
    tool(({ to }) => ran.push(to) && `sent to ${to}`, { name: "send", schema: z.object({ to: z.string() }) }),
    tool(() => ran.push("free") && "free", { name: "free" }),
  ];
  const model = cast(scripts);
  const agent = createDeepAgent({
    model,
    tools,
    interruptOn: { send: true },
    checkpointer: new MemorySaver(),
    ...options,
  });
  return { agent, ran, model, start: (config) => agent.invoke({ messages: "go" }, { ...thread(), ...config }) };
}

test("one pause covers a reply's gated calls, and each of the four decisions is carried out", async () => {
  const { agent, ran, start } = setUp({ go: [["a", "b", "c", "d"].map(send)] });
  const paused = await start();
  const [{ id }] = paused.messages[1].tool_calls;
  const [{ value }] = paused.__interrupt__;
  expect(value.actionRequests[0]).toEqual({
    id,
    name: "send",
    args: { to: "a" },
    description: "send needs approval.",
    agent: "main",
  });
  expect(value.reviewConfigs[3]).toEqual({
    actionName: "send",
    allowedDecisions: ["approve", "edit", "reject", "respond"],
  });
  expect(ran).toEqual([]);

  const result = await agent.invoke(
    decide(
      { type: "approve" },
      { type: "reject", message: "not b" },
      { type: "edit", editedAction: { name: "send", args: { to: "z" } } },
      { type: "respond", message: "I told d myself" },
    ),
    thread(),
  );
  expect(ran).toEqual(["a", "z"]);
  expect(texts(result)).toEqual([
    "sent to a",
    expect.stringMatching(/rejected.*not b/),
    "sent to z",
    "I told d myself",
  ]);
  expect(results(result).map(({ status }) => status)).toEqual(["success", "error", "success", "success"]);
  expect(result.messages[1].tool_calls[2].args).toEqual({ to: "z" });
  expect((await agent.replay(thread())).divergence).toBeUndefined();
  const journal = await agent.checkpointer.read("t");
  const asked = [...journal.tasks.values()].find(({ answers }) => answers?.size);
  expect([...asked.answers.values()][0].decisions).toHaveLength(4);
  expect(asked.effects[0].result[2].call.args).toEqual({ to: "c" });
});

test("with one gated and one free call, rejecting runs the free one once", async () => {
  const { agent, ran, start } = setUp({ go: [[["free"], send("a")]] });
  await start();
  const result = await agent.invoke(decide({ type: "reject" }), thread());
  expect(ran).toEqual(["free"]);
  expect(texts(result)).toEqual(["free", expect.stringContaining("did not run")]);
});

test("a bad answer is refused and not kept, and the pause stays answerable", async () => {
  const interruptOn = { send: { allowedDecisions: ["approve", "edit", "respond"] }, write_file: true };
  const { agent, ran, start } = setUp({ go: [[send("a"), write("/f", "x")]] }, { interruptOn });
  const [{ id }] = (await start()).__interrupt__;
  const yes = { type: "approve" };
  const edited = (name, args) => ({ type: "edit", editedAction: { name, args } });
  for (const [resume, why] of [
    ["yes", /must look like/],
    [{ decisions: [yes] }, /2, not 1/],
    [{ decisions: [{ type: "reject" }, yes] }, /one of approve, edit, respond/],
    [{ decisions: [null, yes] }, /one of approve/],
    [{ decisions: [{ type: "respond" }, yes] }, /must be a string/],
    [{ decisions: [{ ...yes, editedAction: {} }, yes] }, /takes no "editedAction"/],
    [{ decisions: [edited("free", {}), yes] }, /keep the name "send"/],
    [{ decisions: [edited("send", { to: 1 }), yes] }, /do not fit send: to/],
    [{ decisions: [yes, edited("write_file", { content: "y" })] }, /decisions\[1\].*file_path/],
  ]) {
    await expect(agent.invoke(new Command({ resume }), thread())).rejects.toMatchObject({
      code: "INVALID_RESUME",
      message: expect.stringMatching(why),
    });
  }
  expect(ran).toEqual([]);
  const result = await agent.invoke(new Command({ resume: { [id]: { decisions: [yes, yes] } } }), thread());
  expect([ran, contents(result)]).toEqual([["a"], { "/f": "x" }]);
});

test("`when` picks the calls, and a resume without its context cannot undo the question", async () => {
  const rule = {
    when: async ({ toolCall, runtime }) => toolCall.args.to === runtime.context.vip,
    description: ({ args }) => `Write to ${args.to}?`,
  };
  const { agent, ran, start } = setUp(
    { go: [[send("a")], [send("boss"), send("b")]] },
    { interruptOn: { send: rule } },
  );
  const paused = await start({ context: { vip: "boss" } });
  expect(paused.__interrupt__[0].value.actionRequests).toMatchObject([{ description: "Write to boss?" }]);
  await agent.invoke(decide({ type: "reject" }), thread());
  expect(ran).toEqual(["a", "b"]);
});

test.each([
  [{ sned: true }, /unknown tool "sned". Did you mean "send"/],
  [{ send: { allowed_decisions: [] } }, /Did you mean "allowedDecisions"/],
  [{ send: { allowedDecisions: ["aprove"] } }, /Did you mean "approve"/],
  [{ send: { allowedDecisions: [] } }, /no decision/],
  [["send"], /takes an object/],
])("interruptOn %j is refused", (interruptOn, message) => {
  expect(() => setUp({}, { interruptOn })).toThrow(message);
});

test.each([{}, { interruptOn: undefined, subagents: [{ name: "s", description: "S", interruptOn: { send: true } }] }])(
  "without a checkpointer it fails before any model call: %#",
  async (options) => {
    const { model, start } = setUp({}, { checkpointer: undefined, ...options });
    await expect(start()).rejects.toThrow(/needs a checkpointer/);
    expect(model.calls).toBe(0);
  },
);

describe("inside subagents", () => {
  test("each asks by itself, and goes on from a reopened file without redoing anything", async () => {
    const file = join(tempDir(), "db");
    const scripts = { go: [[task("a"), task("b")]], a: [[["free"], write("/a", "a")], [send("a")]], b: [[send("b")]] };
    const first = setUp(scripts, { checkpointer: SqliteSaver.fromConnString(file) });
    const [a, b] = (await first.start()).__interrupt__.sort((x, y) =>
      x.value.actionRequests[0].args.to.localeCompare(y.value.actionRequests[0].args.to),
    );
    expect(a.value.actionRequests[0].agent).toBe("general-purpose");
    await first.agent.checkpointer.close();

    const { agent, ran, model } = setUp(scripts, { checkpointer: SqliteSaver.fromConnString(file) });
    const answer = ({ id }, type) =>
      agent.invoke(new Command({ resume: { [id]: { decisions: [{ type }] } } }), thread());
    await expect(answer(a, "maybe")).rejects.toMatchObject({ code: "INVALID_RESUME" });
    expect((await answer(a, "approve")).__interrupt__).toEqual([b]);
    const result = await answer(b, "reject");
    expect(texts(result)).toEqual(["sent to a", expect.stringContaining("rejected")]);
    expect([first.ran, ran, model.calls, contents(result)]).toEqual([["free"], ["a"], 3, { "/a": "a" }]);
    expect((await agent.replay(thread())).divergence).toBeUndefined();
    await agent.checkpointer.close();
  });

  const scripts = { go: [[task("a", "s")]], a: [[send("a")]] };
  const ownSend = tool(() => "sent", { name: "send" });

  test.each([
    { interruptOn: { send: false } },
    { interruptOn: { send: { when: () => false } } },
    { middleware: [humanInTheLoopMiddleware({ interruptOn: {} })] },
    { runnable: createDeepAgent({ model: cast(scripts), tools: [ownSend] }) },
    { runnable: createBareAgent({ model: cast(scripts), tools: [ownSend] }) },
  ])("the parent's gate cannot be lifted: %#", async (spec) => {
    const { start } = setUp(scripts, { subagents: [{ name: "s", description: "S", ...spec }] });
    expect((await start()).__interrupt__[0].value.actionRequests).toMatchObject([{ name: "send", agent: "s" }]);
  });

  test("the parent may gate a tool that only a subagent has, and the subagent may narrow the decisions", async () => {
    const interruptOn = { send: { allowedDecisions: ["reject", "edit"] } };
    const subagents = [{ name: "s", description: "S", tools: [ownSend], interruptOn }];
    const { start } = setUp(scripts, {
      tools: [],
      subagents,
      interruptOn: { send: { allowedDecisions: ["approve", "reject"] } },
    });
    expect((await start()).__interrupt__[0].value.reviewConfigs[0].allowedDecisions).toEqual(["reject"]);
  });
});

test.each(["anthropic", "responses", "chat"])(
  "after an edit, a rejection and an abandoned pause, %s accepts the history",
  async (protocol) => {
    const thought = (...made) => ({ reasoning: "Let me see.", ...calls(...made) });
    const server = await strictServer(protocol, [
      thought(send("draft"), ["free"], send("b")),
      thought(send("c")),
      "ok",
    ]);
    onTestFinished(server.close);
    const { agent, start } = setUp({}, { model: server.model() });
    await start();
    await agent.invoke(
      decide({ type: "edit", editedAction: { name: "send", args: { to: "final" } } }, { type: "reject" }),
      thread(),
    );
    expect((await agent.invoke({ messages: "never mind" }, thread())).messages.at(-1).content).toBe("ok");
    expect(JSON.stringify(server.requests.at(-1).body)).not.toContain("draft");
  },
);

test.each([
  ["a default", {}, "deploy needs approval."],
  ["a value that the schema changes", { env: " PRODUCTION" }, "deploy needs approval."],
  ["arguments that do not fit", { env: 3 }, expect.stringContaining("do not fit: env")],
  ["another value", { env: "staging" }, undefined],
])("`when` judges what the tool would get, given %s", async (_, args, description) => {
  const schema = z.object({ env: z.string().trim().toLowerCase().default("production") });
  const agent = createDeepAgent({
    model: cast({ go: [[["deploy", args]]] }),
    tools: [tool(() => "deployed", { name: "deploy", schema })],
    interruptOn: { deploy: { when: ({ toolCall }) => toolCall.args.env.startsWith("prod") } },
    checkpointer: new MemorySaver(),
  });
  const { __interrupt__ } = await agent.invoke({ messages: "go" }, thread());
  const request = __interrupt__?.[0].value.actionRequests[0];
  expect(request?.description).toEqual(description);
  expect(request?.args).toEqual(description && { env: "production", ...args });
});
