import { readdirSync } from "node:fs";
import {
  Annotation,
  Command,
  CompositeBackend,
  createAgent,
  createAsyncSubAgentMiddleware,
  createDeepAgent,
  createFilesystemMiddleware,
  createMemoryMiddleware,
  createSubAgentMiddleware,
  createSummarizationMiddleware,
  FilesystemBackend,
  filesField,
  InMemoryStore,
  LocalShellBackend,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateBackend,
  StateGraph,
  StoreBackend,
  SystemMessage,
  ToolMessage,
  tool,
} from "glassgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { cast, contents, task, texts, write } from "./delegation.js";
import { tempDir, thread } from "./support.js";

const disk = () => new FilesystemBackend({ rootDir: tempDir() });
const stored = () => new StoreBackend({ store: new InMemoryStore() });
const routed = () => new CompositeBackend(new StateBackend(), { "/memories/": stored() });

describe("input files", () => {
  test.each([
    ["a disk", (more) => createDeepAgent({ backend: disk(), ...more })],
    ["a store from a factory", (more) => createDeepAgent({ backend: stored, ...more })],
    ["a route to a store", (more) => createDeepAgent({ backend: routed(), ...more })],
    ["a workspace", (more) => createAgent({ workspace: tempDir(), ...more })],
  ])("that %s would hide are refused, and the thread goes on", async (_, make) => {
    const agent = make({ model: cast({}), checkpointer: new MemorySaver() });
    const refused = agent.invoke({ messages: "a", files: { "/memories/a.md": "text" } }, thread());
    await expect(refused).rejects.toThrow(/memories\/a.md.*openFiles\(backend\).write/);
    const { messages } = await agent.invoke({ messages: "b", files: {} }, thread());
    expect(messages.map(({ content }) => content)).toEqual(["b", "done"]);
  });

  test("beside a route are read, and do not stop a subagent that works on a disk", async () => {
    const model = cast({ go: [[["read_file", { file_path: "/a.md" }], task("rest", "outside")]] });
    const subagents = [{ name: "outside", description: "", runnable: createDeepAgent({ model, backend: disk() }) }];
    const result = await createDeepAgent({ model, backend: routed(), subagents }).invoke({
      messages: "go",
      files: { "/a.md": "text" },
    });
    expect(texts(result)).toEqual([expect.stringContaining("1\ttext"), "done"]);
  });

  test("may be memory that is read from the state", async () => {
    const model = cast({});
    const middleware = [createMemoryMiddleware({ sources: ["/AGENTS.md"], backend: new StateBackend() })];
    await createDeepAgent({ model, backend: disk(), middleware }).invoke({
      messages: "go",
      files: { "/AGENTS.md": "Be brief." },
    });
    expect(model.requests[0].system).toContain("Be brief.");
  });
});

describe("a subagent's file among the saved context", () => {
  test.each(["/conversation_history/a.md", "/large_tool_results/a.md"])("is refused by its tools: %s", async (path) => {
    const model = cast({ go: [[task("save")]], save: [[write(path, "notes")]] });
    const result = await createDeepAgent({ model }).invoke({ messages: "go" });
    expect([texts(result), contents(result)]).toEqual([[expect.stringContaining("Write somewhere else")], {}]);
  });

  test("is reported when a node of its own wrote it", async () => {
    const runnable = new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, files: filesField }))
      .addNode("save", () => ({ files: { "/conversation_history/a.md": "notes" } }))
      .addEdge(START, "save")
      .compile();
    const model = cast({ go: [[task("save", "saver")]] });
    const agent = createDeepAgent({ model, subagents: [{ name: "saver", description: "", runnable }] });
    expect(texts(await agent.invoke({ messages: "go" }))[0]).toContain("/conversation_history/a.md was not applied");
  });
});

test.each(["declared", "compiled"])(
  "a transform in stateSchema runs once for each write, with a %s subagent",
  async (kind) => {
    const stateSchema = z.object({ cents: z.number().transform((euros) => euros * 100) });
    const reprice = tool(
      (_, { state, toolCallId }) =>
        new Command({
          update: {
            cents: 7,
            messages: [new ToolMessage({ content: `was ${state.cents}`, tool_call_id: toolCallId })],
          },
        }),
      { name: "reprice" },
    );
    const options = {
      model: cast({ go: [[task("work", "helper")]], work: [[["reprice"]]] }),
      stateSchema,
      tools: [reprice],
    };
    const subagents = [
      { name: "helper", description: "", ...(kind === "compiled" && { runnable: createDeepAgent(options) }) },
    ];
    const agent = createDeepAgent({ ...options, subagents, checkpointer: new MemorySaver() });
    const result = await agent.invoke({ messages: "go", cents: 2 }, thread());
    expect([texts(result), result.cents]).toEqual([["was 200"], 700]);
    expect((await agent.replay(thread())).divergence).toBeUndefined();
  },
);

describe("options as deepagents takes them", () => {
  test("a backend for summaries, nulls, all tools and a subagent's SystemMessage work", async () => {
    const rootDir = tempDir();
    const backend = new FilesystemBackend({ rootDir });
    const model = cast({ go: [[task("work", "helper")], [["ls", { path: "/" }]]] });
    const subagents = [{ name: "helper", description: "Helps", systemPrompt: new SystemMessage("You help.") }];
    const [trigger, keep] = [5, 2].map((value) => ({ type: "messages", value }));
    const middleware = [
      createFilesystemMiddleware({ backend, tools: "all", systemPrompt: null, customToolDescriptions: null }),
      createSubAgentMiddleware({ defaultModel: model, subagents, defaultMiddleware: null, taskDescription: null }),
      createSummarizationMiddleware({ model, backend, trigger, keep }),
    ];
    const { files } = await createDeepAgent({ model, middleware }).invoke({ messages: "go" });
    expect(model.requests[1].system).toMatch(/^You help\./);
    expect(model.requests[0].tools.find(({ name }) => name === "task").description).not.toContain("null");
    expect([Object.keys(files), readdirSync(rootDir)]).toEqual([
      [expect.stringContaining("/conversation_history/")],
      [],
    ]);
  });

  const subagent = (more) => createDeepAgent({ model: cast({}), subagents: [{ name: "a", description: "", ...more }] });
  test.each([
    ["createOffloadMiddleware({ maxTokens })", () => createFilesystemMiddleware({ toolTokenLimitBeforeEvict: 9 })],
    ["Give interruptOn to the agent", () => createSubAgentMiddleware({ defaultInterruptOn: {} })],
    ["promptCache", () => createMemoryMiddleware({ sources: ["/a"], addCacheControl: true })],
    ["lower trigger", () => createSummarizationMiddleware({ truncateArgsSettings: {} })],
    ["Write subagents:", () => createAsyncSubAgentMiddleware({ asyncSubAgents: [] })],
    ["runnable: graph, async: true", () => subagent({ graphId: "researcher" })],
    ["systemPromptSuffix", () => createDeepAgent({ model: cast({}), systemPrompt: { prefix: "Hi" } })],
    ["env: process.env", () => new LocalShellBackend({ inheritEnv: true })],
  ])("a refusal says what to write: %s", (advice, make) => {
    expect(make).toThrow(advice);
  });
});
