import { GraphInterrupt } from "../core/control-flow.js";
import { Scope } from "../core/scope.js";
import { InvalidOptionError } from "../errors.js";
import { type Tracer, tracer } from "../inspect/trace.js";
import { checkOptions } from "../names.js";
import type { Awaitable } from "../waiting.js";
import { recorded } from "./recorded.js";
import { leavesTrail, trailed } from "./trail.js";

/** Describes work with the outside world, so that the journal can know it again. */
export interface EffectSpec<T = unknown> {
  /** `"model"`, `"tool"`, `"task"`, or a word of your own. */
  kind: string;
  name: string;
  /** Tells apart effects of one name, as a call id does. */
  key?: string;
  /** Stored, and compared on a resume or a replay. */
  input?: unknown;
  /** Never repeat it: it is marked on disk before it starts, and if cut off gives `UnknownOutcomeError`. */
  once?: boolean;
  /** It only computes, so nobody could tell if it ran twice, and its result is stored with whatever is next. */
  pure?: boolean;
  /** A node's retry does it afresh, where other finished effects are kept. */
  perAttempt?: boolean;
  /** It only runs subgraphs and other effects, so a replay runs it and goes in. */
  delegates?: boolean;
  /** Gives the result, which is then recorded, in place of `UnknownOutcomeError`. */
  ifUnknown?: () => T;
}

/**
 * Does `work` as a recorded effect: once it has finished, a resume or a replay gets its result
 * without doing it again. Outside a graph, or without a checkpointer, it simply runs.
 */
export function effect<T>(spec: EffectSpec<T>, work: () => Awaitable<T>): Promise<T> {
  try {
    return Promise.resolve(eagerEffect(spec, work));
  } catch (error) {
    return Promise.reject(error);
  }
}

/** `effect` for a hot path. It makes a promise only if it has to wait, so it may also throw. */
export function eagerEffect<T>(spec: EffectSpec<T>, work: () => Awaitable<T>): Awaitable<T> {
  const scope = Scope.current();
  const perform = tracer ? traced(tracer, spec, work) : work;
  if (!scope) return perform();
  const { run } = scope;
  run.throwIfStopped();
  if (scope.blocked) throw new GraphInterrupt();
  if (run.session.replayer) return scope.track(run.session.replayer.effect(scope, spec, work));
  if (!run.journal) return leavesTrail(scope, spec) ? trailed(scope, spec, perform) : perform();
  try {
    const outcome = recorded(scope, spec, perform);
    return outcome instanceof Promise ? scope.track(outcome) : outcome;
  } catch (error) {
    // Tracked, it is no unhandled rejection if the node awaits it only later.
    return scope.track(Promise.reject(error));
  }
}

function traced<T>(trace: Tracer, { kind, name, key, input }: EffectSpec, work: () => T): () => T {
  return () => trace({ kind: "effect", effect: kind, name, key, input }, work);
}

/** A recorded effect as a function. With no arguments to give, it can be awaited as it is. */
export type TaskFunction<Args extends unknown[], Result> = ((...args: Args) => Promise<Result>) &
  ([] extends Args ? PromiseLike<Result> : unknown);

/** Makes `fn` a recorded effect: `await task("charge", charge)(order)`, or `await task("now", Date.now)`. */
export function task<Args extends unknown[], Result>(
  name: string,
  fn: (...args: Args) => Result | Promise<Result>,
  options: { once?: boolean } = {},
): TaskFunction<Args, Result> {
  if (typeof name !== "string" || typeof fn !== "function") {
    throw new InvalidOptionError('task takes a name and then a function, such as task("charge", charge).');
  }
  checkOptions("task", options, ["once"]);
  const call = (...args: unknown[]) =>
    effect({ kind: "task", name, input: args, once: options.once }, () => fn(...(args as Args)));
  const then: PromiseLike<Result>["then"] = (resolve, reject) => call().then(resolve, reject);
  return Object.assign(call, { then }) as TaskFunction<Args, Result>;
}
