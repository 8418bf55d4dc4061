import type { Command } from "commander";
import { InvalidOptionError, isRecord, type Journal, rootOf } from "glassgraph/graph";
import type { ForkedRun, ForkRunOptions } from "glassgraph/middleware";
import { repeated, STEP_HELP, threadCommand } from "../command.js";
import { readThread, withSaver } from "../database.js";
import { branchesOf, checkBranchName, unusedBranchName } from "../inspect/branches.js";
import { findStep, type Step } from "../inspect/steps.js";
import { preview } from "../inspect/text.js";
import { jsonOption } from "../json-input.js";
import { answerFrom } from "../run/approvals.js";
import { drive } from "../run/drive.js";
import { type AgentFlags, type AnswerFlags, answers, withAgentFlags, withAnswerFlags } from "../run/flags.js";
import { type Live, withLiveGraph } from "../run/live.js";
import { print, printJson } from "../terminal.js";

export function forkCommand(program: Command): void {
  const command = threadCommand(program, "fork", {
    summary: "Go on live from an earlier step, with something changed.",
    details: "The recorded run stays as it is. Files on disk do not rewind, so it says which ones have changed since.",
    examples: [
      "fork runs.db fix-login --step 4 --branch retry",
      "fork runs.db fix-login --step 4 --tool-result 'call_7=3 tests failed' --thread what-if",
      'fork runs.db fix-login --step 6 --reject "Not that file"',
    ],
  })
    .option("-s, --step <step>", STEP_HELP)
    .option("-b, --branch <name>", "the new branch's name (default: fork-1, fork-2, …)")
    .option("-t, --thread <id>", "fork into a new thread")
    .option("--values <json>", "update the state: JSON, or @file")
    .option("--as-node <name>", "the node that the update counts as coming from")
    .option("--tool-result <id=text>", "another result for one of the step's calls (repeatable)", repeated)
    .option("--reply <text>", "another reply from the model")
    .option("--no-run", "make the fork, and leave it to be resumed");
  withAgentFlags(withAnswerFlags(command)).action((db: string, threadId: string, flags: Flags) =>
    withSaver(db, {}, async (saver) => {
      const journal = await readThread(saver, threadId);
      const step = findStep(journal, flags.step);
      const at = rootOf(journal, step.after);
      await withLiveGraph({ db, saver, journal, at }, flags, (live) => fork(live, journal, step, flags));
    }),
  );
}

interface Flags extends AgentFlags, AnswerFlags {
  step?: string;
  branch?: string;
  thread?: string;
  values?: string;
  asNode?: string;
  toolResult?: string[];
  reply?: string;
  run: boolean;
}

async function fork(live: Live, journal: Journal, step: Step, flags: Flags): Promise<void> {
  const { forkRun } = await import("glassgraph/middleware");
  // Another answer means doing the step that asked again.
  const approval = answers(flags) ? newAnswer(live, journal, step, flags) : undefined;
  const from = approval === undefined ? step.after : (step.before ?? step.after);
  const branch = branchName(journal, flags);
  const source = { ...live.config, configurable: { ...live.config.configurable, checkpoint_id: String(from.id) } };
  const { config, ...since } = await forkRun(live.graph, source, { ...changesFrom(flags), branch, approval });
  const threadId = config.configurable.thread_id;
  if (!flags.json) report(branch ? `the branch "${branch}"` : `the thread "${threadId}"`, step, since);
  if (flags.run) await drive({ ...live, config }, null, { branch, ...since });
  else if (flags.json) printJson({ threadId, branch, ...since });
}

function newAnswer({ consent }: Live, journal: Journal, step: Step, flags: AnswerFlags): unknown {
  const [pause] = step.tasks.flatMap(({ id }) => journal.tasks.get(id)?.pauses ?? []);
  if (!pause) throw new InvalidOptionError(`Step ${step.number} asked nothing. Give the step that did with --step.`);
  const answer = answerFrom(flags, pause);
  consent.note(pause, answer);
  return answer;
}

function branchName(journal: Journal, { branch, thread }: Flags): string | undefined {
  checkBranchName(branch);
  return branch !== undefined || thread !== undefined ? branch : unusedBranchName(branchesOf(journal));
}

function changesFrom({ thread, values, asNode, toolResult, reply }: Flags): ForkRunOptions {
  const update = jsonOption(values, "--values");
  if (update !== undefined && !isRecord(update))
    throw new InvalidOptionError("--values takes an object of state keys.");
  const results = toolResult?.map((pair) => {
    const [, id, content] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (id) return [id, content];
    throw new InvalidOptionError("--tool-result takes a call's id, =, and the text. glassgraph show gives the ids.");
  });
  return { threadId: thread, values: update, asNode, toolResults: results && Object.fromEntries(results), reply };
}

function report(target: string, step: Step, { changedFiles, commands }: Omit<ForkedRun, "config">): void {
  print(`Forked step ${step.number} (@${step.id}) into ${target}.`, "bold");
  if (changedFiles.length > 0) print("These files have changed since that step, and are not rewound:", "yellow");
  for (const path of changedFiles) print(`  ${preview(path, 500)}`);
  if (commands.length > 0) print("These commands have run since, and may have changed files:", "yellow");
  for (const command of commands) print(`  ${preview(command)}`);
}
