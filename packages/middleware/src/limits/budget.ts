import { type AgentState, type Fragment, openCalls, type Usage } from "glassgraph/agent";
import {
  Annotation,
  type Configurable,
  checkCount,
  currentTask,
  effect,
  ejectable,
  GlassgraphError,
  interrupt,
  type NodeConfig,
} from "glassgraph/graph";

/** The token budget ran out in a run that has no checkpointer, and so cannot pause. */
export class TokenBudgetError extends GlassgraphError {
  override readonly code = "TOKEN_BUDGET";
}

/** The value of the pause that a spent budget causes. */
export interface BudgetPause {
  reason: "token_budget";
  tokenBudget: number;
  spent: number;
}

/**
 * Pauses a run once one call of `invoke` or `stream` has spent `tokenBudget` tokens, subagents included,
 * through the node `budget`. Like `recursionLimit` it is per call: `invoke(null, config)` goes on with a new one.
 */
export function tokenBudgetMiddleware(tokenBudget: number): Fragment {
  checkCount("tokenBudget", tokenBudget);
  // Subagents are wired with this same node, and so share its meter.
  const node = budgetNode(tokenBudget);
  return {
    name: "budget",
    options: { tokenBudget },
    privateState: { metered: meteredField },
    wire(graph) {
      graph.addNode("budget", node);
      graph.insertAfter("agent", "budget");
    },
  };
}

/** The state's `metered`: how many of the tokens in `usage` a budget has been charged for. */
export const meteredField = Annotation<number>({ reducer: (a, b) => a + b, default: () => 0, perRun: true });

/** The node that charges what was spent since it last ran, and stops before more work if nothing is left. */
export const budgetNode = ejectable(function budgetNode(tokenBudget: number) {
  const meters = new WeakMap<object, number>();
  return async function budget(state: AgentState & { metered?: number }, config: NodeConfig) {
    const call = rootCallOf(config);
    const tokens = tokensOf(state.usage) - (state.metered ?? 0);
    // Both are effects: a resume must not charge again, and a replay must not depend on which subagent was faster.
    await effect({ kind: "budget", name: "charge" }, () => void meters.set(call, (meters.get(call) ?? 0) + tokens));
    if (openCalls(state.messages).length > 0) {
      await effect({ kind: "budget", name: "check" }, () => stopIfSpent(tokenBudget, meters.get(call) ?? 0));
    }
    return { metered: tokens };
  };
});

function stopIfSpent(tokenBudget: number, spent: number): void {
  if (spent < tokenBudget) return;
  if (currentTask()?.durable) interrupt({ reason: "token_budget", tokenBudget, spent } satisfies BudgetPause);
  else
    throw new TokenBudgetError(
      `The run spent ${spent} tokens of a budget of ${tokenBudget}. With a checkpointer it would pause here.`,
    );
}

export function tokensOf(usage?: Usage): number {
  return usage ? usage.input_tokens + usage.output_tokens : 0;
}

const ROOT_CALL = Symbol("the call that a budget belongs to");

/** What a subagent's `configurable` needs for it to spend from the budget of the run that `config` belongs to. */
export function shareBudget(config: NodeConfig): Configurable {
  return { [ROOT_CALL]: rootCallOf(config) };
}

/** Every call of a graph has a config object of its own. */
function rootCallOf(config: NodeConfig): object {
  return Reflect.get(config.configurable, ROOT_CALL) ?? config;
}
