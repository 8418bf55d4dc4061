import type { AIMessage, ModelRequest } from "glassgraph/agent";
import { type Effect, type Failure, type Journal, NotFoundError } from "glassgraph/graph";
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
    if (callsModel(journal, earlier)) return earlier;
  }
  return undefined;
}

/** `step` if it called a model. Otherwise the one before that did, unless exactly this step is wanted. */
export function modelStep(journal: Journal, step: Step, exactly: boolean): Step {
  if (callsModel(journal, step)) return step;
  const earlier = previousModelStep(journal, step);
  if (earlier && !exactly) return earlier;
  const hint = earlier
    ? `The last one before it that did is ${earlier.number} (@${earlier.id}).`
    : "Nor did one before it.";
  throw new NotFoundError(`Step ${step.number} called no model. ${hint}`);
}

const callsModel = (journal: Journal, step: Step) =>
  effectsOf(journal, step).some(({ entry }) => entry.kind === "model");
