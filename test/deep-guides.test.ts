import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { transformSync } from "esbuild";
import * as glassgraph from "glassgraph";
import { strictServer } from "glassgraph/testing";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { results, task, texts, write } from "./delegation.js";
import { postgresTest, postgresUrl } from "./postgres.js";
import { calls, tempDir, thread } from "./support.js";

// Two guides that other people wrote for deepagents. They are not part of this project, so without them this skips.
const FOLDER = resolve("../shared/seeds");
const ENTRY = pathToFileURL(resolve("dist/index.js")).href;

function guide(number) {
  const name = existsSync(FOLDER) && readdirSync(FOLDER).find((file) => file.startsWith(number));
  return name ? readFileSync(join(FOLDER, name), "utf8") : "";
}

/** The guide has no code fences. A program is a run of lines that start like code, or stand inside brackets. */
function programsOf(text) {
  const programs = [];
  let depth = 0;
  let inside = false;
  for (const line of text.split("\n").filter((line) => line.trim())) {
    const isCode = depth > 0 || /^(import |const |let |await |if \(|\/\/ |"|\w+: \[)/.test(line);
    if (isCode && !inside) programs.push("");
    if (isCode) programs.push(`${programs.pop()}${line}\n`);
    if (isCode) depth += (line.match(/[([{]/g)?.length ?? 0) - (line.match(/[)\]}]/g)?.length ?? 0);
    inside = isCode;
  }
  return programs;
}

const ran = [];
const stub = (name) => glassgraph.tool(() => ran.push(name) && `${name} ran`, { name });

/** What the guide's programs use and leave to the reader. */
const READERS_OWN = {
  getWeather: stub("get_weather"),
  internetSearch: stub("internet_search"),
  deleteFile: stub("delete_file"),
  sendEmail: stub("send_email"),
  validateEmail: stub("validate_email"),
  webSearch: stub("web_search"),
  databaseQuery: stub("database_query"),
  customGraph: new glassgraph.StateGraph(glassgraph.MessagesAnnotation)
    .addNode("analyze", () => ({ messages: [["assistant", "analyzed"]] }))
    .addEdge(glassgraph.START, "analyze"),
  config: thread("guide"),
};

/** Runs a program as a module in an empty folder, with only its imports changed. Gives its top-level variables. */
async function run(program, earlier = {}) {
  const source = program.replace(/from "(deepagents|langchain|@langchain\/[^"]+)"/g, `from "${ENTRY}"`);
  const imported = [...source.matchAll(/import \{(.*)\} from "file:/g)].flatMap(([, names]) => names.match(/\w+/g));
  expect(imported.filter((name) => !(name in glassgraph) && name !== "CompiledSubAgent")).toEqual([]);
  for (const [name, value] of Object.entries({ ...glassgraph, ...READERS_OWN, ...earlier })) vi.stubGlobal(name, value);
  const declared = [...source.matchAll(/^(?:const|let) (\w+)/gm)].map(([, name]) => name);
  const module = `${source.replace('"zod"', `"${pathToFileURL(resolve("node_modules/zod/index.js"))}"`)}export { ${declared} };`;
  const [home, dir] = [process.cwd(), tempDir()];
  writeFileSync(join(dir, "program.mjs"), transformSync(module, { loader: "ts" }).code);
  process.chdir(dir);
  onTestFinished(() => process.chdir(home));
  return { ...(await import(/* @vite-ignore */ join(dir, "program.mjs"))) };
}

/** The servers' model. A message that is a JSON list of calls gets those, and results are repeated as the answer. */
function obey({ messages }) {
  const last = messages.at(-1);
  const text = glassgraph.textOf(last.content);
  if (last.role === "tool") return text;
  if (text.startsWith("[")) return calls(...JSON.parse(text));
  if (text.includes("temp.txt")) return calls(["delete_file"]);
  if (text.includes("/memories/prefs.txt")) return calls(write("/memories/prefs.txt", "tea"));
  return text.includes("偏好") ? calls(read("/memories/prefs.txt")) : "hello";
}

const read = (file_path) => ["read_file", { file_path }];
const ask = (agent, id, ...made) => agent.invoke({ messages: JSON.stringify(made) }, thread(id));
const delegated = (name, ...made) => task(JSON.stringify(made), name);

describe.skipIf(!guide("000") || !guide("001"))("the programs of the deepagents guides", () => {
  const programs = programsOf(guide("000"));
  const having = (text) => programs.find((program) => program.includes(text));
  const servers = {};

  beforeAll(async () => {
    for (const [provider, protocol] of [
      ["ANTHROPIC", "anthropic"],
      ["OPENAI", "responses"],
    ]) {
      servers[provider] = await strictServer(protocol, obey);
    }
  });

  beforeEach(() => {
    for (const [provider, { baseURL, apiKey }] of Object.entries(servers)) {
      vi.stubEnv(`${provider}_BASE_URL`, baseURL);
      vi.stubEnv(`${provider}_API_KEY`, apiKey);
    }
  });

  afterAll(async () => {
    vi.unstubAllGlobals();
    await Promise.all(Object.values(servers).map((server) => server.close()));
    expect(Object.values(servers).flatMap(({ requests }) => requests.filter(({ refused }) => refused))).toEqual([]);
  });

  const writesAndReads = async (agent, path, readIn) => {
    await ask(agent, "writer", write(path, "kept"));
    return texts(await ask(agent, readIn, read(path)))[0];
  };

  /** For each program, some text that only it has, and what it must then be able to do. */
  const CHECKS = {
    my_tool: async ({ agent, result }) => {
      expect(result.messages.at(-1).content).toBe("hello");
      expect(texts(await ask(agent, "t", ["my_tool", { input: "x" }]))[0]).toMatch(/: x$/);
    },
    "import { StateBackend }": async ({ agent }) => {
      expect((await ask(agent, "t", write("/a", "1"))).files["/a"].content).toBe("1");
    },
    "import { FilesystemBackend }": async ({ agent }) => {
      await ask(agent, "t", write("/a", "1"));
      expect(readFileSync("agent-data/a", "utf8")).toBe("1");
    },
    "import { StoreBackend }": async ({ agent }) =>
      expect(await writesAndReads(agent, "/a", "other")).toContain("kept"),
    "import { CompositeBackend": async ({ agent }) => {
      expect(await writesAndReads(agent, "/memories/a", "other")).toContain("kept");
      expect(await writesAndReads(agent, "/a", "other")).not.toContain("kept");
    },
    "todoListMiddleware(": async ({ agent }) => {
      const todos = [{ content: "Plan", status: "pending" }];
      expect((await ask(agent, "t", ["write_todos", { todos }])).todos).toEqual(todos);
    },
    "createFilesystemMiddleware(": async ({ agent }) => {
      expect((await ask(agent, "t", write("/a", "1"))).files["/a"].content).toBe("1");
      expect(servers.ANTHROPIC.requests.at(-1).body.tools.find(({ name }) => name === "ls").description).toMatch(
        / ls /,
      );
    },
    "createSubAgentMiddleware(": async ({ agent }) => {
      expect(texts(await ask(agent, "t", delegated("weather", ["get_weather"])))).toEqual(["get_weather ran"]);
      expect(servers.OPENAI.requests.at(-1).body.model).toBe("gpt-4o");
    },
    "const researchSubagent": async ({ agent }) => {
      const result = await ask(agent, "t", delegated("research-agent", ["internet_search"]), task("hi"));
      expect(texts(result)).toEqual(["internet_search ran", "hello"]);
    },
    "const customSubagent": async ({ customSubagent }) => {
      const agent = glassgraph.createDeepAgent({ subagents: [customSubagent] });
      expect(texts(await ask(agent, "t", task("x", customSubagent.name)))).toEqual(["analyzed"]);
    },
    "interruptOn:": async ({ agent }) => {
      const { result } = await run(having("__interrupt__"), { agent });
      expect([result.__interrupt__, texts(result)]).toEqual([undefined, ["delete_file ran"]]);
      expect(ran.filter((name) => name === "delete_file")).toHaveLength(1);
      const [{ value }] = (await ask(agent, "mail", ["send_email"])).__interrupt__;
      expect(value.reviewConfigs[0].allowedDecisions).toEqual(["approve", "reject"]);
    },
    "new StateBackend(config),\n": async ({ agent }) => {
      await run(having("thread-2"), { agent });
      expect(JSON.stringify(servers.ANTHROPIC.requests.at(-1).body.messages.at(-1))).toContain("tea");
    },
    "skills:": async ({ agent }) => {
      const files = { "/skills/skill-name/SKILL.md": guide("000").match(/^---\n.*?^---\n/ms)[0] };
      expect((await agent.invoke({ messages: "hi", files })).skillErrors).toEqual([]);
      expect(JSON.stringify(servers.ANTHROPIC.requests.at(-1).body.system)).toContain("/skills/skill-name/SKILL.md");
    },
    "const emailAgent": async ({ emailAgent }) => {
      const agent = glassgraph.createDeepAgent({ subagents: [emailAgent] });
      expect(texts(await ask(agent, "t", delegated(emailAgent.name, ["validate_email"])))).toEqual([
        "validate_email ran",
      ]);
    },
    "const subagents": async ({ subagents }) => {
      const result = await ask(
        glassgraph.createDeepAgent({ subagents }),
        "t",
        ...subagents.map(({ name }) => task("hi", name)),
      );
      expect(texts(result)).toEqual(["hello", "hello"]);
      expect(servers.OPENAI.requests.at(-1).body.model).toBe("gpt-4o-mini");
    },
  };

  test.each(Object.entries(CHECKS))("the one with %j runs", async (text, check) => check(await run(having(text))));

  postgresTest("the one with a PostgresStore runs", async () => {
    vi.stubEnv("DATABASE_URL", await postgresUrl());
    const { store } = await run(having("PostgresStore"));
    await store.put(["notes"], "drink", { name: "tea" });
    expect((await store.get(["notes"], "drink")).value).toEqual({ name: "tea" });
    await store.close();
  });

  test("none is left out", () => {
    // Two go on from the program before them. One needs Postgres and has its own test, and one is only two strings.
    const covered = [...Object.keys(CHECKS), "__interrupt__", "thread-2", "PostgresStore", '// ✅ 好\n"'].map(having);
    expect(covered.sort()).toEqual([...programs].sort());
  });

  test("the second guide's one call runs, also with every option in its table", async () => {
    const [call] = guide("001").match(/createDeepAgent\(\{.*?\}\)/);
    const basic = {
      model: "anthropic:claude-sonnet-4-20250514",
      tools: [READERS_OWN.webSearch],
      systemPrompt: "Help.",
    };
    const { agent } = await run(`const agent = ${call};\n`, basic);
    expect(texts(await ask(agent, "t", ["web_search"]))).toEqual(["web_search ran"]);

    const options = {
      ...basic,
      memory: ["/AGENTS.md"],
      skills: ["/skills/"],
      backend: new glassgraph.StateBackend(),
      permissions: [{ operations: ["write"], paths: ["/AGENTS.md"], mode: "deny" }],
      subagents: [{ name: "helper", description: "Helps" }],
      middleware: [glassgraph.todoListMiddleware()],
      interruptOn: { delete: true },
      responseFormat: z.object({ ok: z.boolean() }),
      contextSchema: z.object({ userId: z.string().optional() }),
    };
    const table = [...guide("001").matchAll(/^([a-z]\w+) \|/gm)].map(([, name]) => name);
    expect(Object.keys(options).sort()).toEqual(table.sort());
    const full = glassgraph.createDeepAgent({ ...options, checkpointer: new glassgraph.MemorySaver() });
    const result = await ask(full, "t", write("/AGENTS.md", "x"), task("hi", "helper"), ["final_answer", { ok: true }]);
    expect(results(result).map(({ status }) => status)).toEqual(["error", "success", "success"]);
    expect(result.structuredResponse).toEqual({ ok: true });
  });
});
