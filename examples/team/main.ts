// A lead and two members write a module, test it, fix what fails, and report the paths.
// npx tsx examples/team/main.ts [--model claude-sonnet-5-6] [--unconfined]
import { resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { parseArgs } from "node:util";
import { type PendingApproval, type PromptInput, type PromptResult, textOf } from "glassgraph";
import { scripted, TASK } from "./script.js";
import { buildTeam } from "./team.js";

const { model, unconfined } = parseArgs({
  options: { model: { type: "string" }, unconfined: { type: "boolean" } },
}).values;
const folder = resolve(".glassgraph", `team-${Date.now().toString(36)}`);
const team = buildTeam(folder, model ? { lead: model, author: model, tester: model } : scripted, unconfined);

let outcome = await follow(TASK);
while (outcome.approvals) outcome = await follow({ decisions: await decide(outcome.approvals) });
console.log(`\n${outcome.result}`);
if (outcome.is_error) process.exitCode = 1;

/** Runs the team until it ends or pauses, and prints each call and each member's reply. */
async function follow(input: PromptInput): Promise<PromptResult> {
  for await (const event of team.query(input, { subgraphs: true })) {
    if (event.type === "result") return event;
    if (event.type === "assistant") {
      const who = event.namespace.at(-1) ?? "lead";
      for (const { name, args } of event.message.tool_calls) {
        console.log(`${who}: ${name} ${JSON.stringify(args.member ?? args.file_path ?? args.command ?? "")}`);
      }
    }
    if (event.type === "user" && event.namespace.length === 0) console.log(`  ${textOf(event.message.content)}`);
  }
  throw new Error("A query always ends with a result.");
}

/** Only on a machine without a sandbox. */
async function decide(approvals: readonly PendingApproval[]) {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const decisions = [];
  for (const { description, args } of approvals) {
    const answer = await terminal.question(`${description}\nRun ${JSON.stringify(args.command)}? [y/N] `);
    decisions.push({ type: answer.trim() === "y" ? "approve" : "reject" });
  }
  terminal.close();
  return decisions;
}
