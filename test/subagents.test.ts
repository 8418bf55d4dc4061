import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  Annotation,
  agentNode,
  assembleAgent,
  Command,
  createDeepAgent,
  createFilesystemMiddleware,
  createFileTools,
  createReactAgent,
  createSubAgentMiddleware,
  FilesystemBackend,
  MemorySaver,
  MessagesAnnotation,
  SqliteSaver,
  START,
  StateGraph,
  ToolNode,
  tool,
  toolsCondition,
} from "glassgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { cast, contents, edit, results, task, texts, write } from "./delegation.js";
import { collect, tempDir, thread } from "./support.js";

const lookup = tool(() => "42", { name: "lookup" });
const toolNames = (request) => request.tools.map(({ name }) => name);
const requestFor = (model, text) => model.requests.find(({ messages }) => messages[0].content === text);

/** A loop that is itself inside another graph, where no node could be wired in from outside. */
function handBuilt(model, tools) {
  const loop = new StateGraph(MessagesAnnotation)
    .addNode("agent", agentNode({ model, tools }))
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "agent")
    .addConditionalEdges("agent", toolsCondition)
    .addEdge("tools", "agent");
  return new StateGraph(MessagesAnnotation).addNode("loop", loop.compile()).addEdge(START, "loop").compile();
}

