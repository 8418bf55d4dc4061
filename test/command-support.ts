import { spawn } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { tempDir, writeFiles } from "./support";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
export const BIN = join(ROOT, "dist/cli/index.js");

/** Starts a program with no key, no proxy and a home of its own. `done` gives its output and exit code. */
export function start(program, args, { cwd = tempDir(), env = {} } = {}) {
  const child = spawn(program, args, { cwd, env: { PATH: process.env.PATH, HOME: join(cwd, "home"), ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const seen = { out: "", err: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (seen.out += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (seen.err += text));
  const done = new Promise((resolve) => child.on("close", (code) => resolve({ ...seen, code })));
  return { child, seen, done };
}

/** Runs the built command to its end. With `--json`, the result has the parsed output too. */
export async function glassgraph(args, { input = "", ...options } = {}) {
  const { child, done } = start(process.execPath, [BIN, ...args], options);
  child.stdin.end(input);
  const result = await done;
  return args.includes("--json") ? { ...result, json: JSON.parse(result.out) } : result;
}

/** A user's project with these files, in which `glassgraph` is installed. */
export function project(files = {}) {
  const dir = tempDir();
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(ROOT, join(dir, "node_modules/glassgraph"));
  writeFiles(dir, files);
  return dir;
}
