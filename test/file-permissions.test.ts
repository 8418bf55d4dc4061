import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  Command,
  CompositeBackend,
  createDeepAgent,
  FilePolicy,
  MemorySaver,
  StateBackend,
  StoreBackend,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { describe, expect, test } from "vitest";
import { ask, BACKENDS, edit, fileAgent, folderOf, read, remove, resultsOf, use, write } from "./files.js";
import { calls, thread } from "./support.js";

const rule = (mode, paths, operations = ["read", "write"]) => ({ operations, paths: [paths].flat(), mode });
const denied = expect.stringMatching(/^Error: Permission denied/);

function withLinks(files, links) {
  const made = folderOf(files);
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(made.rootDir, path));
  return made;
}

describe("the root folder", () => {
  test("holds against every path, link and pattern, and no message names it", async () => {
    const links = { file: "../secret", dir: "..", dangling: "../made", loop: "loop", twin: "../root-twin" };
    const { rootDir, backend } = withLinks({ "in/ok": "fine" }, links);
    const outer = dirname(rootDir);
    folderOf({ secret: "classified", "root-twin/secret": "classified" }, outer);
    const targets = [
      "../secret",
      "/in/../../secret",
      "file",
      "dir/secret",
      "twin/secret",
      "dangling",
      "dir/new/x",
      "loop",
    ];
    const attempts = [
      ...targets.flatMap((path) => [
        read(path),
        write(path, "x", { overwrite: true }),
        edit(path, "classified", "x"),
        ["grep", { pattern: "class", path }],
      ]),
      ...["..", "dir", "twin"].flatMap((path) => [
        ["ls", { path }],
        ["glob", { pattern: "*", path }],
      ]),
      ...["../*", "/../*", "{..,in}/*", "/dir/*"].map((pattern) => ["glob", { pattern }]),
      ...["../secret", "dir/secret", "dir/root-twin"].map(remove),
      write("x".repeat(300)),
      read("a\0b"),
    ];
    const sweeps = [
      ["ls"],
      ["glob", { pattern: "**" }],
      ["glob", { pattern: "dir/*" }],
      ["grep", { pattern: "class" }],
    ];
    const results = await use({ backend }, ...attempts, ...sweeps);
    expect(results.splice(-4)).toEqual(["/in/", "/in/ok", "No files match.", "No matches."]);
    expect(results.filter((result) => !result.startsWith("Error: ") || result.includes(outer))).toEqual([]);
    expect(readdirSync(outer)).toEqual(["root", "root-twin", "secret"]);
    expect(readFileSync(join(outer, "secret"), "utf8")).toBe("classified");
    expect(await use({ backend }, read(join(outer, "secret")))).toEqual([expect.stringMatching(/does not exist/)]);
  });

  test("a link inside it is followed by an edit, and is all that a delete removes", async () => {
    const { rootDir, backend } = withLinks({ "d/f": "old" }, { link: "d/f", dir: "d", out: ".." });
    await use({ backend }, edit("/link", "old", "new"));
    expect(lstatSync(join(rootDir, "link")).isSymbolicLink()).toBe(true);
    await use({ backend }, remove("/link"), remove("/dir"), remove("/out"));
    expect(readdirSync(rootDir)).toEqual(["d"]);
    expect(readFileSync(join(rootDir, "d/f"), "utf8")).toBe("new");
  });

  test("a pipe in it is refused and hangs nothing", async () => {
    const { rootDir, backend } = folderOf({});
    execFileSync("mkfifo", [join(rootDir, "pipe")]);
    expect(await use({ backend }, read("pipe"), edit("pipe", "a", "b"), ["grep", { pattern: "a" }])).toEqual([
      "Error: Cannot use /pipe: it is not a regular file.",
      "Error: Cannot use /pipe: it is not a regular file.",
      "No matches.",
    ]);
  });
});