describe("a subagent", () => {
  test("has its own prompt, model and tools, and sees only its task", async () => {
    const model = cast({ go: [[task("find it", "finder")]] });
    const own = cast({ "find it": [[["lookup"]], "It is 42."] });
    const subagents = [
      { name: "finder", description: "Finds things", systemPrompt: "Be brief.", model: own, tools: [lookup] },
    ];
    const result = await createDeepAgent({ model, systemPrompt: "Lead.", subagents }).invoke({ messages: "go" });

    expect(texts(result)).toEqual(["It is 42."]);
    expect(result.messages).toHaveLength(4);
    expect(own.requests[0].messages).toMatchObject([{ role: "user", content: "find it" }]);
    expect(own.requests[0].system).toMatch(/^Be brief\./);
    expect(own.requests[0].system).not.toContain("Lead.");
    expect(toolNames(own.requests[0])).toEqual(expect.arrayContaining(["lookup", "read_file", "write_todos"]));
    expect(toolNames(own.requests[0])).not.toContain("task");
    expect(toolNames(model.requests[0])).not.toContain("lookup");
    expect(JSON.stringify(model.requests[0].tools)).toContain("finder: Finds things");
  });

  test("general-purpose has the parent's prompt, tools and context, and its own todos", async () => {
    const who = tool((_, { context }) => context.team, { name: "who" });
    const todos = [{ content: "mine", status: "pending" }];
    const model = cast({ go: [[task("ask")]], ask: [[["write_todos", { todos }]], [["who"]]] });
    const agent = createDeepAgent({ model, systemPrompt: "Lead.", tools: [who] });
    const result = await agent.invoke({ messages: "go" }, { context: { team: "blue" } });
    expect(texts(result)).toEqual(["blue"]);
    expect(requestFor(model, "ask").system).toMatch(/^Lead\./);
    expect(result.todos).toEqual([]);
  });

  test("can be any compiled graph with messages", async () => {
    const runnable = new StateGraph(MessagesAnnotation)
      .addNode("shout", ({ messages }) => ({ messages: [["assistant", messages[0].content.toUpperCase()]] }))
      .addEdge(START, "shout")
      .compile();
    const subagents = [{ name: "shouter", description: "Shouts", runnable }];
    const agent = createDeepAgent({ model: cast({ go: [[task("hi", "shouter")]] }), subagents });
    const result = await agent.invoke({ messages: "go", files: { "/kept": "x" } });
    expect(texts(result)).toEqual(["HI"]);
    expect(contents(result)).toEqual({ "/kept": "x" });
  });

  test("runs beside its siblings, and results come in call order", async () => {
    let arrived = 0;
    let release = () => {};
    const all = new Promise((resolve) => {
      release = resolve;
    });
    const meet = (answer) => [async () => (++arrived === 3 ? release() : await all) ?? answer];
    const model = cast({
      go: [[task("1", "zed"), ["lookup"], task("2"), task("3", "zed")]],
      1: meet("one"),
      2: meet("two"),
      3: meet("three"),
    });
    const agent = createDeepAgent({ model, tools: [lookup], subagents: [{ name: "zed", description: "Z" }] });
    expect(texts(await agent.invoke({ messages: "go" }))).toEqual(["one", "42", "two", "three"]);
  });

  test("that fails, an unknown one and a throwing tool are error results, and the run goes on", async () => {
    const broken = tool(() => Promise.reject(new Error("no disk")), { name: "broken" });
    const model = cast(
      {
        go: [[task("fail"), task("x", "nobody"), ["broken"], task("fine")], "carried on"],
        fail: [[write("/partial", "half")], () => Promise.reject(new Error("provider down"))],
      },
      { usage: { input_tokens: 1, output_tokens: 0 } },
    );
    const agent = createDeepAgent({ model, tools: [broken], checkpointer: new MemorySaver() });
    const result = await agent.invoke({ messages: "go", files: { "/kept": "x" } }, thread());
    expect(results(result).map(({ status }) => status)).toEqual(["error", "error", "error", "success"]);
    expect(texts(result)[0]).toMatch(/"general-purpose" failed.*provider down/);
    expect(texts(result)[1]).toContain("general-purpose");
    expect(result.messages.at(-1).content).toBe("carried on");
    expect(contents(result)).toEqual({ "/kept": "x", "/partial": "half" });
    expect(result.usage.input_tokens).toBe(4);
    expect((await agent.replay(thread())).divergence).toBeUndefined();
  });

  test("keeps its transcript in the thread's history, and is marked in streams", async () => {
    const file = join(tempDir(), "db");
    const model = cast({ go: [[task("sub")], "outer"], sub: [[["lookup"]], "inner"] });
    const checkpointer = SqliteSaver.fromConnString(file);
    const agent = createDeepAgent({ name: "lead", model, tools: [lookup], checkpointer });
    const chunks = await collect(
      agent.stream({ messages: "go" }, { ...thread(), streamMode: "messages", subgraphs: true }),
    );
    const source = (text) =>
      chunks.find(([, [message]]) => message.role === "assistant" && message.content === text)[1][1];
    expect(source("outer")).toMatchObject({ agent: "lead", namespace: [] });
    expect(source("inner")).toMatchObject({
      agent: "general-purpose",
      namespace: [expect.stringMatching(/^general-purpose:/)],
    });
    await checkpointer.close();

    const reopened = SqliteSaver.fromConnString(file);
    const configurable = { thread_id: "t", checkpoint_ns: source("inner").namespace.join("|") };
    const [last] = await collect(agent.with({ checkpointer: reopened }).getStateHistory({ configurable }));
    expect(last.values.messages.map(({ content }) => content)).toEqual(["sub", "", "42", "inner"]);
    await reopened.close();
  });

  test("is one node, which xray opens, even if a built-in node has its name", async () => {
    const subagents = ["研究员", "files"].map((name) => ({ name, description: name }));
    const agent = createDeepAgent({
      model: cast({ go: [[task("a", "files"), task("b", "研究员")]], a: ["A"], b: ["B"] }),
      subagents,
    });
    const { nodes } = agent.getGraph({ xray: true });
    for (const name of ["研究员", "files_subagent", "general-purpose"])
      expect(nodes[name].subgraph.nodes).toHaveProperty("agent");
    expect(texts(await agent.invoke({ messages: "go" }))).toEqual(["A", "B"]);
  });

  test("works from createSubAgentMiddleware alone, with its defaults, and can have subagents itself", async () => {
    const defaultModel = cast({
      mid: [[task("leaf", "leaf"), ["lookup"]]],
      leaf: [[write("/deep", "x")], "leaf done"],
    });
    const inner = createSubAgentMiddleware({ subagents: [{ name: "leaf", description: "L" }] });
    const subagents = [{ name: "mid", description: "M", middleware: [inner] }];
    const fragments = [
      createSubAgentMiddleware({ defaultModel, defaultTools: [lookup], subagents }),
      createFilesystemMiddleware(),
    ];
    const result = await assembleAgent({ model: cast({ go: [[task("mid", "mid")]] }), fragments }).invoke({
      messages: "go",
    });
    expect(texts(result)).toEqual(["leaf done\n42"]);
    expect(contents(result)).toEqual({ "/deep": "x" });
  });

  test.each([
    [[{ name: "a", description: "A", system_prompt: "x" }], /Did you mean "systemPrompt"/],
    [[{ name: "a", description: 1 }], /text as its description/],
    [[{ name: "a:b", description: "A" }], /cannot name a subagent/],
    [[{ name: "a", description: "A", runnable: new StateGraph(MessagesAnnotation) }], /compiled graph/],
    [[1, 2].map(() => ({ name: "a", description: "A" })), /Two subagents/],
  ])("is refused when declared wrongly: %#", (subagents, message) => {
    expect(() => createDeepAgent({ model: cast({}), subagents })).toThrow(message);
  });
});

