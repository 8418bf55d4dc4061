import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { strictServer } from "glassgraph/testing";
import { expect, onTestFinished, test } from "vitest";
import { glassgraph, ROOT, start } from "./command-support";
import { calls, tempDir } from "./support";

const ERRORS = "packages/graph/src/errors.ts";

/** As much of a built checkout as `npm start` uses. */
function checkout() {
  const cwd = tempDir();
  const filter = (path) => !/dist.(types|cache)/.test(path);
  for (const path of ["package.json", ".gitignore", "examples/start", "dist", ERRORS]) {
    cpSync(join(ROOT, path), join(cwd, path), { recursive: true, filter });
  }
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
  const home = tempDir();
  const npm = (args, env) =>
    start("npm", ["start", "--no-update-notifier", ...args], { cwd, env: { HOME: home, ...env } }).done;
  return { cwd, npm };
}

test("npm start plans, delegates, pauses, resumes, reports what it read and replays, twice over", async () => {
  const { cwd, npm } = checkout();
  const git = (...args) => execFileSync("git", args, { cwd, encoding: "utf8", stdio: "pipe" });
  git("init");
  git("add", ".");
  const first = await npm([]);
  expect(first.code).toBe(0);
  const story = ["Only the model is scripted", "Plan", "reader › read_file", "Paused for approval", "second process"];
  expect(first.out).toMatch(new RegExp([...story, "no divergence", "glassgraph view \\S+\\n$"].join("[\\s\\S]*")));
  expect([git("diff"), git("ls-files", "--others", "--exclude-standard")]).toEqual(["", ""]);

  appendFileSync(join(cwd, ERRORS), "/** It is new. */\nexport class NovelError extends GlassgraphError {}\n");
  expect((await npm([])).code).toBe(0);
  const report = readFileSync(join(cwd, ".glassgraph/reports/overview.md"), "utf8");
  expect(report).toMatch(/better-sqlite3[\s\S]*- NovelError: It is new./);
  const { json } = await glassgraph(["threads", ".glassgraph/start.db", "--json"], { cwd });
  expect(json.map(({ status }) => status)).toEqual(["done", "done"]);
});

test("npm start with a task runs the same agent on a provider's model", async () => {
  const server = await strictServer("anthropic", [
    calls(["read_file", { file_path: "/.gitignore" }]),
    "It ignores dist.",
  ]);
  onTestFinished(() => server.close());
  const env = { ANTHROPIC_BASE_URL: server.baseURL, ANTHROPIC_API_KEY: server.apiKey };
  const { code, out } = await checkout().npm(["--", "What is ignored?"], env);
  expect([code, out]).toEqual([0, expect.stringMatching(/It ignores dist.[\s\S]*no divergence/)]);
  expect(JSON.stringify(server.requests[1].body.messages)).toMatch(/What is ignored\?.*node_modules/);
});
