// npx tsx examples/coding/main.ts ["a task"] [--model claude-sonnet-5-6] [--folder path] [--unconfined]
// Without --folder it works on a copy of the sample project, whose test fails.
import { cpSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { SqliteSaver } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { follow } from "../follow.js";
import { createCodingAgent } from "./agent.js";
import { script, TASK } from "./script.js";

const DB = ".glassgraph/coding.db";

const { values, positionals } = parseArgs({
  options: { model: { type: "string" }, folder: { type: "string" }, unconfined: { type: "boolean" } },
  allowPositionals: true,
});
if (!values.model && (positionals.length > 0 || values.folder)) {
  console.error("The script knows only its own task and project. Name a model with --model.");
  process.exit(2);
}

const folder = resolve(values.folder ?? `.glassgraph/coding-${Date.now().toString(36)}`);
if (!values.folder) cpSync(fileURLToPath(new URL("sample", import.meta.url)), folder, { recursive: true });

const agent = createCodingAgent({
  folder,
  model: values.model ?? scriptedModel(script),
  unconfined: values.unconfined,
  checkpointer: SqliteSaver.fromConnString(DB),
});

await follow(agent, positionals.join(" ") || TASK);
console.log(`\nThe project is in ${folder}\nSee every step with: npx glassgraph view ${DB}`);
