import { type Command, Option } from "commander";
import { type Effect, type Journal, NotFoundError, suggest } from "glassgraph/graph";
import { type StepOptions, stepCommand } from "../command.js";
import { openThread } from "../database.js";
import { endOfBranch } from "../inspect/branches.js";
import { modelCallsOf, modelStep } from "../inspect/requests.js";
import { effectsOf, findStep, type Step } from "../inspect/steps.js";
import { answersOf, labelOf, summarizeStep } from "../inspect/summary.js";
import { duration, preview, toJson } from "../inspect/text.js";
import { printField, printValue } from "../print-value.js";
import { localTime, print, printJson } from "../terminal.js";

export function showCommand(program: Command): void {
  stepCommand(program, "show", {
    summary: "Show the state after a step, or the exact request that the model got.",
    examples: ["show runs.db fix-login --key todos", "show runs.db fix-login --step 3 --request"],
  })
    .option("-k, --key <key>", "show only this key of the state")
    .addOption(new Option("-r, --request", "show the step's model requests and replies").conflicts("key"))
    .action(async (db: string, threadId: string, options: StepOptions & { key?: string; request?: boolean }) => {
      const journal = await openThread(db, threadId);
      const step = findStep(journal, options.step, endOfBranch(journal, options.branch));
      if (options.request) showRequests(journal, modelStep(journal, step, options.step !== undefined), options);
      else if (options.key === undefined) showStep(journal, step, options);
      else (options.json ? printJson : printValue)(stateKey(journal, step, options.key));
    });
}

/** One key of the state after a step. */
export function stateKey(journal: Journal, step: Step, key: string): unknown {
  const values = journal.valuesAt(step.after);
  if (Object.hasOwn(values, key)) return values[key];
  throw new NotFoundError(`The state has no key "${key}" at step ${step.number}. ${suggest(key, Object.keys(values))}`);
}

function showStep(journal: Journal, step: Step, { json }: StepOptions): void {
  const summary = summarizeStep(journal, step);
  const values = journal.valuesAt(step.after);
  const effects = effectsOf(journal, step).map(describeEffect);
  const answers = answersOf(journal, step);
  const next = step.kind === "unfinished" ? summary.nodes : step.after.entry.next.map(({ node }) => node);
  if (json) {
    printJson({ ...summary, next, effects, answers, values });
    return;
  }
  print(`${headingOf(step)} · ${localTime(new Date(summary.at))}`, "bold");
  if (step.kind === "unfinished")
    print(`  ${summary.error ? `failed: ${summary.error.message}` : summary.text}`, "yellow");
  for (const { kind, name, status, ms, input } of effects) {
    const what =
      kind === "model" ? "model call" : `${kind} ${name}${input === undefined ? "" : ` ${preview(input, 80)}`}`;
    print(`  ${what}: ${status}${ms === undefined ? "" : ` in ${duration(ms)}`}`, "dim");
  }
  for (const answer of answers) print(`  answered: ${toJson(answer)}`);
  for (const { id, value } of summary.interrupts) printField(`question ${id}`, value);
  for (const [key, value] of Object.entries(values)) printField(key, value);
  print(`\nNext: ${next.join(", ") || "nothing"}`, "dim");
}

export const headingOf = (step: Step) =>
  `Step ${step.number}${step.after.ns && ` of ${step.after.ns}`} (@${step.id}) · ${labelOf(step)}`;

/** A model's request is left to `--request`, since it repeats the conversation. */
function describeEffect({ entry: { id, kind, name, key }, status, ms, input, result, error }: Effect) {
  return { id, kind, name, key, status, ms, input: kind === "model" ? undefined : input.value, result, error };
}

function showRequests(journal: Journal, step: Step, { json }: StepOptions): void {
  const calls = modelCallsOf(journal, step);
  if (json) {
    printJson(calls.map((call) => ({ step: step.number, ...call })));
    return;
  }
  for (const { request, reply, error, status, ms } of calls) {
    const { provider, model, ...shown } = request;
    print(`${headingOf(step)} · ${provider}:${model} · ${ms === undefined ? status : duration(ms)}`, "bold");
    for (const [key, value] of Object.entries(shown)) printField(key, value);
    if (reply) printField("reply", [reply]);
    if (reply?.usage) printField("usage", reply.usage);
    if (error) printField("error", error.message);
  }
}
