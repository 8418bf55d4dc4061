import {
  createDeepAgent,
  createHarnessProfile,
  getHarnessProfile,
  MemorySaver,
  parseHarnessProfileConfig,
  registerHarnessProfile,
  serializeProfile,
  tool,
} from "glassgraph";
import { describe, expect, test } from "vitest";
import { cast, results, task } from "./delegation.js";
import { thread } from "./support.js";

const toolsOf = (request) => Object.fromEntries(request.tools.map(({ name, description }) => [name, description]));

test("a profile changes the prompt, the tools and the fragments", async () => {
  registerHarnessProfile("shape", {
    baseSystemPrompt: "BASE",
    systemPromptSuffix: "SUFFIX",
    toolDescriptionOverrides: { ls: "Lists.", own: "Mine." },
    excludedTools: ["delete"],
    excludedMiddleware: ["TodoListMiddleware"],
    extraMiddleware: () => [{ name: "extra", prompt: "EXTRA" }],
    generalPurposeSubagent: { enabled: false },
  });
  const model = cast({ go: [[["delete", { file_path: "/f" }]]] }, { provider: "shape" });
  const options = {
    tools: [tool(() => "", { name: "own" })],
    interruptOn: { delete: true },
    checkpointer: new MemorySaver(),
  };
  const agent = createDeepAgent({ model, systemPrompt: "USER", ...options });
  const result = await agent.invoke({ messages: "go", files: { "/f": "x" } }, thread());

  expect(model.requests[0].system).toMatch(/^USER\n\nBASE\n\n.*EXTRA\n\nSUFFIX$/s);
  const tools = toolsOf(model.requests[0]);
  expect(tools).toMatchObject({ ls: "Lists.", own: "Mine." });
  for (const gone of ["delete", "write_todos", "task"]) expect(tools).not.toHaveProperty(gone);
  expect(agent.getGraph().nodes).not.toHaveProperty("todos");
  expect(results(result)[0].content).toContain('no tool "delete"');
  expect(result.files).toHaveProperty(["/f"]);
});

test("exclusions add up, and the more specific value wins", () => {
  registerHarnessProfile("layers:big:v2", {
    systemPromptSuffix: "model",
    excludedTools: ["grep"],
    toolDescriptionOverrides: { ls: "model" },
  });
  registerHarnessProfile("layers", {
    systemPromptSuffix: "provider",
    excludedTools: ["glob"],
    toolDescriptionOverrides: { ls: "provider", task: "provider" },
  });
  registerHarnessProfile("layers", { baseSystemPrompt: "later" });
  expect(getHarnessProfile("layers:big:v2")).toEqual({
    baseSystemPrompt: "later",
    systemPromptSuffix: "model",
    excludedTools: ["glob", "grep"],
    toolDescriptionOverrides: { ls: "model", task: "provider" },
  });
  expect(getHarnessProfile("layers:small").excludedTools).toEqual(["glob"]);
  expect(getHarnessProfile("unregistered:big")).toBeUndefined();
});

test("each subagent has the profile of its own model, once", async () => {
  registerHarnessProfile("lead", {
    systemPromptSuffix: "LEAD",
    excludedTools: ["grep"],
    generalPurposeSubagent: { systemPrompt: "HELP" },
  });
  registerHarnessProfile("helper", { systemPromptSuffix: "HELPER" });
  const model = cast({ go: [[task("a"), task("b", "other")]] }, { provider: "lead" });
  const other = cast({}, { provider: "helper" });
  await createDeepAgent({ model, subagents: [{ name: "other", description: "O", model: other }] }).invoke({
    messages: "go",
  });
  expect(model.requests[1].system.match(/HELP|LEAD/g)).toEqual(["HELP", "LEAD"]);
  expect(toolsOf(model.requests[1])).not.toHaveProperty("grep");
  expect(other.requests[0].system.match(/HELPER|LEAD/g)).toEqual(["HELPER"]);
  expect(toolsOf(other.requests[0])).toHaveProperty("grep");
});

test("what cannot be meant is refused", () => {
  for (const name of ["files", "SubAgentMiddleware", "approve"]) {
    expect(() => createHarnessProfile({ excludedMiddleware: [name] })).toThrow(/cannot exclude/);
  }
  expect(() => createHarnessProfile({ excluded_tools: [] })).toThrow(/Did you mean "excludedTools"/);
  expect(() => createHarnessProfile({ excludedTools: "grep" })).toThrow(/list of names/);
  expect(() => registerHarnessProfile("openai: gpt", {})).toThrow(/provider:model/);
  expect(() => serializeProfile({ extraMiddleware: [{ name: "x" }] })).toThrow(/is code/);
  registerHarnessProfile("usurper", { extraMiddleware: [{ name: "approve" }] });
  expect(() => createDeepAgent({ model: cast({}, { provider: "usurper" }) })).toThrow(/its own "approve"/);
  registerHarnessProfile("typo", { excludedTools: ["exceute"] });
  expect(() => createDeepAgent({ model: cast({}, { provider: "typo" }) })).toThrow(/Did you mean "execute"/);
});

describe("as a file", () => {
  const profile = {
    systemPromptSuffix: "Be brief.\n简洁: yes\n",
    excludedTools: ["grep"],
    generalPurposeSubagent: { enabled: false },
  };

  test.each(["yaml", "json"])("%s gives the same profile however it was saved", (format) => {
    const text = serializeProfile(profile, format);
    const saved = [
      text,
      `\uFEFF${text}`,
      text.replaceAll("\n", "\r\n"),
      `\n${text.trimEnd()}`,
      Buffer.from(`\uFEFF${text}`),
    ];
    if (format === "json") saved.push(text.replaceAll("  ", "\t"));
    for (const variant of saved) expect(parseHarnessProfileConfig(variant)).toEqual(profile);
    expect(parseHarnessProfileConfig(serializeProfile(profile))).toEqual(profile);
  });

  test.each([
    [Buffer.from("\uFEFFexcludedTools: [grep]", "utf16le"), /not UTF-8/],
    ["generalPurposeSubagent:\n\tenabled: false", /Tabs.*line 2/],
    ["excludedTools: [a]\nexcludedTools: [b]", /unique.*line 2/],
    ["generalPurposeSubagent:\n  enabled: no", /true or false/],
    ['excludedTools: ["send, pay"]', /"send, pay", but/],
    ["```yaml\nexcludedTools: []\n```", /line 1.*```yaml/],
    ["- grep", /map of fields/],
    ["extraMiddleware: []", /is code/],
  ])("one that is unclear is refused with its cause: %#", (text, cause) => {
    expect(() => parseHarnessProfileConfig(text)).toThrow(cause);
  });
});

test("an exclusion also covers the tools that a fragment brings along", async () => {
  registerHarnessProfile("along", { excludedTools: ["cancel_async_task", "read_file"] });
  const model = cast({}, { provider: "along" });
  const subagents = [{ name: "slow", description: "S", async: true }];
  await createDeepAgent({ model, subagents, checkpointer: new MemorySaver() }).invoke({ messages: "go" }, thread());
  const tools = toolsOf(model.requests[0]);
  expect(["start_async_task", "cancel_async_task", "read_file"].filter((name) => name in tools)).toEqual([
    "start_async_task",
  ]);
});
