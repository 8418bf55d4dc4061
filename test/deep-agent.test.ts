import {
  Annotation,
  afterAgent,
  agentNode,
  approveNode,
  Command,
  callsFor,
  collectResults,
  createDeepAgent,
  createFilesystemMiddleware,
  createFileTools,
  dispatchBy,
  END,
  filesField,
  handoversField,
  humanInTheLoopMiddleware,
  MemorySaver,
  MessagesAnnotation,
  needsApproval,
  needsCollect,
  START,
  StateGraph,
  SystemMessage,
  subagentNode,
  ToolNode,
  taskTool,
  todoListMiddleware,
  tool,
} from "glassgraph";
import { expect, test } from "vitest";
import { z } from "zod";
import { cast, contents, results, task, texts, write } from "./delegation.js";
import { collect, thread } from "./support.js";

const plan = (status) => ["write_todos", { todos: [{ content: "Ship", status }] }];

test("the drawing of a full agent shows every feature by name", () => {
  const agent = createDeepAgent({
    model: cast({}),
    skills: ["/skills/"],
    memory: ["/AGENTS.md"],
    interruptOn: { delete: true },
    subagents: [{ name: "researcher", description: "R" }],
  });
  const drawing = agent.getGraph().drawMermaid();
  const names =
    "repair skills memory summarize agent approve tools files todos collect offload researcher general-purpose";
  for (const name of names.split(" ")) expect(drawing).toContain(`["${name}"]`);
});

test("idle features take no step", async () => {
  const agent = createDeepAgent({
    model: cast({ go: [[write("/a", "1")], [task("x")]] }),
    interruptOn: { delete: true },
    maxTurns: 9,
    checkpointer: new MemorySaver(),
  });
  const steps = await collect(agent.stream({ messages: "go" }, thread()));
  expect(steps.flatMap(Object.keys)).toEqual(["agent", "files", "agent", "general-purpose", "agent"]);
});

test("the result has messages, files, todos and usage, and none of the features' own fields", async () => {
  const model = cast({ go: [[plan("in_progress"), write("/a", "1"), plan("completed"), plan("done")]] });
  const result = await createDeepAgent({ model, maxTurns: 5, tokenBudget: 5 }).invoke({ messages: "go" });
  expect(Object.keys(result).sort()).toEqual(["files", "messages", "todos", "usage"]);
  expect(result.todos).toEqual([{ content: "Ship", status: "completed" }]);
  expect(results(result).map(({ name, status }) => `${name} ${status}`)).toEqual([
    "write_todos success",
    "write_file success",
    "write_todos success",
    "write_todos error",
  ]);
});

test("todos can be left out, and a fragment takes the place of the built-in one of its name", async () => {
  const model = cast({});
  await createDeepAgent({ model, todos: false }).invoke({ messages: "go" });
  expect(JSON.stringify(model.requests[0])).not.toContain("write_todos");
  const middleware = [todoListMiddleware({ systemPrompt: "MY PLANNING" })];
  await createDeepAgent({ model, middleware, systemPrompt: new SystemMessage("FIRST") }).invoke({ messages: "go" });
  expect(model.requests[1].system).toMatch(/^FIRST.*MY PLANNING/s);
  expect(model.requests[1].system).not.toContain("## Planning");
});

test("contextSchema and stateSchema are checked, and reach tools in subagents", async () => {
  const bump = tool((_, { state, context }) => new Command({ update: { count: state.count + context.by } }), {
    name: "bump",
  });
  const agent = createDeepAgent({
    model: cast({ go: [[["bump"]], [task("sub")]], sub: [[["bump"]]] }),
    tools: [bump],
    stateSchema: z.object({ count: z.number().default(1) }),
    contextSchema: z.object({ by: z.number().default(10) }),
  });
  expect((await agent.invoke({ messages: "go" })).count).toBe(21);
  expect((await agent.invoke({ messages: "go", count: 5 }, { context: { by: 1 } })).count).toBe(7);
  await expect(agent.invoke({ messages: "go" }, { context: { by: "1" } })).rejects.toThrow(/contextSchema/);
  await expect(agent.invoke({ messages: "go", count: "5" })).rejects.toThrow(/"count"/);
});

