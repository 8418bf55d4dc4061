import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { hasSandbox, tempHome } from "./shell-support";

test("the team example writes a module, meets a real failure, fixes it and reports the paths", async () => {
  const args = [resolve("node_modules/tsx/dist/cli.mjs"), resolve("examples/team/main.ts")];
  if (!hasSandbox) args.push("--unconfined");
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: tempHome() });

  expect(stdout).toMatch(/Failed: numbers of different lengths.*author: edit_file.*Passed/s);
  const [, module, tests] = /\n\nThe module is at (.*)\nPassed: node --test (.*)\n$/.exec(stdout);
  expect(readFileSync(module, "utf8")).toContain("a - b");
  expect(existsSync(tests)).toBe(true);
});
