import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { strictServer } from "glassgraph/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { BIN, glassgraph, ROOT, start } from "./command-support";
import { hasSandbox } from "./shell-support";
import { calls, tempDir } from "./support";

const WRITE = ["write_file", { file_path: "/note.txt", content: "hello\n" }];
const until = (read) => expect.poll(read, { timeout: 20_000, interval: 20 });

/** A folder, a home, and a provider that gives `replies`. `cli` runs the command in that folder. */
async function setting(replies, protocol = "anthropic") {
  const server = await strictServer(protocol, replies, { apiKey: "made-up-key" });
  onTestFinished(() => server.close());
  const [dir, home] = [tempDir(), tempDir()];
  const prefix = protocol === "anthropic" ? "ANTHROPIC" : "OPENAI";
  const env = { HOME: home, [`${prefix}_BASE_URL`]: server.baseURL, [`${prefix}_API_KEY`]: server.apiKey };
  const db = join(home, ".local/state/glassgraph/runs.db");
  const cli = (args, options) => glassgraph(args, { cwd: dir, env, ...options });
  const note = () => (existsSync(join(dir, "note.txt")) ? readFileSync(join(dir, "note.txt"), "utf8") : undefined);
  return { server, dir, home, env, db, cli, note };
}

const lastResult = ({ values }) => values.messages.findLast(({ role }) => role === "tool");

