import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { transform } from "esbuild";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { anchorsOf, PAGES, programsOf, relativeLinksOf } from "./markdown.ts";

const programs = PAGES.flatMap(programsOf);
const root = realpathSync(mkdtempSync(join(tmpdir(), "glassgraph-docs-")));
const project = join(root, "project");
const fileOf = ({ page, number }) => join(project, `${page}-${number}.ts`);

// The programs lie in a user's project, which finds this checkout as `glassgraph` and its libraries one folder up.
beforeAll(() => {
  mkdirSync(join(project, "node_modules"), { recursive: true });
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  symlinkSync(resolve("."), join(project, "node_modules/glassgraph"));
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  for (const program of programs) {
    mkdirSync(dirname(fileOf(program)), { recursive: true });
    writeFileSync(fileOf(program), program.source);
  }
});
afterAll(() => rmSync(root, { recursive: true, force: true }));

test("the manual's programs and the examples type-check", async () => {
  const config = { extends: resolve("test/types/tsconfig.json"), include: [".", resolve("examples")] };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify(config));
  const { stdout, exitCode } = await execa("tsc", ["-p", project], { preferLocal: true, reject: false });
  expect(programs.length).toBeGreaterThan(0);
  expect([stdout.replaceAll(/\S*\/project\//g, ""), exitCode]).toEqual(["", 0]);
});

describe.concurrent("with no key and no network", () => {
  for (const program of programs.filter(({ runs }) => runs)) {
    test(`program ${program.number} of ${program.page} runs`, async ({ expect }) => {
      const { stdout, stderr, exitCode } = await runOffline(program);
      expect(exitCode, stderr).toBe(0);
      if (program.output !== undefined) expect(stdout).toBe(program.output);
    });
  }
});

test.each(PAGES)("the links of %s lead somewhere", (page) => {
  const broken = relativeLinksOf(page).filter((href) => {
    const [path, anchor] = href.split("#");
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor && target.endsWith(".md") && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

async function runOffline(program) {
  const script = fileOf(program).replace(/ts$/, "js");
  writeFileSync(script, (await transform(program.source, { loader: "ts", target: "node20" })).code);
  const [cwd, HOME] = ["cwd-", "home-"].map((prefix) => mkdtempSync(join(root, prefix)));
  const offline = pathToFileURL("test/programs/offline.js").href;
  const options = { cwd, env: { HOME, PATH: process.env.PATH }, extendEnv: false, timeout: 50_000, reject: false };
  return execa(process.execPath, ["--import", offline, script], { ...options, stdin: "ignore" });
}
