import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LocalShellBackend, openFiles, SandboxBackend } from "glassgraph";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { runProgram } from "./program.js";
import { hasSandbox, processesWith, tempHome, uniqueSleep } from "./shell-support";
import { tempDir } from "./support";

beforeEach(() => void tempHome());

const eventually = (check) => vi.waitFor(check, { timeout: 15_000, interval: 25 });
const linux = process.platform === "linux";

describe.for([LocalShellBackend, ...(hasSandbox ? [SandboxBackend] : [])])("$name", (Backend) => {
  const open = (options = {}) => new Backend({ rootDir: tempDir(), ...options });

  test("gives both streams in order, and the exit code", async () => {
    const result = await open().execute("echo one; echo two >&2; echo three > /dev/stderr; [[ a == a ]] && exit 3");
    expect(result).toEqual({ output: "one\ntwo\nthree\n", exitCode: 3, truncated: false });
  });

  test("a timeout keeps the early output and ends every child", async () => {
    const sleep = uniqueSleep();
    const escapes = linux ? `setsid ${sleep} >/dev/null 2>&1 &` : "";
    const command = `echo early; (trap '' TERM; ${sleep}) & ${escapes} sleep 5; echo late`;
    const { output, exitCode } = await open({ timeout: 1 }).execute(command);
    expect(output).toBe("early\n\n[The command was killed at its time limit of 1 s.]");
    expect(exitCode).toBe(124);
    await eventually(() => expect(processesWith(sleep)).toBe(0));
  });

  test("an abort throws its reason and ends every child", async () => {
    const [sleep, stop] = [uniqueSleep(), new AbortController()];
    const running = open().execute(`${sleep} & ${linux ? "setsid" : ""} ${sleep} & wait`, { signal: stop.signal });
    await eventually(() => expect(processesWith(sleep)).toBe(2));
    stop.abort(new Error("enough"));
    await expect(running).rejects.toThrow("enough");
    await eventually(() => expect(processesWith(sleep)).toBe(0));
  });

  test("a command that was aborted beforehand does not start", async () => {
    const backend = open();
    await expect(backend.execute("touch ran", { signal: AbortSignal.abort() })).rejects.toThrow("aborted");
    expect(existsSync(join(backend.rootDir, "ran"))).toBe(false);
  });

  test("what a command leaves in the background neither holds it up nor outlives it", async () => {
    const sleep = uniqueSleep();
    expect(await open().execute(`${sleep} & echo started`)).toMatchObject({ output: "started\n", exitCode: 0 });
    await eventually(() => expect(processesWith(sleep)).toBe(0));
  });

  test("a command dies with a host that is killed", async () => {
    const sleep = uniqueSleep();
    const program = `import { ${Backend.name} as B } from "glassgraph";
      await new B({ rootDir: process.env.ROOT }).execute(process.env.COMMAND);`;
    const env = { ROOT: tempDir(), TMPDIR: tempDir(), COMMAND: `${sleep}; :` };
    const host = runProgram(program, [], { env, reject: false });
    await eventually(() => expect(processesWith(sleep)).toBe(1));
    host.kill("SIGKILL");
    await eventually(() => expect(processesWith(sleep)).toBe(0));
  });

  test("cat finds its input at an end", async () => {
    expect(await open().execute("cat; echo after")).toMatchObject({ output: "after\n", exitCode: 0 });
  });

  test("60,000 Chinese characters go in and come back whole", async () => {
    const text = "汉字编码".repeat(15_000);
    expect(await open().execute(`printf %s '${text}'`)).toEqual({ output: text, exitCode: 0, truncated: false });
  });

  test("long output keeps its start and its end, cut between characters", async () => {
    const { output, truncated } = await open({ maxOutputBytes: 20 }).execute(`printf 始${"中".repeat(1000)}终`);
    expect(output.split("\n")).toEqual(["始中中", expect.stringContaining("2986 bytes are left out"), "中中终"]);
    expect(truncated).toBe(true);
  });

  test("a command gets the variables it is given and none of the host's secrets", async () => {
    vi.stubEnv("SOME_API_KEY", "made-up-secret");
    writeFileSync(join(tempHome(), ".bashrc"), "export OTHER_KEY=made-up-secret");
    const { output } = await open({ env: { GIVEN: "yes" } }).execute("env");
    expect(output).toContain("GIVEN=yes");
    expect(output).not.toContain("made-up-secret");
  });

  test("the file tools take the paths that the shell prints, also where the root is a link", async () => {
    const link = join(tempDir(), "link");
    symlinkSync(tempDir(), link);
    const backend = new Backend({ rootDir: link });
    const here = (await backend.execute("echo shell > a.txt; pwd")).output.trim();
    expect(await openFiles(backend).readText(`${here}/a.txt`)).toBe("shell\n");
    await openFiles(backend).write(`${link}/b.txt`, "tool");
    expect((await backend.execute(`cat b.txt ${link}/b.txt`)).output).toBe("tooltool");
  });

  test("refuses bad options and commands by name", async () => {
    expect(() => open({ timeOut: 1 })).toThrow('Did you mean "timeout"?');
    expect(() => open({ timeout: 0 })).toThrow("seconds above 0");
    await expect(open().execute("a\0b")).rejects.toThrow("without NUL");
  });
});

test("a gigabyte of output takes little memory", async () => {
  let peak = 0;
  const before = process.memoryUsage.rss();
  const watch = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 20);
  onTestFinished(() => clearInterval(watch));
  const result = await new LocalShellBackend({ rootDir: tempDir() }).execute("head -c 1073741824 /dev/zero; echo end");
  expect(result.output).toContain(`[${2 ** 30 + 4 - 200_000} bytes are left out`);
  expect(result.output.endsWith("end\n")).toBe(true);
  expect(peak).toBeGreaterThan(0);
  expect(peak - before).toBeLessThan(300 * 2 ** 20);
});

test("LocalShellBackend is not confined", async () => {
  const outside = join(tempDir(), "note");
  writeFileSync(outside, "a");
  await new LocalShellBackend({ rootDir: tempDir() }).execute(`printf b >> ${outside}`);
  expect(readFileSync(outside, "utf8")).toBe("ab");
});
