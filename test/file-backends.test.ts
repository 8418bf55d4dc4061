import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import {
  buildLoop,
  Command,
  CompositeBackend,
  createFileTools,
  createReactAgent,
  FilesystemBackend,
  filesField,
  hostFolders,
  InMemoryStore,
  MemorySaver,
  openFiles,
  SqliteSaver,
  StateBackend,
  StoreBackend,
} from "glassgraph";
import { backendContract, scriptedModel } from "glassgraph/testing";
import { describe, expect, test } from "vitest";
import { ask, BACKENDS, edit, fileAgent, folderOf, read, remove, resultsOf, sqliteStore, use, write } from "./files.js";
import { runProgram } from "./program.js";
import { calls, tempDir, thread } from "./support.js";

/** A backend with only the methods that are required. */
function minimal(inner) {
  const methods = ["stat", "read", "write", "delete", "list"];
  return Object.fromEntries(methods.map((name) => [name, (...args) => inner[name](...args)]));
}

const CONTRACTED = {
  ...BACKENDS,
  "the run's store": () => new StoreBackend(),
  "five methods": () => minimal(new StateBackend()),
};

describe.each(Object.entries(CONTRACTED))("the contract of %s", (_, make) => {
  for (const { name, run } of backendContract(make)) test(name, run);
});

test("the contract fails a backend that ignores versions", async () => {
  const inner = new StateBackend();
  const careless = {
    ...minimal(inner),
    write: (path, content, _, scope) => inner.write(path, content, undefined, scope),
  };
  const outcomes = await Promise.allSettled(backendContract(() => careless).map(({ run }) => run()));
  expect(outcomes.filter(({ status }) => status === "rejected")).toHaveLength(3);
});

const LETTERS = [..."abcde"];
const fiveEdits = (path) => LETTERS.map((letter) => edit(path, letter, letter.toUpperCase()));

describe.each(Object.entries(BACKENDS))("on %s", (_, make) => {
  test.each(["/f.txt", "/mnt/f.txt"])("five edits of %s in one turn all land", async (path) => {
    const agent = fileAgent({ backend: make() }, { checkpointer: new MemorySaver() });
    await agent.invoke(ask(write(path, LETTERS.join("\n"))), thread());
    await agent.invoke(ask(...fiveEdits(path)), thread());
    const [page] = resultsOf(await agent.invoke(ask(read(path)), thread()));
    expect(page).toBe("1\tA\n2\tB\n3\tC\n4\tD\n5\tE\n[Lines 1-5 of 5.]");
  });

  test("they land too as free-standing tools, which a node runs together", async () => {
    const model = scriptedModel([
      calls(write("/f", "a b c d e")),
      calls(...fiveEdits("/f")),
      calls(read("/f")),
      "Done.",
    ]);
    const fragments = [{ name: "state", state: { files: filesField } }];
    const graph = buildLoop({ model, tools: createFileTools({ backend: make() }), fragments });
    const result = await graph.compile({ checkpointer: new MemorySaver() }).invoke({ messages: "Go" }, thread());
    expect(resultsOf(result).at(-1)).toContain("A B C D E");
  });
});

test("free-standing tools lose no edit when a pause splits their batch", async () => {
  const permissions = [{ operations: ["write"], paths: ["/asked"], mode: "ask" }];
  const model = scriptedModel([calls(edit("/f", "a", "A"), write("/asked"), edit("/f", "b", "B")), "Done."]);
  const fragments = [{ name: "state", state: { files: filesField } }];
  const builder = buildLoop({ model, tools: createFileTools({ permissions }), fragments });
  const agent = builder.compile({ checkpointer: new MemorySaver() });
  await agent.invoke({ messages: "Go", files: { "/f": "a b" } }, thread());
  const { files } = await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), thread());
  expect([files["/f"].content, files["/asked"].content]).toEqual(["A B", "new"]);
});

