import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { scripted } from "../examples/team/script";
import { serve } from "./providers.js";
import { hasSandbox, tempHome } from "./shell-support";

test.each([
  ["scripted models", []],
  ["--model", ["--model", "claude-sonnet-5-6"]],
])("with %s, the team example writes a module, meets a real failure, fixes it and reports", async (_, flags) => {
  const server = await serve("anthropic", (request) => {
    const who = /You are (\w+) in the team/.exec(request.system)?.[1] ?? "lead";
    return scripted[who].generate(request, { stream: false });
  });
  const env = { ...process.env, ANTHROPIC_BASE_URL: server.baseURL, ANTHROPIC_API_KEY: server.apiKey };
  const args = [resolve("node_modules/tsx/dist/cli.mjs"), resolve("examples/team/main.ts"), ...flags];
  if (!hasSandbox) args.push("--unconfined");
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: tempHome(), env });

  expect(stdout).toMatch(/Failed: numbers of different lengths.*author: edit_file.*Passed/s);
  const [, module, tests] = /\n\nThe module is at (.*)\nPassed: node --test (.*)\n$/.exec(stdout);
  expect(readFileSync(module, "utf8")).toContain("a - b");
  expect(existsSync(tests)).toBe(true);
  expect(server.requests.length > 0).toBe(flags.length > 0);
});
