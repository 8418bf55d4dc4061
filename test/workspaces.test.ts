import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import {
  createAgent,
  createBareAgent,
  createBuiltinTools,
  createFilesystemMiddleware,
  createSubAgentMiddleware,
  defineAgent,
  MemorySaver,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { hasSandbox, processesWith, tempHome, uniqueSleep, withoutSandbox } from "./shell-support";
import { calls, tempDir, thread } from "./support";

let all = "";
beforeEach(() => {
  all = join(tempHome(), ".agent", "workspaces");
});

const write = (file_path, content = "x") => ["write_file", { file_path, content }];
const execute = (command) => ["execute", { command }];
/** A model that makes these calls in one reply, and then answers. */
const doing = (...pairs) => scriptedModel(({ messages }) => (messages.at(-1).role === "user" ? calls(...pairs) : "ok"));
const read = (...path) => readFileSync(join(...path), "utf8");

async function resultsOf(agent) {
  expect(await agent.prompt("go")).toMatchObject({ subtype: "success" });
  return (await agent.messages()).filter(({ role }) => role === "tool");
}

describe("a workspace", () => {
  const model = doing(write("a.txt"));

  test("is found by the agent's name, by its session, or by the path given", async () => {
    const chosen = join(tempDir(), "chosen");
    const agents = [{ name: "后端 agent" }, { threadId: "s1" }, { name: "other", workspace: chosen }].map((options) =>
      createAgent({ model, ...options }),
    );
    expect(existsSync(all)).toBe(false);
    expect(agents.map(({ workspace }) => workspace)).toEqual([join(all, "后端 agent"), join(all, "agent-s1"), chosen]);
    for (const agent of agents) {
      await agent.prompt("go");
      expect(read(agent.workspace, "a.txt")).toBe("x");
    }
    expect(createAgent({ model, workspace: "./here" }).workspace).toBe(resolve("here"));
  });

  test("is named in the prompt, which asks for paths and verification", async () => {
    const agent = createAgent({ model: scriptedModel(({ system }) => system), name: "a", systemPrompt: "Be brief." });
    const { result } = await agent.prompt("hi");
    expect(result.startsWith("Be brief.")).toBe(true);
    expect(result).toContain(join(all, "a"));
    expect(result).toMatch(/which paths.*how you verified/);
  });

  test.for(["..", "../up", "/etc", "a/b", "a\\b", ".", "", "a\0", "长".repeat(86)])("cannot be named %j", (name) => {
    expect(() => createAgent({ model, name })).toThrow("cannot name a workspace's folder");
  });

  test("of any thread id is one folder of its own", async () => {
    const ids = ["../../up", ".._.._up", "______up", "Up", "up", "a+b", "长".repeat(100)];
    const folders = ids.map((threadId) => createAgent({ model, threadId }).workspace);
    expect(new Set(folders.map((folder) => folder.toLowerCase())).size).toBe(ids.length);
    expect(new Set(folders.map(dirname))).toEqual(new Set([all]));
  });

  test("without a name is not shared between the threads of one graph", async () => {
    const agent = createAgent({ model, checkpointer: new MemorySaver() });
    for (const id of ["one", "two"]) await agent.invoke({ messages: "go" }, thread(id));
    expect(readdirSync(all)).toEqual(["agent-one", "agent-two"]);
  });

  test("of each spawn is its own, below the definition's name", async () => {
    const definition = defineAgent({ model, name: "worker" });
    const spawns = [definition.spawn(), definition.spawn()];
    for (const agent of spawns) await agent.prompt("go");
    expect(readdirSync(join(all, "worker"))).toEqual(spawns.map(({ threadId }) => threadId).sort());
    expect(spawns.map(({ workspace }) => read(workspace, "a.txt"))).toEqual(["x", "x"]);
  });

  test("is shared with the agent's subagents", async () => {
    const subagents = [{ name: "writer", description: "Writes", model }];
    const agent = createAgent({
      model: doing(["task", { description: "write", subagent_type: "writer" }]),
      workspace: true,
      middleware: [createSubAgentMiddleware({ subagents })],
    });
    await agent.prompt("go");
    expect(read(agent.workspace, "a.txt")).toBe("x");
  });

  test.for([...(hasSandbox ? ["sandbox"] : []), "unconfined"])(
    "means the same to tools and the %s shell",
    async (shell) => {
      const folder = join(all, "a");
      const steps = [write("lib/a.txt", "one"), execute(`cat lib/a.txt ${folder}/lib/a.txt > b.txt`)];
      const model = doing(...steps, ["read_file", { file_path: `${folder}/b.txt` }], write("/a.txt"));
      const [wrote, , shown, refused] = await resultsOf(createAgent({ model, name: "a", shell }));
      expect(wrote.content).toContain(`${folder}/lib/a.txt`);
      expect(shown.content).toContain("oneone");
      expect(refused).toMatchObject({ status: "error", content: expect.stringContaining("outside") });
    },
  );

  test.skipIf(!hasSandbox)("is closed to other agents", async () => {
    await createAgent({ model: doing(write("plan.txt", "private plan")), name: "a" }).prompt("go");
    const model = doing(["read_file", { file_path: "../a/plan.txt" }], execute("cat ../a/plan.txt"));
    const results = await resultsOf(createAgent({ model, name: "b" }));
    expect(results.map(({ status }) => status)).toEqual(["error", "error"]);
  });

  test("asks before each command where there is no sandbox, unless the host chose an unconfined shell", async () => {
    withoutSandbox();
    const model = doing(execute("echo ran > ran.txt"));
    const agent = createAgent({ model });
    expect((await agent.prompt("go")).approvals).toMatchObject([
      { description: expect.stringContaining("no sandbox") },
    ]);
    expect(readdirSync(agent.workspace)).toEqual([]);
    await agent.prompt({ decisions: [{ type: "approve" }] });
    expect(read(agent.workspace, "ran.txt")).toBe("ran\n");
    expect(await resultsOf(createAgent({ model, shell: "unconfined" }))).toMatchObject([{ status: "success" }]);
  });

  test("ends its command when the prompt is aborted", async () => {
    const [sleep, stop] = [uniqueSleep(), new AbortController()];
    const agent = createAgent({ model: doing(execute(sleep)), shell: hasSandbox ? "sandbox" : "unconfined" });
    const running = agent.prompt("go", { signal: stop.signal });
    await vi.waitFor(() => expect(processesWith(sleep)).toBe(1), 15_000);
    stop.abort();
    expect((await running).subtype).toBe("error_abort");
    await vi.waitFor(() => expect(processesWith(sleep)).toBe(0), 15_000);
  });

  test("is not needed for a replay, even from another home folder", async () => {
    const shell = hasSandbox ? "sandbox" : "unconfined";
    const options = { model: doing(write("a.txt"), execute("cat a.txt")), checkpointer: new MemorySaver(), shell };
    await createAgent({ ...options, threadId: "t" }).prompt("go");
    rmSync(all, { recursive: true });
    const otherHome = tempHome();
    const { values, divergence } = await createAgent(options).replay(thread());
    expect(divergence).toBeUndefined();
    expect(values.messages[3].content).toBe("x");
    expect([existsSync(all), readdirSync(otherHome)]).toEqual([false, []]);
  });

  test("refuses options that contradict each other or are unknown", () => {
    expect(() => createAgent({ model, shell: "sandboxx" })).toThrow('Did you mean "sandbox"?');
    expect(() => createAgent({ model, shell: { mode: "unconfined", network: false } })).toThrow('no option "network"');
    expect(() => createAgent({ model, shell: "unconfined", workspace: false })).toThrow("belongs to the workspace");
    expect(() => createAgent({ model, workspace: "~/a" })).toThrow("os.homedir()");
    const middleware = [createFilesystemMiddleware()];
    expect(() => createAgent({ model, workspace: true, middleware })).toThrow("its own file tools");
  });
});

describe("createBuiltinTools", () => {
  const using = (options, ...pairs) => createBareAgent({ model: doing(...pairs), tools: createBuiltinTools(options) });

  test("lands every one of many parallel edits, from several agents at once", async () => {
    const cwd = tempDir();
    const numbers = Array.from({ length: 24 }, (_, index) => index);
    writeFileSync(join(cwd, "f"), numbers.map((n) => `<${n}>`).join("\n"));
    const edits = numbers.map((n) => ["edit_file", { file_path: "f", old_string: `<${n}>`, new_string: `[${n}]` }]);
    await Promise.all([edits.slice(0, 12), edits.slice(12)].map((share) => resultsOf(using({ cwd }, ...share))));
    expect(read(cwd, "f")).toBe(numbers.map((n) => `[${n}]`).join("\n"));
  });

  test("runs a reply's calls in order", async () => {
    const steps = [
      write("a", "one"),
      ["read_file", { file_path: "a" }],
      execute("cat a > b"),
      ["read_file", { file_path: "b" }],
    ];
    const results = await resultsOf(using({ cwd: tempDir(), shell: "unconfined" }, ...steps));
    expect([results[1].content, results[3].content]).toEqual(Array(2).fill(expect.stringContaining("one")));
  });

  test.for([
    ["file tools", (path) => write(path)],
    ...(hasSandbox ? [["shell", (path) => execute(`printf x > ${path}`)]] : []),
  ])("lets its %s write in each allowed folder and nowhere else", async ([, writing]) => {
    const [cwd, second, outside] = [tempDir(), tempDir(), tempDir()];
    symlinkSync(outside, join(cwd, "link"));
    const paths = ["a", `${second}/b`, `${outside}/c`, `../${outside.split("/").pop()}/d`, "link/e"];
    const results = await resultsOf(using({ cwd, allowedDirectories: [cwd, second] }, ...paths.map(writing)));
    expect(results.map(({ status }) => status)).toEqual(["success", "success", "error", "error", "error"]);
    expect([read(cwd, "a"), read(second, "b"), readdirSync(outside)]).toEqual(["x", "x", []]);
  });

  test("asks about each command in turn where there is no sandbox", async () => {
    withoutSandbox();
    const cwd = tempDir();
    const agent = using({ cwd }, execute("echo a > a"), execute("echo b > b"));
    expect((await agent.prompt("go")).approvals).toMatchObject([{ args: { command: "echo a > a" } }]);
    expect((await agent.prompt({ decisions: [{ type: "reject" }] })).subtype).toBe("interrupted");
    expect((await agent.prompt({ decisions: [{ type: "approve" }] })).subtype).toBe("success");
    expect(readdirSync(cwd)).toEqual(["b"]);
  });

  test("can leave the shell out, and refuses a cwd that is not allowed", () => {
    expect(createBuiltinTools({ shell: false }).map(({ name }) => name)).not.toContain("execute");
    expect(() => createBuiltinTools({ cwd: tempDir(), allowedDirectories: [tempDir()] })).toThrow("must be in one of");
    expect(() => createBuiltinTools({ allowedDirectories: "." })).toThrow("allowedDirectories takes paths");
  });
});

test("a path from the root or the home folder is refused with the spelling that works", async () => {
  const cwd = tempDir();
  const write = createBuiltinTools({ cwd }).find(({ name }) => name === "write_file");
  const said = (file_path) => write.invoke({ file_path, content: "" }).then(JSON.stringify, String);
  expect(await said("/notes/a.txt")).toContain("leave it out: notes/a.txt");
  expect(await said("../a.txt")).not.toContain("leave it out");
  expect(await said("~/a.txt")).toContain(`relative to ${cwd}`);
});