describe("shared state", () => {
  const stateSchema = Annotation.Root({
    notes: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }),
    owner: Annotation(),
  });
  const note = tool(({ text }, { state }) => new Command({ update: { notes: [`${state.owner}:${text}`] } }), {
    name: "note",
    schema: z.object({ text: z.string() }),
  });
  const claim = tool(({ owner }) => new Command({ update: { owner } }), {
    name: "claim",
    schema: z.object({ owner: z.string() }),
  });

  test("lists grow once by what each child added, and two values for one field are a conflict", async () => {
    const script = (name) => [[["note", { text: name }]], [["claim", { owner: name }]]];
    const model = cast({ go: [[task("a"), task("b")]], a: script("a"), b: script("b") });
    const agent = createDeepAgent({ model, tools: [note, claim], stateSchema });
    const result = await agent.invoke({ messages: "go", notes: ["first"], owner: "me" });
    expect(result).toMatchObject({ notes: ["first", "me:a", "me:b"], owner: "a" });
    expect(texts(result)[1]).toMatch(/^Conflict: .*"owner"/);
  });

  const tally = (a, b) => ({ ...a, ...Object.fromEntries(Object.keys(b).map((key) => [key, (a[key] ?? 0) + b[key]])) });
  const upsert = (a, b) => [...new Map([...a, ...b].map((item) => [item.id, item])).values()];
  test.each([
    ["a sum", (a, b) => a + b, 10, [1, 1, 5]],
    ["a maximum", Math.max, 3, [4, 9, 5]],
    ["the last value", (_, b) => b, "x", ["a", "b", "c"]],
    ["text that grows", (a, b) => a + b, "x", ["a", "a", "b"]],
    ["a list of single items", (a, b) => [...a, b], ["x"], ["a", "b", "b"]],
    ["a set", (a, b) => [...new Set([...a, ...b])].sort(), ["m"], [["a"], ["z", "b"], ["b"]]],
    ["items by id", upsert, [{ id: 1 }, { id: 2 }], [[{ id: 3 }], [{ id: 1, done: 1 }], [{ id: 2, done: 1 }]]],
    ["a record", (a, b) => ({ ...a, ...b }), { x: 1, y: 1 }, [{ z: 1 }, { x: 5 }, { y: 7 }]],
    ["a record of sums", tally, { x: 1 }, [{ x: 2 }, { x: 2, y: 1 }, { y: 1 }]],
  ])("%s ends as if the parent had made every write", async (_, reducer, start, writes) => {
    const put = tool(({ value }) => new Command({ update: { value } }), { name: "put" });
    const [own, a, b] = writes.map((value) => ["put", { value }]);
    const agent = createDeepAgent({
      model: cast({ go: [[own, task("a"), task("idle"), task("b")]], a: [[a]], b: [[b]] }),
      tools: [put],
      stateSchema: Annotation.Root({ value: Annotation({ reducer, default: () => start }) }),
      checkpointer: new MemorySaver(),
    });
    const result = await agent.invoke({ messages: "go" }, thread());
    expect(result.value).toEqual(writes.reduce((value, update) => reducer(value, update), start));
    expect(texts(result).join()).not.toMatch(/Conflict|Error/);
    expect((await agent.replay(thread())).divergence).toBeUndefined();
  });
});

