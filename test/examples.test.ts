import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, start } from "./command-support";
import { serve } from "./providers";
import { hasSandbox } from "./shell-support";
import { calls, tempDir } from "./support";

function example(name, args, { input = "", ...options } = {}) {
  const program = [join(ROOT, "node_modules/tsx/dist/cli.mjs"), join(ROOT, "examples", name, "main.ts"), ...args];
  const { child, done } = start(process.execPath, program, options);
  // It stays open, as a terminal would.
  child.stdin.write(input);
  return done;
}

test("the research agent reports from its library, has that checked, and remembers in the next process", async () => {
  const cwd = tempDir();
  const first = await example("research", [], { cwd });
  expect([first.code, first.err]).toEqual([0, ""]);
  expect(first.out).toMatch(/SKILL.md.*researcher: read_file.*checker: grep.*3 of 3 claims.*I have noted/s);
  expect(first.out).toContain("- SQLite allows one writer at a time. [/library/sqlite.md]");
  expect((await example("research", [], { cwd })).out).toContain("I remembered");
});

test("the research agent runs on a provider's model, over a library that it cannot change", async () => {
  const library = tempDir();
  writeFileSync(join(library, "otters.md"), "Otters float.");
  const server = await serve("anthropic", [
    calls(["task", { subagent_type: "researcher", description: "Do otters float?" }]),
    calls(["read_file", { file_path: "/library/otters.md" }], ["delete", { file_path: "/library/otters.md" }]),
    "They do.",
    calls(["write_file", { file_path: "/report.md", content: "# Otters\u001b[2J" }]),
    "Written.",
  ]);
  const env = { ANTHROPIC_BASE_URL: server.baseURL, ANTHROPIC_API_KEY: server.apiKey };
  const { code, out } = await example("research", ["Otters?", "--library", library, "--model", "claude-sonnet-5-6"], {
    env,
  });
  expect([code, out]).toEqual([0, expect.stringContaining("Written.\n\n# Otters\ufffd[2J")]);
  expect(JSON.stringify(server.requests[0].body)).toMatch(/\/skills\/brief\/SKILL.md/);
  expect(JSON.stringify(server.requests[2].body.messages)).toContain("Otters float.");
  expect(readFileSync(join(library, "otters.md"), "utf8")).toBe("Otters float.");
});

test("the coding agent fixes a copy of the sample, and the sample's test then passes", async () => {
  const { code, out } = await example("coding", [], { input: hasSandbox ? "" : "y\ny\n" });
  expect([code, out]).toEqual([0, expect.stringContaining("The test passes.")]);
  const [, folder] = /The project is in (.*)/.exec(out);
  const check = (dir) => start(process.execPath, [join(dir, "check.mjs")]).done;
  expect([(await check(folder)).code, (await check(join(ROOT, "examples/coding/sample"))).code]).toEqual([0, 1]);
});

test("the coding agent runs on a provider's model, and unconfined runs only the approved command", async () => {
  const folder = tempDir();
  const append = (word) => calls(["execute", { command: `echo ${word} >> log` }]);
  const server = await serve("responses", [append("refused"), append("allowed"), "Logged."]);
  const env = { OPENAI_BASE_URL: server.baseURL, OPENAI_API_KEY: server.apiKey };
  const args = ["Log.", "--folder", folder, "--unconfined", "--model", "openai:gpt-6-luna"];
  const { code, out, err } = await example("coding", args, { env, input: "n\ny\n" });
  expect([code, err, out]).toEqual([0, "", expect.stringContaining("Logged.")]);
  expect(readFileSync(join(folder, "log"), "utf8")).toBe("allowed\n");
});

test.each(["research", "coding"])("the %s script refuses a task that it would only pretend to do", async (name) => {
  expect(await example(name, ["My own task."])).toMatchObject({ code: 2, err: expect.stringContaining("--model") });
});
