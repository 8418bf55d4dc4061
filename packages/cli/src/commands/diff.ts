import type { Command } from "commander";
import { formatPath, type Journal, NotFoundError } from "glassgraph/graph";
import { type StepOptions, stepCommand } from "../command.js";
import { openThread } from "../database.js";
import { endOfBranch } from "../inspect/branches.js";
import { type Change, changesBetween, changesOf, lineDiff } from "../inspect/changes.js";
import { modelCallsOf, modelStep, previousModelStep } from "../inspect/requests.js";
import { findStep, type Step, stepInto } from "../inspect/steps.js";
import { indented, readableText } from "../print-value.js";
import { print, printDiff, printJson } from "../terminal.js";
import { headingOf } from "./show.js";

export function diffCommand(program: Command): void {
  stepCommand(program, "diff", {
    summary: "Show what a step changed, or how two steps differ.",
    examples: [
      "diff runs.db fix-login --step 4",
      "diff runs.db fix-login --from 2 --step 9",
      "diff runs.db fix-login --step 5 --request",
    ],
  })
    .option("-f, --from <step>", "the step to compare with (default: the one before)")
    .option("-r, --request", "compare the model's requests, not the states")
    .action(async (db: string, threadId: string, options: Options) => diff(await openThread(db, threadId), options));
}

interface Options extends StepOptions {
  from?: string;
  request?: boolean;
}

async function diff(journal: Journal, options: Options): Promise<void> {
  const last = endOfBranch(journal, options.branch);
  const named = options.step !== undefined;
  const found = findStep(journal, options.step, last);
  const from = options.from === undefined ? undefined : findStep(journal, options.from, last);
  const step = options.request ? modelStep(journal, found, named) : named ? found : stepInto(found.after);
  const changes = options.request ? requestChanges(journal, step, from) : stateChanges(step, from);
  if (options.json) return printJson(changes);
  print(from ? `${headingOf(from)} → ${headingOf(step)}` : headingOf(step), "bold");
  if (changes.length === 0) print("Nothing changed.");
  for (const change of changes) await printChange(change);
}

function stateChanges(step: Step, from?: Step): Change[] {
  return from ? changesBetween(from.after.state.value, step.after.state.value) : changesOf(step);
}

function requestChanges(journal: Journal, step: Step, from = previousModelStep(journal, step)): Change[] {
  if (!from) throw new NotFoundError(`Step ${step.number} made the first request. See it with show --request.`);
  const lastRequest = (at: Step) => modelCallsOf(journal, modelStep(journal, at, true)).at(-1)?.request;
  return changesBetween(lastRequest(from), lastRequest(step));
}

async function printChange({ kind, path, before, after }: Change): Promise<void> {
  print(`\n${kind} ${formatPath(path)}`, "cyan");
  if (typeof before === "string" && typeof after === "string" && `${before}${after}`.includes("\n")) {
    return printDiff(await lineDiff(before, after), "  ");
  }
  if (kind !== "added") print(indented(readableText(before), "  - "), "red");
  if (kind !== "removed") print(indented(readableText(after), "  + "), "green");
}