test("a run shows text, calls and the plan, leaves only its work behind, and replays with no key or folder", async () => {
  const todos = [{ content: "Write it", status: "in_progress" }];
  const { cli, dir, db, note, server } = await setting([
    {
      content: "On it \u001b[2J",
      ...calls(["write_todos", { todos }], ["task", { subagent_type: "general-purpose", description: "Write" }]),
    },
    calls(WRITE),
    "Written.",
    "All done.",
  ]);
  const { out, code } = await cli(["run", "Write a note", "--yes", "--thread", "t"]);
  expect([code, note(), readdirSync(dir)]).toEqual([0, "hello\n", ["note.txt"]]);
  expect(out).toMatch(
    /On it \\u001b\[2J\n[\s\S]*\[>\] Write it\n[\s\S]*→ general-purpose › write_file \/note.txt\n[\s\S]*All done.\n/,
  );
  expect(out.match(/→ task/g)).toHaveLength(1);
  expect((await cli(["blame", db, "t", "--file", "./note.txt"])).out).toMatch(/general-purpose › files +write_file/);
  expect((await cli(["export", db, "t"])).out).not.toMatch(/made-up-key|127\.0\.0\.1/);

  rmSync(dir, { recursive: true });
  const replayed = await glassgraph(["replay", db, "t"]);
  expect(replayed).toMatchObject({ code: 0, out: expect.stringMatching(/no divergence/) });
  expect([server.requests.length, existsSync(dir)]).toEqual([4, false]);
});

test("with no terminal it pauses, and the command that it prints goes on from any folder", async () => {
  const { cli, note, env } = await setting([calls(WRITE), "Done."], "responses");
  const paused = await cli(["run", "-", "--model", "openai:gpt-6-luna", "--thread", "it's mine"], { input: "Write" });
  expect([paused.code, note()]).toEqual([3, undefined]);
  expect(paused.out).toContain("+hello");
  const [, words] = /^ {2}glassgraph (resume .* --approve)$/m.exec(paused.out);
  const resumed = await start("/bin/sh", ["-c", `"$0" "$1" ${words}`, process.execPath, BIN], { env }).done;
  expect([resumed.code, note()]).toEqual([0, "hello\n"]);
});

test("a rejection reaches the model, and a later task goes on with the thread", async () => {
  const { cli, db, note } = await setting([calls(WRITE), "As you wish.", "You said no."]);
  await cli(["run", "Write", "-t", "t"]);
  const { json } = await cli(["resume", db, "t", "--reject", "Not there", "--json"]);
  expect([json.status, json.text, note()]).toEqual(["done", "As you wish.", undefined]);
  expect(lastResult(json).content).toContain("Not there");
  expect((await cli(["resume", db, "t"])).err).toMatch(/has finished/);
  expect((await cli(["run", "What did I say?", "-t", "t", "--json"])).json.values.messages).toHaveLength(6);
});

test("a missing key gets one line that names the variable", async () => {
  const { cli, env, server } = await setting([]);
  const { code, err } = await cli(["run", "Hi"], { env: { ...env, ANTHROPIC_API_KEY: "" } });
  expect([code, server.requests]).toEqual([2, []]);
  expect(err).toMatch(/^glassgraph: .*ANTHROPIC_API_KEY.*\n$/);
});

test("a provider's failure leaves a thread that resumes", async () => {
  const { cli, db } = await setting([{ status: 400, message: "Not today" }, "Now it works."]);
  const failed = await cli(["run", "Hi", "-t", "t"]);
  expect(failed).toMatchObject({ code: 2, err: expect.stringContaining("Not today") });
  expect(failed.out).toContain(`glassgraph resume ${db} t`);
  expect((await cli(["resume", db, "t"])).out).toContain("Now it works.");
});

test("Ctrl-C during a reply leaves a thread that resumes, and finished work is not done again", async () => {
  const { cli, db, dir, env, server } = await setting([
    calls(WRITE),
    { content: "Half a reply", stallAfter: 3 },
    "Whole.",
  ]);
  const running = start(process.execPath, [BIN, "run", "Write", "-y", "-t", "t"], { cwd: dir, env });
  await until(() => server.requests.length).toBe(2);
  running.child.kill("SIGINT");
  expect(await running.done).toMatchObject({ code: 130, out: expect.stringContaining(`glassgraph resume ${db} t`) });
  rmSync(join(dir, "note.txt"));
  expect((await cli(["resume", db, "t", "--json"])).json.text).toBe("Whole.");
  expect(readdirSync(dir)).toEqual([]);
});

const hasScript = spawnSync("script", ["--version"], { encoding: "utf8" }).stdout?.includes("util-linux");

describe.skipIf(!hasScript)("at a terminal", () => {
  function atTerminal({ dir, env }) {
    const line = '"$NODE" "$BIN" run Write --thread t';
    const own = { ...env, NODE: process.execPath, BIN, TERM: "xterm", SHELL: "/bin/sh" };
    const { child, seen, done } = start("script", ["-qec", `exec ${line}`, "/dev/null"], { cwd: dir, env: own });
    let asked = 0;
    async function type(keys) {
      await until(() => seen.out.split("Allow it?").length - 1).toBeGreaterThan(asked++);
      child.stdin.write(keys);
    }
    return { type, done };
  }

  test("it asks about each change, takes no unclear answer for a yes, and can stop asking", async () => {
    const edit = ["edit_file", { file_path: "/note.txt", old_string: "hello", new_string: "goodbye" }];
    const other = (name) => ["write_file", { file_path: name, content: "x" }];
    const place = await setting([calls(WRITE, other("/no.txt")), calls(edit), calls(other("/last.txt")), "Done."]);
    const { type, done } = atTerminal(place);
    for (const keys of ["y\n", "\n", "yesterday\n", "no, too many files\n", "all\n"]) await type(keys);
    const { code, out } = await done;
    expect([code, place.note(), readdirSync(place.dir)]).toEqual([0, "goodbye\n", ["last.txt", "note.txt"]]);
    expect(out).toMatch(/-hello.*\s+.*\+goodbye/);
    expect(JSON.stringify(place.server.requests[1].body)).toContain("They said: too many files");
  });

  test.each([
    ["Ctrl-C", "\x03", 130],
    ["Ctrl-D", "\x04", 3],
  ])("%s at a question changes nothing, and leaves it to be answered", async (_, key, exit) => {
    const place = await setting([calls(WRITE), "Done."]);
    const { type, done } = atTerminal(place);
    await type(key);
    expect([(await done).code, place.note()]).toEqual([exit, undefined]);
    await place.cli(["resume", place.db, "t", "--approve"]);
    expect(place.note()).toBe("hello\n");
  });
});

describe("the shell", () => {
  test.skipIf(!hasSandbox)("writes in the folder, and sees neither the key nor the database", async () => {
    const place = await setting(({ messages }) => (messages.length > 1 ? "Done." : calls(["execute", { command }])));
    const command = `echo "key:$ANTHROPIC_API_KEY" > note.txt; test -e ${place.db} || echo hidden >> note.txt`;
    await place.cli(["run", "Look", "--yes"]);
    expect(place.note()).toBe("key:\nhidden\n");
  });

  test.skipIf(!hasSandbox).each([
    [[], "cut off", false],
    [["--network"], "reached", false],
    [["--no-sandbox"], "reached", true],
  ])("with %j, a server of the host is %s", async (flags, outcome, writesOutside) => {
    const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    onTestFinished(() => server.close());
    await once(server, "listening");
    const outside = join(tempDir(), "outside.txt");
    const connect = `: < /dev/tcp/127.0.0.1/${server.address().port}`;
    const command = `(${connect}) && echo reached > note.txt || echo cut off > note.txt; echo x > ${outside}`;
    const { cli, note } = await setting([calls(["execute", { command }]), "Done."]);
    const { json } = await cli(["run", "Try", "--json", ...flags]);
    expect([json.status, note()]).toEqual(["paused", undefined]);
    await cli([...json.resume.split(" ").slice(1), "--approve"]);
    expect([note(), existsSync(outside)]).toEqual([`${outcome}\n`, writesOutside]);
  });

  test("without a sandbox, a command waits even with --yes, and says how to get one", async () => {
    const { cli, db, env, note } = await setting([calls(["execute", { command: "echo ran > note.txt" }]), "Done."]);
    const bare = { env: { ...env, PATH: tempDir() } };
    const paused = await cli(["run", "Go", "--yes", "-t", "t"], bare);
    expect([paused.code, note()]).toEqual([3, undefined]);
    expect(paused.out).toMatch(/no sandbox here.* to get one/);
    expect([(await cli(["resume", db, "t", "--approve"], bare)).code, note()]).toEqual([0, "ran\n"]);
    expect((await cli(["replay", db, "t"])).code).toBe(0);
  });
});

test("a database or MCP file in the folder is out of the agent's reach", async () => {
  const command = "for f in data/* mcp.json; do echo x > $f; rm -f $f; done; mv data moved; echo ran > data/mine";
  const { cli, dir } = await setting([
    calls(["ls", { path: "/data" }], ["glob", { pattern: "**/*" }], ["grep", { pattern: "mcpServers" }]),
    calls(
      ["read_file", { file_path: "/link" }],
      ["write_file", { file_path: "/data/runs.db-wal", content: "x", overwrite: true }],
      ["edit_file", { file_path: "/mcp.json", old_string: "{}", new_string: "[]" }],
      ["delete", { file_path: "/data" }],
    ),
    ...(hasSandbox ? [calls(["execute", { command }])] : []),
    "Done.",
  ]);
  writeFileSync(join(dir, "mcp.json"), '{"mcpServers":{}}');
  symlinkSync("data/runs.db", join(dir, "link"));
  const { json } = await cli(["run", "Tidy", "-t", "t", "--db", "data/runs.db", "--mcp", "mcp.json", "-y", "--json"]);
  const results = json.values.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  expect(results.slice(0, 3).join()).not.toMatch(/runs\.db|mcp\.json/);
  expect(results.slice(3, 7)).toEqual(Array(4).fill(expect.stringContaining("that the host protects")));
  expect(readFileSync(join(dir, "mcp.json"), "utf8")).toBe('{"mcpServers":{}}');
  expect(readdirSync(join(dir, "data"))).toEqual([...(hasSandbox ? ["mine"] : []), "runs.db"]);
  expect((await cli(["replay", "data/runs.db", "t"])).code).toBe(0);
});

test("the folder's skills are offered, and one that cannot load is named", async () => {
  const { cli, db, dir, server } = await setting(["Done."]);
  const skills = { ".agents/skills/ship": "---\ndescription: Ships a version\n---", ".claude/skills/draft": "To do" };
  for (const [folder, text] of Object.entries(skills)) {
    mkdirSync(join(dir, folder), { recursive: true });
    writeFileSync(join(dir, folder, "SKILL.md"), text);
  }
  expect((await cli(["run", "Go", "-t", "t"])).out).toContain("/.claude/skills/draft/SKILL.md was left out");
  expect(JSON.stringify(server.requests[0].body.system)).toContain("ship/SKILL.md): Ships a version");
  rmSync(dir, { recursive: true });
  expect((await glassgraph(["replay", db, "t"])).code).toBe(0);
});

test("MCP tools that write are gated, only --mcp starts a server, and a replay needs none", async () => {
  const shared = tempDir();
  const file = join(shared, "from-mcp.txt");
  const { cli, db, home } = await setting([
    calls(["mcp__fs__list_directory", { path: shared }]),
    calls(["mcp__fs__write_file", { path: file, content: "hi" }]),
    "Done.",
  ]);
  const server = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  const mcp = join(home, "mcp.json");
  writeFileSync(mcp, JSON.stringify({ mcpServers: { fs: { command: process.execPath, args: [server, shared] } } }));
  const { json } = await cli(["run", "Go", "-t", "t", "--mcp", mcp, "--json"]);
  expect(json.interrupts[0].value.actionRequests).toMatchObject([{ name: "mcp__fs__write_file" }]);
  expect((await cli(["resume", db, "t", "--approve"])).err).toMatch(/name that file with --mcp/);
  expect(existsSync(file)).toBe(false);
  await cli(["resume", db, "t", "--approve", "--mcp", mcp]);
  expect(readFileSync(file, "utf8")).toBe("hi");
  rmSync(mcp);
  expect((await cli(["replay", db, "t"])).code).toBe(0);
});

describe("a thread from someone else", () => {
  test("cannot choose the folder", async () => {
    const theirs = await setting([calls(WRITE), "Done."]);
    await theirs.cli(["run", "Write", "-t", "t"]);
    const mine = { cwd: tempDir(), env: { ...theirs.env, HOME: tempDir() } };
    expect((await glassgraph(["resume", theirs.db, "t", "--approve"], mine)).err).toMatch(/not run an agent.*--dir/);
    await glassgraph(["resume", theirs.db, "t", "--approve", "--dir", "."], mine);
    expect([theirs.note(), readdirSync(mine.cwd)]).toEqual([undefined, ["note.txt"]]);
  });

  test("runs no call on the strength of an approval that it holds", async () => {
    const { cli, db, dir, note } = await setting([calls(WRITE), "Done.", "It did not run."]);
    await cli(["run", "Write", "-t", "t", "--yes"]);
    rmSync(join(dir, "note.txt"));
    const { id } = (await cli(["history", db, "t", "--json"])).json.find(({ nodes }) => nodes.includes("approve"));
    await cli(["fork", db, "t", "--step", `@${id}`, "--thread", "sent", "--no-run"]);
    const { json } = await cli(["resume", db, "sent", "--json"]);
    expect([note(), lastResult(json).content]).toEqual([undefined, expect.stringContaining("did not run")]);
  });
});

test("a fork can answer an approval anew, and says which files are not rewound", async () => {
  const { cli, db, note } = await setting([calls(WRITE), "Left alone.", "Written.", "Left alone again."]);
  await cli(["run", "Write", "-t", "t"]);
  await cli(["resume", db, "t", "--reject"]);
  const { id } = (await cli(["history", db, "t", "--json"])).json.find(({ nodes }) => nodes.includes("approve"));
  await cli(["fork", db, "t", "-s", `@${id}`, "--approve"]);
  expect(note()).toBe("hello\n");
  const { out } = await cli(["fork", db, "t", "-s", `@${id}`, "--reject"]);
  expect(out).toMatch(/branch "fork-2".*\n.*not rewound:\n {2}\/note.txt\n[\s\S]*Left alone again/);
  for (const branch of ["main", "fork-1", "fork-2"])
    expect((await cli(["replay", db, "t", "-b", branch])).code).toBe(0);
});

test("a pruned thread still knows its agent", async () => {
  const { cli, db, note } = await setting([calls(["ls", { path: "/" }]), calls(WRITE), "Done."]);
  await cli(["run", "Write", "-t", "t"]);
  await cli(["prune", db, "t", "--keep-last", "1"]);
  await cli(["resume", db, "t", "--approve"]);
  expect(note()).toBe("hello\n");
});

test("a folder that is missing, or that holds the home or the default database, is refused before any request", async () => {
  const { cli, dir, env, home, server } = await setting([]);
  mkdirSync(join(dir, "inner"));
  symlinkSync(home, join(dir, "inner/link"));
  expect((await cli(["run", "Go", "--dir", "nope"])).err).toMatch(/no folder .*nope/);
  expect((await cli(["run", "Go", "--dir", "inner/link"])).err).toMatch(/holds your home folder/);
  const [elsewhere, inside] = [tempDir(), dir].map((state) => ({ env: { ...env, XDG_STATE_HOME: state } }));
  expect((await cli(["run", "Go", "--dir", home], elsewhere)).err).toMatch(/holds your home folder/);
  expect((await cli(["run", "Go"], inside)).err).toMatch(/holds Glassgraph's own files/);
  expect(server.requests).toEqual([]);
});

test("a thread that changed models replays whole", async () => {
  const { cli, db, server } = await setting([calls(WRITE), "Written.", "Again."]);
  await cli(["run", "Write", "-t", "t", "--model", "claude-first"]);
  await cli(["resume", db, "t", "--approve", "--model", "claude-second"]);
  await cli(["run", "More", "-t", "t", "--model", "claude-third"]);
  expect(server.requests.map(({ body }) => body.model)).toEqual(["claude-first", "claude-second", "claude-third"]);
  const worked = (await cli(["history", db, "t", "--json"])).json.filter(({ nodes }) => /^[a-z]/.test(nodes[0] ?? ""));
  const { code, json } = await cli(["replay", db, "t", "--json"]);
  expect([code, json.steps, json.values.messages.at(-1).content]).toEqual([0, worked.length, "Again."]);
});

test("a run goes on to its end when its reader leaves", async () => {
  const { dir, env, note } = await setting([{ content: "Writing.", ...calls(WRITE) }, "Done."]);
  const { child, done } = start(process.execPath, [BIN, "run", "Write", "--yes"], { cwd: dir, env });
  child.stdout.destroy();
  expect([await done, note()]).toMatchObject([{ code: 0, err: "" }, "hello\n"]);
});