describe("one file, many writers", () => {
  test.each(["disk", "store"])("threads that edit a file on %s lose nothing", async (kind) => {
    const backend = BACKENDS[kind]();
    await openFiles(backend).write("/log", "END");
    const agent = fileAgent({ backend }, { checkpointer: new MemorySaver() });
    const marks = (id) => LETTERS.map((letter) => `${id}${letter}`);
    const run = (id) => agent.invoke(ask(...marks(id).map((mark) => edit("/log", "END", `${mark} END`))), thread(id));
    await Promise.all(["1", "2", "3"].map(run));
    expect((await openFiles(backend).readText("/log")).split(" ").sort()).toEqual(
      [...["1", "2", "3"].flatMap(marks), "END"].sort(),
    );
  });

  test("nor do processes", async () => {
    const { rootDir } = folderOf({ log: "END" });
    const program = `import { FilesystemBackend, openFiles } from "glassgraph/backends";
      const files = openFiles(new FilesystemBackend({ rootDir: process.argv[1] }));
      for (let i = 0; i < 40; i++) await files.edit("/log", { oldText: "END", newText: "x END" });`;
    const run = () => runProgram(program, [rootDir]);
    await Promise.all([run(), run(), run()]);
    expect(readFileSync(join(rootDir, "log"), "utf8")).toBe(`${"x ".repeat(120)}END`);
    expect(readdirSync(rootDir)).toEqual(["log"]);
  });

  test("the lock of a process that died is hidden, and taken over", async () => {
    const { rootDir, backend } = folderOf({ f: "old" });
    const lock = join(rootDir, `.glassgraph-${createHash("sha256").update("f").digest("hex").slice(0, 16)}.lock`);
    writeFileSync(lock, "half");
    utimesSync(lock, 0, 0);
    const results = await use({ backend }, ["ls"], ["glob", { pattern: "*" }], edit("/f", "old", "new"));
    expect(results).toEqual(["/f (3 bytes)", "/f", "Edited /f: 1 replacement."]);
    expect(readdirSync(rootDir)).toEqual(["f"]);
  });
});

describe("the state's files", () => {
  test("are given as input in any usual form, and come back as records", async () => {
    const bytes = new Uint8Array([0, 255]);
    const files = { "a.md": "text", "/b": { content: ["x", "y"], created_at: "2020-01-01" }, "/c": bytes, "/d": "" };
    const result = await fileAgent().invoke({ ...ask(edit("/b", "x", "z"), remove("/d")), files });
    expect(result.files).toEqual({
      "/a.md": { content: "text", mimeType: "text/markdown" },
      "/b": { content: "z\ny", mimeType: "text/plain", created_at: "2020-01-01", modified_at: expect.any(String) },
      "/c": { content: bytes, mimeType: "application/octet-stream" },
    });
  });

  test.each([
    [{ "/a": 5 }, /must be text, bytes/],
    [{ a: "1", "/a": "2" }, /names \/a again/],
    [{ "../a": "" }, /outside the root/],
    [["/a"], /must be an object/],
  ])("refuse %j", (files, message) => expect(fileAgent().invoke({ ...ask(), files })).rejects.toThrow(message));

  test("pass from one graph to another without a copy", () => {
    const files = filesField.reducer({}, filesField.parse({ a: "text" }));
    expect(filesField.reducer({}, filesField.parse(files))).toBe(files);
    expect(Object.keys(filesField.reducer({ "/b": files["/a"] }, files))).toEqual(["/b", "/a"]);
  });

  test("have a folder for just as long as a file is in it", async () => {
    const steps = [write("/d/a"), write("/d/b"), remove("/d/b"), write("/d"), remove("/d/a"), write("/d")];
    expect((await use({}, ...steps)).slice(3)).toEqual([
      "Error: /d is a folder, not a file.",
      "Deleted /d/a.",
      "Wrote /d.",
    ]);
  });

  test("hold the folders for results and history, whatever the backend", async () => {
    const { rootDir, backend } = folderOf({ "a.txt": "needle" });
    const files = { "/large_tool_results/1": "a needle" };
    const input = ask(write("/conversation_history/x"), ["grep", { pattern: "needle" }], read("/large_tool_results/1"));
    const result = await fileAgent({ backend }).invoke({ ...input, files });
    expect(resultsOf(result).slice(1)).toEqual([
      "/a.txt:1:needle\n/large_tool_results/1:1:a needle",
      "1\ta needle\n[Lines 1-1 of 1.]",
    ]);
    expect(resultsOf(result)[0]).toContain("hold saved context only");
    expect(readdirSync(rootDir)).toEqual(["a.txt"]);
  });
});