describe("rules", () => {
  test.each([
    ["/secrets/**", ["/secrets", "/secrets/.a/b", "/secrets/a\nb"], ["/secrets2", "/a/secrets/b"]],
    ["/secrets", ["/secrets", "/secrets/a"], ["/secrets2"]],
    ["/secrets/", ["/secrets", "/secrets/a"], ["/secrets2"]],
    ["**/.env", ["/.env", "/a/.b/.env", "/a\nb/.env"], ["/a.env"]],
    ["/**/*.{pem,key}", ["/a.pem", "/a/b.key", "/a/\n.key"], ["/a.pem.txt"]],
    ["/*", ["/a", "/.a", "/\n"], ["/a/b"]],
    ["/app/(admin)/[id]/**", ["/app/(admin)/[id]/x"], ["/app/admin/[id]/x"]],
    ["/a|b/{c/**", ["/a|b/{c/x"], ["/a"]],
    ["/@(a|b)/**", ["/a/x", "/b/x"], ["/c/x"]],
    ["/**", ["/", "/a", "/a/b"], ["/large_tool_results/1"]],
    ["/large_tool_results/**", ["/large_tool_results/1"], ["/a"]],
  ])("a denial of %s", (pattern, covered, free) => {
    const policy = new FilePolicy([rule("deny", pattern)]);
    expect([...covered, ...free].filter((path) => policy.modeOf("read", path) === "deny")).toEqual(covered);
  });

  test.each(Object.entries(BACKENDS))("hold for listings, searches and folder deletes on %s", async (_, make) => {
    const backend = make();
    const checkpointer = new MemorySaver();
    const setUp = ask(
      ...["/mnt/s/key", "/mnt/s/open.md", "/mnt/d/ok", "/mnt/d/.env"].map((path) => write(path, "text")),
    );
    await fileAgent({ backend }, { checkpointer }).invoke(setUp, thread());
    const permissions = [rule("allow", "/mnt/s/open.md"), rule("deny", ["/mnt/s/**", "**/.env"])];
    const cases = [
      [read("/mnt/d/../s/key"), denied],
      [read("/mnt/s/missing"), denied],
      [write("/mnt/s/new"), denied],
      [edit("mnt//s/key", "text", "x"), denied],
      [["grep", { pattern: "text", path: "/mnt/s/key" }], denied],
      [remove("/mnt/d"), denied],
      [["ls", { path: "/mnt/s" }], "/mnt/s/open.md (4 bytes)"],
      [["glob", { pattern: "**" }], "/mnt/d/ok\n/mnt/s/open.md"],
      [["grep", { pattern: "text", output_mode: "count" }], "/mnt/d/ok:1\n/mnt/s/open.md:1"],
    ];
    const agent = fileAgent({ backend, permissions }, { checkpointer });
    const result = await agent.invoke(ask(...cases.map(([call]) => call)), thread());
    expect(resultsOf(result)).toEqual(cases.map(([, expected]) => expected));
  });

  test("hold through links, and for ignored files", async () => {
    const files = { "s/key": "text", "d/.env": "text", "d/ok": "text", ".gitignore": ".env" };
    const { rootDir, backend } = withLinks(files, { file: "s/key", dir: "s", new: "s/new", all: "." });
    const permissions = [rule("deny", ["/s/**", "/d/.env"])];
    const attempts = [
      read("file"),
      read("dir/key"),
      write("new"),
      ["ls", { path: "dir" }],
      remove("dir/key"),
      remove("all/d"),
    ];
    const results = await use(
      { backend, permissions },
      ...attempts,
      ["ls"],
      ["grep", { pattern: "text", path: "all" }],
    );
    expect(results).toEqual([...attempts.map(() => denied), "/.gitignore (4 bytes)\n/all/\n/d/", "/all/d/ok:1:text"]);
    expect(existsSync(join(rootDir, "d/ok"))).toBe(true);
  });

  test("an edit needs the right to read, and one allowed folder can be found from the root", async () => {
    const { backend } = folderOf({ "work/a": "text", "drop/b": "text", c: "text" });
    const permissions = [rule("allow", "/work/**"), rule("allow", "/drop/**", ["write"]), rule("deny", "/**")];
    const steps = [edit("/drop/b", "text", "x"), write("/drop/c"), ["ls"], ["grep", { pattern: "text" }]];
    expect(await use({ backend, permissions }, ...steps)).toEqual([
      denied,
      "Wrote /drop/c.",
      "/work/",
      "/work/a:1:text",
    ]);
  });

  test("a child's rules add to its parent's and never lift them", async () => {
    const inheritedPermissions = [[rule("deny", "/a"), rule("allow", "/**")]];
    const permissions = [rule("deny", "/b"), rule("allow", "/**")];
    const results = await use({ inheritedPermissions, permissions }, write("/a"), write("/b"), write("/c"));
    expect(results).toEqual([denied, denied, "Wrote /c."]);
  });

  test.each(["general-purpose", "bold"])("the subagent %s cannot read what its parent is denied", async (name) => {
    const model = scriptedModel(({ messages }) => {
      if (messages.length > 1) return resultsOf({ messages }).join("\n");
      if (messages[0].content === "Delegate") return calls(["task", { description: "Look", subagent_type: name }]);
      return calls(read("/s/key"), ["grep", { pattern: "text" }]);
    });
    const agent = createDeepAgent({
      model,
      backend: folderOf({ "s/key": "text", ok: "text" }).backend,
      permissions: [rule("deny", "/s/**")],
      subagents: [{ name: "bold", description: "Reads.", systemPrompt: "Read.", permissions: [rule("allow", "/**")] }],
    });
    const { messages } = await agent.invoke({ messages: "Delegate" });
    expect(messages.at(-1).content).toBe("Error: Permission denied. Reading /s/key is not allowed.\n/ok:1:text");
  });

  test.each([
    [[rule("deny", "secrets/**")], /Start it with "\/"/],
    [[rule("deny", "/a/../b")], /would match nothing/],
    [[rule("deny", "/a ")], /would match nothing/],
    [[rule("block", "/a")], /mode must be/],
    [[rule("deny", "/a", ["delete"])], /operations must be/],
    [[{ operations: ["read"], path: ["/a"] }], /Did you mean "paths"/],
    [rule("deny", "/a"), /must be a list/],
  ])("%j is refused", (permissions, message) => expect(() => fileAgent({ permissions })).toThrow(message));

  test("that a shell could get around are refused", async () => {
    const shell = Object.assign(BACKENDS.disk(), { execute: async () => ({ output: "ran", exitCode: 0 }) });
    const backend = new CompositeBackend(shell, { "/memories/": new StoreBackend(), "/docs/": BACKENDS.disk() });
    for (const source of [shell, backend, () => backend]) {
      for (const path of ["/s/**", "/docs/**", "**/.env"]) {
        expect(() => fileAgent({ backend: source, permissions: [rule("deny", path)] })).toThrow(
          /A shell command could/,
        );
      }
    }
    const run = ["execute", { command: "true" }];
    expect(await use({ backend, permissions: [rule("deny", "/memories/**")] }, run)).toEqual(["ran"]);
    const unseen = { backend: () => shell, tools: ["execute"], permissions: [rule("deny", "/s")] };
    expect(await use(unseen, run)).toEqual([expect.stringMatching(/A shell command could/)]);
  });
});

