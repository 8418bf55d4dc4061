import { type Fragment, needsRepair, repairCalls } from "glassgraph/agent";
import { abandonedEffects, Command, currentTask, ejectable, START } from "glassgraph/graph";
import { type Child, childrenOf } from "../subagents/children.js";
import { salvage } from "../subagents/salvage.js";
import { type CollectState, collectResults, hasHandovers } from "./collect.js";

/** Finishes the turn that a new message cut short, through the node `repair`. */
export function repairMiddleware(): Fragment {
  return {
    name: "repair",
    wire(graph, loop) {
      graph.addNode("repair", repairNode(childrenOf(loop)));
      graph.insertAfter(START, "repair", { when: wasCutShort });
    },
  };
}

/** Whether the last run left calls without a result, or subagents' changes unmerged. */
export function wasCutShort(state: CollectState): boolean {
  return needsRepair(state) || hasHandovers(state);
}

/** The node that gives each open call the truth, then does what `collect` would have done, also for unfinished `subagents`. */
export const repairNode = ejectable(function repairNode(subagents: readonly Child[] = []) {
  return async function repair(start: CollectState): Promise<Command[]> {
    const { handovers } = await salvage(start.messages, abandonedEffects(), subagents);
    const repairs = repairCalls(start);
    if (Object.keys(handovers).length > 0) repairs.push(new Command({ update: { handovers } }));
    let state = start;
    for (const { update } of repairs) state = Object(currentTask()?.preview({ ...state }, update) ?? state);
    return [...repairs, new Command({ update: await collectResults(state) })];
  };
});