describe("routes", () => {
  test("the longest wins, hides what it covers, and stays when its files go", async () => {
    const [outer, inner] = [folderOf({ "in/hidden": "x", "own.txt": "x" }), folderOf({ seen: "x" })];
    const routes = { "/m/": outer.backend, "/m/in": inner.backend, "/tmp/": new StateBackend() };
    const backend = new CompositeBackend(new StateBackend(), routes);
    const steps = [write("/mm", "x"), write("/tmp/mm", "x"), ["glob", { pattern: "**" }], ["ls"], remove("/m/in")];
    expect((await use({ backend }, ...steps)).slice(2)).toEqual([
      "/m/in/seen\n/m/own.txt\n/mm\n/tmp/mm",
      "/m/\n/mm (1 bytes)\n/tmp/",
      "Error: /m/in cannot be deleted, only what is in it.",
    ]);
  });

  test.each([
    [() => new CompositeBackend(new StoreBackend(), { "/m/": new StoreBackend() }), /its own namespace/],
    [() => new CompositeBackend(new StateBackend(), { "/m/": {} }), /for \/m lacks the methods stat, read/],
    [() => new FilesystemBackend({ root_dir: "." }), /Did you mean "rootDir"/],
    [() => new FilesystemBackend({ rootDir: "~/x" }), /homedir/],
    [() => new FilesystemBackend({ virtualMode: false }), /always confined/],
    [() => new StoreBackend({ namespaces: [] }), /Did you mean "namespace"/],
    [() => fileAgent({ customToolDescriptions: { readfile: "" } }), /Did you mean "read_file"/],
    [() => fileAgent({ backend: async () => new StateBackend() }), /must not be async/],
  ])("a mistake is refused at once: %#", (make, message) => expect(make).toThrow(message));
});

describe("long-term memory", () => {
  const backend = (config) =>
    new CompositeBackend(new StateBackend(config), { "/memories/": new StoreBackend(config) });
  const as = (userId, id) => ({ ...thread(id), context: { userId } });

  test("survives a restart in the threads' own file, for its user alone, also after a resume", async () => {
    const path = join(tempDir(), "agent.db");
    async function withAgent(work) {
      const [checkpointer, store] = [new SqliteSaver(path), sqliteStore(path)];
      const permissions = [{ operations: ["write"], paths: ["/memories/**"], mode: "ask" }];
      const result = await work(fileAgent({ backend, permissions }, { checkpointer, store }));
      await Promise.all([checkpointer.close(), store.close()]);
      return result;
    }
    await withAgent((agent) => agent.invoke(ask(write("/draft"), write("/memories/me.md", "tea")), as("u1", "1")));
    const approve = new Command({ resume: { decisions: [{ type: "approve" }] } });
    await withAgent((agent) => agent.invoke(approve, thread("1")));

    const look = ask(["grep", { pattern: "e" }]);
    const seenBy = async (config) => resultsOf(await withAgent((agent) => agent.invoke(look, config)))[0];
    expect(await seenBy(as("u1", "2"))).toBe("/memories/me.md:1:tea");
    expect(await seenBy({ configurable: { thread_id: "3", user_id: "u1" } })).toBe("/memories/me.md:1:tea");
    expect(await seenBy(as("u2", "4"))).toBe("No matches.");
    expect(await seenBy(as("u1/filesystem", "5"))).toBe("No matches.");
    expect(await seenBy(thread("6"))).toBe("No matches.");
  });

  test("is shared where a namespace says so, and the host can fill it", async () => {
    const store = new InMemoryStore();
    const shared = new StoreBackend({ namespace: ({ context }) => ["teams", context.team] });
    await openFiles(shared, { store, context: { team: "red" } }).write("/rules.md", "be kind");
    const run = (team) =>
      fileAgent({ backend: shared }, { store }).invoke(ask(["ls"]), { context: { userId: 7, team } });
    expect(resultsOf(await run("red"))).toEqual(["/rules.md (7 bytes)"]);
    expect(resultsOf(await run("blue"))).toEqual(["/ is empty."]);
  });

  test("says so when there is no store", async () => {
    expect(await use({ backend }, write("/memories/a"))).toEqual([expect.stringMatching(/StoreBackend has no store/)]);
  });
});