describe("an ask rule", () => {
  const permissions = [rule("ask", "/s/**")];
  const answer = (decision) => new Command({ resume: { decisions: [decision] } });
  const agentOn = (backend, rules = permissions) =>
    fileAgent({ backend, permissions: rules }, { checkpointer: new MemorySaver() });

  test.each([
    [{ type: "approve" }, "Wrote /s/a.", ["/free", "/s/a"]],
    [{ type: "reject", message: "No." }, expect.stringMatching(/rejected.*No\./), ["/free"]],
    [{ type: "respond", message: "Saved by hand." }, "Saved by hand.", ["/free"]],
    [
      { type: "edit", editedAction: { name: "write_file", args: { file_path: "/s/b", content: "" } } },
      expect.stringMatching(/^The user changed.*\nWrote \/s\/b\.$/),
      ["/free", "/s/b"],
    ],
  ])("pauses for a decision: %j", async (decision, said, paths) => {
    const agent = agentOn(new StateBackend());
    const paused = await agent.invoke(ask(write("/free"), write("/s/a")), thread());
    expect(paused.__interrupt__[0].value).toMatchObject({
      actionRequests: [
        { name: "write_file", args: { file_path: "/s/a" }, description: "Changing /s/a needs approval." },
      ],
      reviewConfigs: [{ actionName: "write_file", allowedDecisions: ["approve", "edit", "reject", "respond"] }],
    });
    const result = await agent.invoke(answer(decision), thread());
    expect(resultsOf(result)).toEqual(["Wrote /free.", said]);
    expect(Object.keys(result.files)).toEqual(paths);
    expect((await agent.replay(thread())).divergence).toBeUndefined();
  });

  test("names where a link leads, and keeps a search out until it is asked for", async () => {
    const agent = agentOn(withLinks({ "s/key": "text", ok: "text" }, { link: "s/key" }).backend);
    const steps = [["grep", { pattern: "text" }], read("link"), ["grep", { pattern: "text", path: "/s" }]];
    const paused = await agent.invoke(ask(...steps), thread());
    expect(paused.__interrupt__[0].value.actionRequests[0].description).toBe(
      "Reading /link, which leads to /s/key, needs approval.",
    );
    await agent.invoke(answer({ type: "reject" }), thread());
    expect(resultsOf(await agent.invoke(answer({ type: "approve" }), thread()))).toEqual([
      expect.stringMatching(/^\/ok:1:text\n\[Files that need approval were not searched/),
      expect.stringMatching(/rejected/),
      "/s/key:1:text",
    ]);
  });

  test("guards the folder around it, and a rejection stands when the reason to ask has gone", async () => {
    const { rootDir, backend } = folderOf({ "d/key.pem": "", "d/other": "" });
    const agent = agentOn(backend, [rule("ask", "**/*.pem")]);
    expect((await agent.invoke(ask(remove("/d")), thread())).__interrupt__).toHaveLength(1);
    rmSync(join(rootDir, "d/key.pem"));
    await agent.invoke(answer({ type: "reject" }), thread());
    expect(readdirSync(join(rootDir, "d"))).toEqual(["other"]);
  });

  test("needs a checkpointer", () => expect(use({ permissions }, ["ls"])).rejects.toThrow(/checkpointer/));
});
