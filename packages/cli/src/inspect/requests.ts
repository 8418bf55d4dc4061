import type { AIMessage, ModelRequest } from "glassgraph/agent";
import type { Effect, Failure, Journal } from "glassgraph/graph";
import { effectsOf, type Step, stepInto } from "./steps.js";

/** One call of a model: exactly what it was shown, and what came back. */
export interface ModelCall {
  id: number;
  node?: string;
  status: Effect["status"];
  request: ModelRequest & { provider: string; model: string; params: Record<string, unknown> };
  reply?: AIMessage;
  error?: Failure;
  at: number;
  ms?: number;
}

/** The calls that a step's own nodes made. Those of a subgraph belong to its steps. */
export function modelCallsOf(journal: Journal, step: Step): ModelCall[] {
  return effectsOf(journal, step)
    .filter(({ entry }) => entry.kind === "model")
    .map(({ entry, status, input, result, error, ms }) => ({
      id: entry.id,
      node: step.tasks.find(({ id }) => id === entry.task)?.node,
      status,
      request: input.value as ModelCall["request"],
      reply: result as AIMessage | undefined,
      error,
      at: entry.at,
      ms,
    }));
}

/** The nearest step before `step`, in the same graph and on the same branch, that called a model. */
export function previousModelStep(journal: Journal, step: Step): Step | undefined {
  for (let at = step.before; at; at = at.parent) {
    const earlier = stepInto(at);
    if (effectsOf(journal, earlier).some(({ entry }) => entry.kind === "model")) return earlier;
  }
  return undefined;
}
