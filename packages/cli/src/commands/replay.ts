import type { Command } from "commander";
import type { Checkpoint, Journal, ReplayResult, Saver } from "glassgraph/graph";
import { BRANCH_HELP, threadCommand } from "../command.js";
import { readThread, withSaver } from "../database.js";
import { EXIT } from "../failure.js";
import { endOfBranch } from "../inspect/branches.js";
import { count } from "../inspect/text.js";
import { loadGraph } from "../load-graph.js";
import { type GraphFlags, withGraphFlags } from "../run/flags.js";
import { configFor } from "../run/live.js";
import { print, printDiff, printJson } from "../terminal.js";

export function replayCommand(program: Command): void {
  const command = threadCommand(program, "replay", {
    summary: "Run today's code over a recorded thread, and tell where it first differs.",
    details:
      "No model is called, no tool runs and nothing is written. It exits with 1 on a divergence. " +
      "To step through it: node --inspect-brk node_modules/.bin/glassgraph replay …",
    examples: ["replay runs.db fix-login", "replay runs.db order-7 --graph shop.ts:agent"],
  }).option("-b, --branch <name>", BRANCH_HELP);
  withGraphFlags(command).action((db: string, threadId: string, flags: Flags) =>
    withSaver(db, { readOnly: true }, async (saver) => {
      const result = await replay(saver, await readThread(saver, threadId), flags);
      if (result.divergence) process.exitCode = EXIT.diverged;
      (flags.json ? printJson : report)(result);
    }),
  );
}

interface Flags extends GraphFlags {
  branch?: string;
}

async function replay(saver: Saver, journal: Journal, flags: Flags): Promise<ReplayResult> {
  const last = endOfBranch(journal, flags.branch) as Checkpoint;
  if (!flags.graph) return (await import("../run/replay.js")).replayRun(saver, journal, last);
  return (await loadGraph(flags.graph, saver)).replay(configFor(journal, flags, last));
}

function report({ steps, divergence }: ReplayResult): void {
  if (!divergence) {
    print(`Replayed ${count(steps, "step")} with no divergence. No model was called and no tool ran.`, "green");
    return;
  }
  const { step, node, namespace, kind, diff } = divergence;
  print(
    `Diverged at step ${step}, in ${[...namespace, node].join(" › ")} (${kind}), after ${count(steps, "matching step")}.`,
    "red",
  );
  print("- recorded, + today", "dim");
  printDiff(diff);
}
