import type { Command } from "commander";
import type { Journal } from "glassgraph/graph";
import { BRANCH_HELP, threadCommand, wholeNumber } from "../command.js";
import { openThread } from "../database.js";
import { branchesOf, endOfBranch } from "../inspect/branches.js";
import { type NestedStep, stepsTo, withSubgraphs } from "../inspect/steps.js";
import { labelOf, summarizeStep } from "../inspect/summary.js";
import { duration } from "../inspect/text.js";
import { print, printJson, printTable } from "../terminal.js";

export function historyCommand(program: Command): void {
  threadCommand(program, "history", {
    summary: "List a thread's steps, with its subagents' steps in place.",
    details: "Other commands take a step's number, or its id, which also reaches into subagents and other branches.",
    examples: ["history runs.db fix-login", "history runs.db fix-login --branch retry --limit 20"],
  })
    .option("-b, --branch <name>", BRANCH_HELP)
    .option("-n, --limit <count>", "list only the last so many steps", wholeNumber)
    .option("--no-subgraphs", "leave out the steps of subagents and other subgraphs")
    .action(async (db: string, threadId: string, options: Options) => history(await openThread(db, threadId), options));
}

interface Options {
  branch?: string;
  limit?: number;
  subgraphs: boolean;
  json?: boolean;
}

function history(journal: Journal, { branch, limit = Infinity, subgraphs, json }: Options): void {
  const last = endOfBranch(journal, branch);
  const own = stepsTo(journal, last).slice(-limit);
  const steps = subgraphs ? [...withSubgraphs(journal, own)] : own.map((step) => ({ step, calls: [] }));
  if (json) {
    printJson(steps.map(({ step }) => summarizeStep(journal, step)));
    return;
  }
  // An input step says nothing that the START step after it does not.
  const rows = steps.filter(({ step }) => step.kind !== "input").map((nested) => rowOf(journal, nested));
  printTable(["STEP", "ID", "NODE", "TIME", "TOKENS", "WHAT HAPPENED"], rows);
  const branches = branchesOf(journal).map(({ name, last: end }) => (end === last ? `${name} (shown)` : name));
  if (branches.length > 1) print(`Branches: ${branches.join(", ")}`, "dim");
}

function rowOf(journal: Journal, { step, calls }: NestedStep): string[] {
  const { ms, tokens, text } = summarizeStep(journal, step);
  const used = tokens.input + tokens.output;
  return [
    calls.length > 0 ? "" : String(step.number),
    `@${step.id}`,
    [...calls.map(({ entry }) => entry.name), labelOf(step)].join(" › "),
    duration(ms),
    used > 0 ? String(used) : "",
    text,
  ];
}