describe("with a shell", () => {
  class WithShell extends FilesystemBackend {
    async execute(command) {
      const { code = 0, stdout } = await promisify(execFile)("sh", ["-c", command], { cwd: this.rootDir }).catch(
        (e) => e,
      );
      return { output: stdout, exitCode: code, truncated: false };
    }
  }

  test("execute is offered, in turn with the file tools, and a failure keeps its output", async () => {
    const { rootDir } = folderOf({});
    const steps = [write("/a", "x".repeat(9000)), ["execute", { command: "cat a; exit 3" }], read(join(rootDir, "a"))];
    const { messages } = await fileAgent({ backend: () => new WithShell({ rootDir }) }).invoke(ask(...steps));
    expect(messages[3]).toMatchObject({ status: "error", content: `${"x".repeat(9000)}\n[Exit code 3.]` });
    expect(messages[4].content).toContain("[Lines 1-1 of 1.]");
    expect(createFileTools().map(({ name }) => name)).not.toContain("execute");
  });

  test("a folder that repeats the root's own path is listed so that it can be read", async () => {
    const { rootDir } = folderOf({});
    folderOf({ [`${rootDir}/a`]: "inner", a: "outer" }, rootDir);
    const options = { backend: new WithShell({ rootDir }) };
    const [listed] = await use(options, ["grep", { pattern: "inner", output_mode: "files_with_matches" }]);
    expect((await use(options, read(listed)))[0]).toContain("inner");
  });

  test("hostFolders takes the host's paths, within its folders only", async () => {
    const [first, second, other] = [folderOf({ a: "1" }), folderOf({ b: "2" }), folderOf({})];
    const steps = [
      read("a"),
      edit(join(second.rootDir, "b"), "2", "3"),
      write(join(other.rootDir, "c")),
      write("../d"),
    ];
    const tools = createFileTools({ backend: hostFolders([first.rootDir, second.rootDir]) });
    const result = await createReactAgent({ llm: scriptedModel([calls(...steps), "Done."]), tools }).invoke(ask());
    const refused = expect.stringMatching(/outside the allowed folders/);
    expect(resultsOf(result)).toEqual(["1\t1\n[Lines 1-1 of 1.]", expect.stringMatching(/^Edited/), refused, refused]);
    expect(readdirSync(other.rootDir)).toEqual([]);
  });
});

test("a run on disk and in a store replays when both are gone", async () => {
  const { rootDir, backend: disk } = folderOf({ "a.txt": "one" });
  const backend = new CompositeBackend(disk, { "/memories/": new StoreBackend(), "/tmp/": new StateBackend() });
  const checkpointer = new MemorySaver();
  const steps = [edit("/a.txt", "one", "two"), write("/memories/m"), write("/tmp/t"), ["grep", { pattern: "w" }]];
  const result = await fileAgent({ backend }, { checkpointer, store: new InMemoryStore() }).invoke(
    ask(...steps),
    thread(),
  );
  rmSync(rootDir, { recursive: true });
  const { values, divergence } = await fileAgent({ backend }, { checkpointer }).replay(thread());
  expect(divergence).toBeUndefined();
  expect(values).toEqual(result);
  expect(existsSync(rootDir)).toBe(false);
});

test("only the tools that are safe to repeat are idempotent", () => {
  const unsafe = (backend) =>
    createFileTools({ backend }).flatMap((tool) => (tool.idempotent || tool.pure ? [] : tool.name));
  expect(unsafe(new StateBackend())).toEqual([]);
  expect(unsafe(new StoreBackend())).toEqual(["write_file", "edit_file", "delete"]);
});
