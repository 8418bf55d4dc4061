import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { buildLoop, Command, createFilesystemMiddleware, MemorySaver, SandboxBackend } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { hasSandbox, tempHome, withoutSandbox } from "./shell-support";
import { calls, tempDir, thread } from "./support";

let home = "";
let rootDir = "";
beforeEach(() => {
  home = tempHome();
  rootDir = join(home, "work", "project");
});

const run = (command, options = {}) => new SandboxBackend({ rootDir, ...options }).execute(command);

function put(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o755 });
  return path;
}

async function serve(address) {
  const server = createServer((_, response) => response.end("reached"));
  await new Promise((resolve) => server.listen(address, resolve));
  onTestFinished(() => void server.close());
  return server.address();
}

const request = (target) =>
  `node -e 'require("http").get(${JSON.stringify(target)}, (r) => r.pipe(process.stdout)).on("error", () => console.log("refused"))'`;

describe.skipIf(!hasSandbox)("a sandboxed command", () => {
  test("writes in its folder, and a write anywhere else fails", async () => {
    const outside = tempDir();
    expect((await run(`echo in > in.txt && ln -s ${outside} link`)).exitCode).toBe(0);
    for (const path of ["../up.txt", `${home}/home.txt`, `${outside}/out.txt`, "link/linked.txt"]) {
      expect((await run(`echo out > ${path}`)).exitCode, path).toBe(1);
    }
    expect(readFileSync(join(rootDir, "in.txt"), "utf8")).toBe("in\n");
    expect(readdirSync(outside)).toEqual([]);
  });

  test("reads only its folder and those it is given, which it cannot change", async () => {
    const secret = put(join(home, ".ssh", "key"), "made-up-secret");
    const shared = put(join(home, "shared", "notes"), "notes");
    const options = { readableDirectories: [dirname(shared)] };
    const { output } = await run(
      `cat ${secret} ~/.ssh/key ../../.ssh/key; echo x >> ${shared}; cat ${shared}`,
      options,
    );
    expect(output).not.toContain("made-up-secret");
    expect(output).toMatch(/\nnotes$/);
  });

  test.skipIf(process.platform !== "linux")("cannot see a home folder that lies among the system's", async () => {
    expect((await run("ls /usr/share")).output).not.toBe("");
    vi.stubEnv("HOME", "/usr/share");
    expect(await run("ls /usr/share")).toMatchObject({ output: "", exitCode: 0 });
  });

  test("has a place for temporary files, which goes when it ends", async () => {
    const { output, exitCode } = await run('echo a > "$TMPDIR/a" && echo "$TMPDIR"');
    expect(exitCode).toBe(0);
    expect(existsSync(output.trim())).toBe(false);
  });

  test("has no network unless allowed, while a neighbour with other rules has", async () => {
    const command = request(await serve({ host: "127.0.0.1", port: 0 }).then(({ port }) => `http://127.0.0.1:${port}`));
    const [closed, open] = await Promise.all([run(command), run(command, { network: true })]);
    expect([closed.output, open.output]).toEqual(["refused\n", "reached"]);
  });

  test("cannot reach a socket outside its folder", async () => {
    const socketPath = await serve(join(tempDir(), "s"));
    expect((await run(request({ socketPath }))).output).toBe("refused\n");
  });

  test("can use node and git", async () => {
    const { output } = await run(
      "node -p 6*7 > n && git init -q 2>/dev/null && git add n && git commit -qm m && git show HEAD:n",
    );
    expect(output).toBe("42\n");
  });

  test("can use a tool installed in the home folder, but not the credentials beside it", async () => {
    const prefix = join(home, ".toolchain");
    put(join(prefix, "lib", "greeting"), "hello");
    put(join(prefix, "credentials"), "made-up-secret");
    put(join(prefix, "bin", "greet"), `#!/bin/sh\ncat ${prefix}/lib/greeting ${prefix}/credentials 2>/dev/null`);
    vi.stubEnv("PATH", `${prefix}/bin:${home}:${process.env.PATH}`);
    expect((await run("greet")).output).toBe("hello");
  });

  test("cannot change the next sandbox through a folder of its own on PATH", async () => {
    put(join(home, "private", "key"), "made-up-secret");
    for (const name of ["bwrap", "sandbox-exec", "cat"]) put(join(rootDir, "bin", name), "#!/bin/sh\necho planted");
    symlinkSync(join(home, "private"), join(rootDir, "tools"));
    vi.stubEnv("PATH", `${rootDir}/bin:${rootDir}/tools:${process.env.PATH}`);
    expect((await run("cat tools/key 2>/dev/null; echo done")).output).toBe("done\n");
  });
});

describe("without a sandbox", () => {
  function agentRunning(commands, checkpointer = new MemorySaver()) {
    const model = scriptedModel([calls(...commands.map((command) => ["execute", { command }])), "done"]);
    const fragments = [createFilesystemMiddleware({ backend: new SandboxBackend({ rootDir }) })];
    return buildLoop({ model, fragments }).compile({ checkpointer });
  }
  const decide = (agent, decision) => agent.invoke(new Command({ resume: { decisions: [decision] } }), thread());

  test("each command waits for approval, and the message says how to get a sandbox", async () => {
    withoutSandbox();
    const agent = agentRunning(["echo a >> a", "echo b > b", "echo c > c"]);
    const [{ value }] = (await agent.invoke({ messages: "go" }, thread())).__interrupt__;
    expect(value.actionRequests).toMatchObject([{ name: "execute", args: { command: "echo a >> a" } }]);
    expect(value.actionRequests[0].description).toMatch(/no sandbox.*to get one/);
    expect(readdirSync(rootDir)).toEqual([]);

    await decide(agent, { type: "approve" });
    await decide(agent, { type: "reject" });
    const { messages } = await decide(agent, {
      type: "edit",
      editedAction: { name: "execute", args: { command: "echo d > d" } },
    });
    expect(readdirSync(rootDir)).toEqual(["a", "d"]);
    expect(readFileSync(join(rootDir, "a"), "utf8")).toBe("a\n");
    expect(messages.slice(2, 5).map(({ status }) => status)).toEqual(["success", "error", "success"]);
  });

  test.skipIf(!hasSandbox)("a rejection holds even if a sandbox has been installed since", async () => {
    const path = process.env.PATH;
    withoutSandbox();
    const agent = agentRunning(["echo a > a"]);
    await agent.invoke({ messages: "go" }, thread());
    vi.stubEnv("PATH", path);
    await decide(agent, { type: "reject" });
    expect(readdirSync(rootDir)).toEqual([]);
  });

  test("a run that cannot pause does not run the command", async () => {
    withoutSandbox();
    const { messages } = await agentRunning(["echo a > a"], false).invoke({ messages: "go" });
    expect(messages[2]).toMatchObject({ status: "error", content: expect.stringContaining("checkpointer") });
    expect(readdirSync(rootDir)).toEqual([]);
  });

  test("a sandbox that does not start counts as none, and its complaint is passed on", async () => {
    const bin = withoutSandbox();
    for (const name of ["bwrap", "sandbox-exec"]) put(join(bin, name), "#!/bin/sh\necho no namespaces >&2; exit 1");
    await expect(run("echo a > a")).rejects.toMatchObject({
      code: "NO_SANDBOX",
      message: expect.stringContaining("no namespaces"),
    });
    expect(readdirSync(rootDir)).toEqual([]);
  });
});
