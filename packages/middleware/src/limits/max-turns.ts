import type { AgentState, Fragment } from "glassgraph/agent";
import { Annotation, checkCount, ejectable, GlassgraphError } from "glassgraph/graph";

/** The model still wanted tools after `maxTurns` replies. Every call has its result, and a new message goes on. */
export class MaxTurnsError extends GlassgraphError {
  override readonly code = "MAX_TURNS";
}

/** Ends a run with `MaxTurnsError` in place of model request number `maxTurns + 1`, through the node `max_turns`. */
export function maxTurnsMiddleware(maxTurns: number): Fragment {
  checkCount("maxTurns", maxTurns);
  return {
    name: "max_turns",
    options: { maxTurns },
    privateState: { modelRequests: modelRequestsField },
    wire(graph) {
      graph.addNode("max_turns", maxTurnsNode(maxTurns));
      graph.insertBefore("agent", "max_turns", { when: outOfTurns(maxTurns) });
    },
  };
}

/** The state's `modelRequests`. The `agent` node counts in it, where a graph has it. */
export const modelRequestsField = Annotation<number>({ default: () => 0, perRun: true });

export const outOfTurns = ejectable(function outOfTurns(maxTurns: number): (state: AgentState) => boolean {
  return ({ modelRequests = 0 }) => modelRequests >= maxTurns;
});

/** It looks again before it throws, so that an agent with a higher limit can resume the thread. */
export const maxTurnsNode = ejectable(function maxTurnsNode(maxTurns: number): (state: AgentState) => void {
  return (state) => {
    if (!outOfTurns(maxTurns)(state)) return;
    throw new MaxTurnsError(
      `The agent used its limit of ${maxTurns} model requests without finishing. Raise maxTurns, or send a new message.`,
    );
  };
});
