// npx tsx examples/research/main.ts ["a question"] [--model claude-sonnet-5-6] [--library folder]
import { parseArgs } from "node:util";
import { SqliteSaver, SqliteStore } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { follow, say } from "../follow.js";
import { createResearchAgent, REPORT } from "./agent.js";
import { QUESTION, script } from "./script.js";

const DB = ".glassgraph/research.db";

const { values, positionals } = parseArgs({
  options: { model: { type: "string" }, library: { type: "string" } },
  allowPositionals: true,
});
if (!values.model && (positionals.length > 0 || values.library)) {
  console.error("The script knows only its own question and library. Name a model with --model.");
  process.exit(2);
}

const agent = createResearchAgent({
  model: values.model ?? scriptedModel(script),
  library: values.library,
  checkpointer: SqliteSaver.fromConnString(DB),
  store: SqliteStore.fromConnString(DB),
});

const { files } = await follow(agent, positionals.join(" ") || QUESTION);
say(`\n${files[REPORT]?.content ?? "There is no report."}`);
console.log(`See every step with: npx glassgraph view ${DB}`);