test.each([
  ["createReactAgent", (llm, tools) => createReactAgent({ llm, tools })],
  ["hand", handBuilt],
])("the parent's approvals hold in a runnable made by %s", async (_, make) => {
  const paid = [];
  const pay = tool(({ sum }) => `paid ${paid.push(sum) && sum}`, {
    name: "pay",
    schema: z.object({ sum: z.number() }),
  });
  const model = cast({ go: [[task("x", "child")]], x: [[["pay", { sum: 1 }], ["pay", { sum: 2 }], ["lookup"]]] });
  const subagents = [{ name: "child", description: "C", runnable: make(model, [pay, lookup]) }];
  const checkpointer = new MemorySaver();
  const agent = createDeepAgent({ model, tools: [pay], interruptOn: { pay: true }, subagents, checkpointer });
  const { __interrupt__ } = await agent.invoke({ messages: "go" }, thread());
  expect([__interrupt__[0].value.actionRequests.length, paid]).toEqual([2, []]);

  const decisions = [{ type: "reject" }, { type: "edit", editedAction: { name: "pay", args: { sum: 3 } } }];
  const result = await agent.invoke(new Command({ resume: { decisions } }), thread());
  expect([texts(result), paid]).toEqual([[expect.stringMatching(/rejected.*\npaid 3\n42$/)], [3]]);
  expect((await agent.replay(thread())).divergence).toBeUndefined();
});

test("interruptOn may name a tool that only a runnable has", () => {
  const runnable = createReactAgent({ llm: cast({}), tools: [lookup] });
  const make = (interruptOn) =>
    createDeepAgent({ model: cast({}), subagents: [{ name: "c", description: "C", runnable }], interruptOn });
  expect(() => make({ lookup: true })).not.toThrow();
  expect(() => make({ lookpu: true })).toThrow('Did you mean "lookup"');
});

describe("denials", () => {
  const permissions = [{ operations: ["read", "write"], paths: ["/secret.txt"], mode: "deny" }];
  const allowAll = [{ operations: ["read", "write"], paths: ["/**"], mode: "allow" }];
  const peek = [
    [
      ["read_file", { file_path: "/secret.txt" }],
      ["grep", { pattern: "hunter" }],
      write("/secret.txt", "gone"),
      ["read_file", { file_path: "/open.txt" }],
    ],
  ];

  test.each([
    ["general-purpose", () => ({ name: "other" })],
    ["child", () => ({ permissions: allowAll })],
    ["child", ({ backend }) => ({ middleware: [createFilesystemMiddleware({ backend })] })],
    ["child", ({ backend, model }) => ({ runnable: createDeepAgent({ backend, model }) })],
    ["child", ({ backend, model }) => ({ runnable: createDeepAgent({ backend, model }).builder.compile() })],
    ["child", ({ backend, model }) => ({ runnable: handBuilt(model, createFileTools({ backend })) })],
    [
      "child",
      ({ backend, model }) => ({
        runnable: assembleAgent({ model, tools: createFileTools({ backend }), fragments: [] }),
      }),
    ],
  ])("of the parent hold in %s, whatever it says itself: %#", async (name, spec) => {
    const rootDir = tempDir();
    writeFileSync(join(rootDir, "secret.txt"), "hunter2");
    writeFileSync(join(rootDir, "open.txt"), "public");
    const backend = new FilesystemBackend({ rootDir });
    const model = cast({ go: [[task("peek", name)]], peek });
    const subagents = [{ name: "child", description: "C", ...spec({ backend, model }) }];
    const [answer] = texts(
      await createDeepAgent({ model, backend, permissions, subagents }).invoke({ messages: "go" }),
    );
    expect(answer).toContain("public");
    expect(answer).not.toContain("hunter2");
    expect(readFileSync(join(rootDir, "secret.txt"), "utf8")).toBe("hunter2");
  });

  test("a hand-built graph is not given the denied files, and cannot change them", async () => {
    const runnable = new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, files: Annotation() }))
      .addNode("look", ({ files }) => ({
        messages: [["assistant", Object.keys(files).join()]],
        files: { "/secret.txt": "mine", "/new.txt": "new" },
      }))
      .addEdge(START, "look")
      .compile();
    const subagents = [{ name: "child", description: "C", runnable }];
    const agent = createDeepAgent({ model: cast({ go: [[task("x", "child")]] }), permissions, subagents });
    const result = await agent.invoke({ messages: "go", files: { "/secret.txt": "hunter2", "/open.txt": "public" } });
    expect(texts(result)[0]).toMatch(/^\/open.txt\n\n.*\/secret.txt was not applied/);
    expect(contents(result)).toEqual({ "/secret.txt": "hunter2", "/open.txt": "public", "/new.txt": "new" });
  });

  test("a child's own hold in it alone, also for the parent's offloaded results", async () => {
    const reads = [["/secret.txt", "/large_tool_results/1"].map((file_path) => ["read_file", { file_path }])];
    const model = cast({ go: [[task("peek", "child"), task("peek")]], peek: reads });
    const agent = createDeepAgent({ model, subagents: [{ name: "child", description: "C", permissions }] });
    const files = { "/secret.txt": "hunter2", "/large_tool_results/1": "hunter2" };
    const result = await agent.invoke({ messages: "go", files });
    expect(texts(result).map((text) => text.split("hunter2").length - 1)).toEqual([0, 2]);
    expect(contents(result)).toEqual(files);
  });
});

