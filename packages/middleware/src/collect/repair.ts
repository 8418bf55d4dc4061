import { type Fragment, needsRepair, openCalls, repairCalls } from "glassgraph/agent";
import { abandonedEffects, Command, currentTask, ejectable, START } from "glassgraph/graph";
import { type Child, childrenOf } from "../subagents/children.js";
import { handoverOf, type State } from "../subagents/sharing.js";
import { type CollectState, collectResults, type Handover, hasHandovers } from "./collect.js";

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
    const handovers = salvage(start, subagents);
    const repairs = repairCalls(start);
    if (handovers.length > 0) repairs.push(new Command({ update: { handovers: Object.fromEntries(handovers) } }));
    let state = start;
    for (const { update } of repairs) state = Object(currentTask()?.preview({ ...state }, update) ?? state);
    return [...repairs, new Command({ update: await collectResults(state) })];
  };
});

/** What each abandoned subagent had changed by its last step, by call id. On disk that would have landed too. */
function salvage({ messages }: CollectState, subagents: readonly Child[]): [string, Handover][] {
  const effects = abandonedEffects().filter(({ kind, name }) => kind === "tool" && name === "task");
  return openCalls(messages).flatMap(({ id, args }) => {
    const { status, subgraph } = effects.findLast(({ key }) => key === id) ?? {};
    const child = subagents.find(({ graph }) => graph.name === args.subagent_type);
    const left: State | undefined = subgraph?.values;
    // One that had not taken in its input has no files yet, which is not a deletion.
    if (!child || status === "done" || !left?.messages?.length) return [];
    const { handover } = handoverOf(child.graph, Object(subgraph?.input), left, child.sharing ?? {});
    return handover ? [[id, { ...handover, unfinished: true }]] : [];
  });
}
