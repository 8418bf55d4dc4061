import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { tokensOf } from "./markdown.ts";

const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
const ENTRIES = Object.keys(exports).filter((entry) => /^\.\/\w+$/.test(entry));

test.each(ENTRIES)("the reference lists exactly the names of %s", async (entry) => {
  const specifier = `glassgraph${entry.slice(1)}`;
  const [exported, listed] = [[...new Set(namesIn(exports[entry].types))], listedUnder(specifier)];
  expect(exported).toEqual(expect.arrayContaining(Object.keys(await import(specifier))));
  expect({
    missing: exported.filter((name) => !listed.includes(name)),
    gone: listed.filter((name) => !exported.includes(name)),
  }).toEqual({ missing: [], gone: [] });
});

test("the root entry has every name but the testing ones", async () => {
  const parts = ENTRIES.filter((entry) => entry !== "./testing").map((entry) => import(`glassgraph${entry.slice(1)}`));
  const names = (await Promise.all(parts)).flatMap(Object.keys);
  expect(Object.keys(await import("glassgraph")).sort()).toEqual(names.sort());
});

/** The values and types that a declaration file exports. tsc writes each export on a line of its own. */
function namesIn(file) {
  return readFileSync(file, "utf8")
    .split("\n")
    .flatMap((line) => {
      const [, from] = /^export (?:type )?\* from "(.+)\.js"/.exec(line) ?? [];
      if (from) return namesIn(join(dirname(file), `${from}.d.ts`));
      const [, list] = /^export (?:type )?\{(.+)\}/.exec(line) ?? [];
      return list?.match(/\w+(?=,| *$)/g) ?? /^export (?:declare )?(?:abstract )?\w+ (\w+)/.exec(line)?.[1] ?? [];
    });
}

/** The names in the first column of the tables under an entry's heading. */
function listedUnder(specifier) {
  const names = [];
  let section = "";
  for (const token of tokensOf("docs/api.md")) {
    if (token.type === "heading" && token.depth === 2) section = token.text;
    if (token.type !== "table" || section !== `\`${specifier}\``) continue;
    const spans = token.rows.flatMap(([first]) => first.tokens).filter(({ type }) => type === "codespan");
    names.push(...spans.map(({ text }) => /^\w+/.exec(text)?.[0]));
  }
  return names;
}