test("general-purpose has the parent's skills and memory, and a declared subagent only its own skills", async () => {
  const skill = (name) => `---\nname: ${name}\ndescription: About ${name}\n---\n`;
  const files = { "/a/alpha/SKILL.md": skill("alpha"), "/b/beta/SKILL.md": skill("beta"), "/AGENTS.md": "REMEMBER" };
  const model = cast({ go: [[task("general"), task("declared", "s")]] });
  const subagents = [{ name: "s", description: "S", skills: ["/b/"] }];
  await createDeepAgent({ model, skills: ["/a/"], memory: ["/AGENTS.md"], subagents }).invoke({
    messages: "go",
    files,
  });
  const seen = (text) =>
    model.requests.find(({ messages }) => messages[0].content === text).system.match(/About \w+|REMEMBER/g);
  expect(seen("general")).toEqual(["About alpha", "REMEMBER"]);
  expect(seen("declared")).toEqual(["About beta"]);
});

test("summarized history passes neither to a subagent nor back from it", async () => {
  const model = cast({ go: [[task("look")]], look: [[["grep", { pattern: "private" }]]] });
  const files = { "/conversation_history/1.md": "private talk" };
  const result = await createDeepAgent({ model }).invoke({ messages: "go", files });
  expect(texts(result)[0]).not.toContain("conversation_history");
  expect(contents(result)).toEqual(files);
});

test.each([
  [{ system_prompt: "x" }, /Did you mean "systemPrompt"/],
  [{ middleware: [{ name: "m", wrapModelCall() {} }] }, /no hooks such as wrapModelCall/],
  [{ middleware: todoListMiddleware() }, /must be a list/],
  [{ middleware: [todoListMiddleware(), todoListMiddleware()] }, /Two fragments/],
  [{ tools: [tool(() => "", { name: "ls" })] }, /Two tools are named "ls"/],
  [{ tools: tool(() => "", { name: "one" }) }, /must be a list/],
  [{ systemPrompt: ["x"] }, /systemPrompt/],
  [{ skills: "/skills/" }, /list/],
  [{ memory: { path: "/AGENTS.md" } }, /list/],
  [{ permissions: [], middleware: [createFilesystemMiddleware()] }, /Give permissions to that fragment/],
  [{ interruptOn: { ls: true }, middleware: [humanInTheLoopMiddleware({ interruptOn: {} })] }, /Give interruptOn/],
  [{ interruptOn: true }, /takes an object/],
])("bad options are refused: %#", (options, message) => {
  expect(() => createDeepAgent({ model: cast({}), ...options })).toThrow(message);
});

test("the exported nodes make delegation and approval in a hand-built graph", async () => {
  const model = cast({ go: [[task("sub", "helper"), write("/own", "1")]], sub: [[write("/child", "2")], "written"] });
  const child = createDeepAgent({ model, name: "helper" });
  const tools = [...createFileTools(), taskTool([{ name: "helper", description: "Helps" }])];
  const table = { task: { by: "subagent_type", nodes: { helper: "helper" } } };
  const graph = new StateGraph(
    Annotation.Root({ ...MessagesAnnotation.spec, files: filesField, handovers: handoversField }),
  )
    .addNode("agent", agentNode({ model, tools }))
    .addNode("approve", approveNode(tools, { task: true }))
    .addJunction("dispatch")
    .addNode("tools", new ToolNode(tools, { only: callsFor(table, "tools") }))
    .addNode("helper", subagentNode(child))
    .addNode("collect", collectResults)
    .addEdge(START, "agent")
    .addConditionalEdges("agent", afterAgent, ["dispatch", END])
    .insertBefore("dispatch", "approve", { when: needsApproval({ task: true }) })
    .addConditionalEdges("dispatch", dispatchBy(table), ["tools", "helper"])
    .addEdge("tools", "agent")
    .addEdge("helper", "agent")
    .insertBefore("agent", "collect", { when: needsCollect })
    .compile({ checkpointer: new MemorySaver() });
  await graph.invoke({ messages: "go" }, thread());
  const result = await graph.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), thread());
  expect(contents(result)).toEqual({ "/own": "1", "/child": "2" });
});

test.each(["sections", "view", "usage", "handovers"])(
  "a field of the caller's named %s is refused, not taken over",
  (key) => {
    const stateSchema = Annotation.Root({ [key]: Annotation() });
    expect(() => createDeepAgent({ model: cast({}), stateSchema })).toThrow(`has a field "${key}" already`);
  },
);