test("usage counts the replies of a runnable that keeps no usage itself", async () => {
  const model = cast(
    { go: [[task("x", "plain")]], x: [[["lookup"]]] },
    { usage: { input_tokens: 10, output_tokens: 1 } },
  );
  const subagents = [{ name: "plain", description: "P", runnable: createReactAgent({ llm: model, tools: [lookup] }) }];
  const { usage } = await createDeepAgent({ model, subagents }).invoke({ messages: "go" });
  expect(usage).toEqual({ input_tokens: 40, output_tokens: 4 });
});

test("parallel subagents' edits to one file on disk all land", async () => {
  const rootDir = tempDir();
  writeFileSync(join(rootDir, "a.txt"), "one\ntwo\nsix\n");
  const words = ["one", "two", "six"];
  const scripts = Object.fromEntries(words.map((word) => [word, [[edit("/a.txt", word, word.toUpperCase())]]]));
  const model = cast({ go: [words.map((word) => task(word))], ...scripts });
  await createDeepAgent({ model, backend: new FilesystemBackend({ rootDir }) }).invoke({ messages: "go" });
  expect(readFileSync(join(rootDir, "a.txt"), "utf8")).toBe("ONE\nTWO\nSIX\n");
});

test("parent and subagent each end with their own structured response", async () => {
  const answer = (args) => [["final_answer", args]];
  const model = cast({
    go: [[task("count", "counter"), task("plain")], answer({ ok: true })],
    count: [answer({ n: "x" }), answer({ n: 3 })],
  });
  const subagents = [{ name: "counter", description: "C", responseFormat: z.object({ n: z.number() }) }];
  const agent = createDeepAgent({ model, subagents, responseFormat: z.object({ ok: z.boolean() }) });
  const result = await agent.invoke({ messages: "go" });
  expect(texts(result).slice(0, 2)).toEqual(['{"n":3}', "done"]);
  expect(result.structuredResponse).toEqual({ ok: true });
  expect(toolNames(requestFor(model, "plain"))).not.toContain("final_answer");
});

test("a refusal is an error result, and an answer that was cut off says so", async () => {
  const model = cast({
    go: [[task("no"), task("long")]],
    no: [{ incomplete: "refusal" }],
    long: [{ content: "It is", incomplete: "length" }],
  });
  expect(results(await createDeepAgent({ model }).invoke({ messages: "go" }))).toMatchObject([
    { status: "error", content: expect.stringContaining("refused") },
    { status: "success", content: expect.stringMatching(/^It is.*cut off/s) },
  ]);
});
