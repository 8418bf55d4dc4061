import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { glassgraph, project } from "./command-support";
import { programsOf, relativeLinksOf } from "./markdown";

// docs.test.ts runs each page's programs and compares their output. These tests tie the pages to the files.

const read = (path) => readFileSync(path, "utf8");
const LESSONS = readdirSync("examples/learn").map((file) => file.replace(/\.ts$/, ""));

test.each([
  ...LESSONS.map((name) => [`docs/learn/${name}.md`, `examples/learn/${name}.ts`]),
  ...readdirSync("examples/change").map((file) => ["docs/fragments.md", `examples/change/${file}`]),
])("%s shows %s as it is, with its output", (page, file) => {
  const shown = { source: read(file).trimEnd(), runs: true, output: expect.any(String) };
  expect(programsOf(page)).toContainEqual(expect.objectContaining(shown));
});

test("the course lists every lesson, and the examples' page every example", () => {
  expect(relativeLinksOf("docs/learn/README.md")).toEqual(LESSONS.map((name) => `${name}.md`));
  const links = relativeLinksOf("examples/README.md");
  const folders = readdirSync("examples").filter((name) => !name.includes("."));
  expect(links.map((link) => link.split("/")[0])).toEqual(expect.arrayContaining(folders));
  expect(links.filter((link) => !existsSync(join("examples", link)))).toEqual([]);
});

test("the guided read names functions that its files have", () => {
  const page = "docs/learn/9-reading-the-engine.md";
  const rows = [...read(page).matchAll(/^\| \[.*?\]\((.*?)\) +\|(.*?)\|/gm)];
  expect(rows.length).toBeGreaterThan(0);
  for (const [, link, names] of rows) {
    for (const name of names.match(/\w+/g)) {
      expect(read(join(dirname(page), link))).toMatch(new RegExp(`(function|async) ${name}\\b`));
    }
  }
});

test("the page on ejecting shows what the command prints", async () => {
  const [agent, ejected] = programsOf("docs/eject.md");
  const { out } = await glassgraph(["eject", "--graph", "agent.mjs"], { cwd: project({ "agent.mjs": agent.source }) });
  expect(out.trimEnd()).toBe(ejected.source);
});
