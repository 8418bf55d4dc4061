// `npm start` takes one agent through a run, a pause, a resume and a replay, each in a process of its own.
// `npm start -- "a task"` does so on a real model, which GLASSGRAPH_MODEL may name.
import { spawnSync } from "node:child_process";
import { TASK } from "./script.js";

const PAUSED = 3;
const DB = ".glassgraph/start.db";

const task = process.argv.slice(2).join(" ").trim();
const thread = `start-${Date.now().toString(36)}`;
const graph = ["--graph", `examples/start/agent.ts:${task ? "live" : "scripted"}`];

if (task) {
  step("Run the task on a real model", ["run", "--db", DB, "--thread", thread, ...graph, "--", task]);
} else {
  console.log("Only the model is scripted here, so no key and no network are needed.");
  console.log("The graph, the subagents, the files and the SQLite database are real.");
  step("Run until the agent needs approval", ["run", TASK, "--db", DB, "--thread", thread, ...graph], PAUSED);
  step("Approve in a second process, which has only the SQLite file", ["resume", DB, thread, ...graph, "--approve"]);
  console.log("The report is in .glassgraph/reports/overview.md");
}
step("Replay the run from its journal", ["replay", DB, thread, ...graph]);

if (!task) console.log('\nFor a real model, set ANTHROPIC_API_KEY and run: npm start -- "a task"');
console.log(`\nSee every step in your browser:\n  npx glassgraph view ${DB}`);

/** Runs the `glassgraph` command. One that is to pause gets no terminal to ask at. */
function step(title: string, args: string[], expected = 0): void {
  console.log(
    `\n== ${title}\n$ glassgraph ${args.map((word) => (word.includes(" ") ? `"${word}"` : word)).join(" ")}\n`,
  );
  const input = expected === PAUSED ? "ignore" : "inherit";
  const { status } = spawnSync(process.execPath, ["dist/cli/index.js", ...args], {
    stdio: [input, "inherit", "inherit"],
  });
  if (status !== expected) process.exit(status || 1);
}
