// Runs each scenario on Glassgraph and on LangGraph with deepagents, and prints what each side did.
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileScenarios } from "./behaviour/files.js";
import { threadScenarios } from "./behaviour/threads.js";

const sides = [await import("./sides/glassgraph.js"), await import("./sides/langgraph.js")];

console.log(
  `| Scenario | Glassgraph | LangGraph ${versionOf("@langchain/langgraph")}, deepagents ${versionOf("deepagents")} |`,
);
console.log("| --- | --- | --- |");
for (const [title, scenario] of Object.entries({ ...threadScenarios, ...fileScenarios })) {
  const cells = [];
  for (const side of sides) cells.push(await observe(scenario, side));
  console.log(`| ${title} | ${cells.join(" | ")} |`);
}

/** A scenario reports the failures that it expects. Any other is a fault in it, and stops the script. */
async function observe(scenario, side) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "behaviour-")));
  try {
    return await scenario(side, dir);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

function versionOf(name) {
  return JSON.parse(readFileSync(new URL(`node_modules/${name}/package.json`, import.meta.url))).version;
}
