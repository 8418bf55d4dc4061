import type { Run } from "../core/run.js";
import { Scope } from "../core/scope.js";
import { type Awaitable, andThen } from "../waiting.js";
import type { AbandonedEffect } from "./abandoned.js";
import type { EffectSpec } from "./effect.js";

// A subgraph without a journal keeps a trail of its current step, so that its caller can save that work if it fails.

export interface Footprint extends Omit<AbandonedEffect, "subgraph"> {
  /** For an effect that `delegates`: the scope that it calls its subgraph from. */
  inner?: Scope;
}

/** Only an effect with a key can be looked up later. One that `delegates` also needs a scope to itself. */
export const leavesTrail = ({ run }: Scope, { key, delegates }: EffectSpec): boolean =>
  delegates || (key !== undefined && run.caller !== undefined);

/** Does `work`, and notes whether it finished. */
export function trailed<T>(scope: Scope, { kind, name, key, delegates }: EffectSpec<T>, work: () => Awaitable<T>) {
  const { run, at, task } = scope;
  const inner = delegates ? new Scope(run, at, task, scope.within, scope) : undefined;
  const footprint: Footprint = { kind, name, key, status: "running", inner };
  if (run.caller) {
    run.trail ??= [];
    run.trail.push(footprint);
  }
  return andThen(inner ? scope.track(within(inner, work)) : work(), (result) => {
    Object.assign(footprint, { status: "done", result });
    return result;
  });
}

async function within<T>(scope: Scope, work: () => Awaitable<T>): Promise<T> {
  try {
    return await scope.enter(work);
  } finally {
    await scope.idle();
  }
}

/** The trail, in the form that `effectsAfter` gives. Whatever has not finished counts as running. */
export function effectsOnTrail({ trail = [] }: Run): AbandonedEffect[] {
  return trail.map(({ inner, ...effect }) => {
    const { run, input } = inner?.called ?? {};
    return { ...effect, subgraph: run?.values && { input, values: run.values, effects: effectsOnTrail(run) } };
  });
}
