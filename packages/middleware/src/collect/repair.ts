import { type Fragment, needsRepair, repairCalls } from "glassgraph/agent";
import { Command, currentTask, START } from "glassgraph/graph";
import { type CollectState, collectResults, hasHandovers } from "./collect.js";

/** Finishes the turn that a new message cut short, through the node `repair`. */
export function repairMiddleware(): Fragment {
  return {
    name: "repair",
    wire(graph) {
      graph.addNode("repair", repairTurn);
      graph.insertAfter(START, "repair", { when: wasCutShort });
    },
  };
}

/** Whether the last run left calls without a result, or subagents' changes unmerged. */
export function wasCutShort(state: CollectState): boolean {
  return needsRepair(state) || hasHandovers(state);
}

/** Gives each open call the truth, then does what `collect` would have done for the subagents that finished. */
export async function repairTurn(start: CollectState): Promise<Command[]> {
  const repairs = repairCalls(start);
  let state = start;
  for (const { update } of repairs) state = Object(currentTask()?.preview({ ...state }, update) ?? state);
  return [...repairs, new Command({ update: await collectResults(state) })];
}
