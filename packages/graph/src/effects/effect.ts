import { GraphInterrupt, isControlFlow } from "../core/control-flow.js";
import { Scope } from "../core/scope.js";
import { InvalidOptionError, UnknownOutcomeError } from "../errors.js";
import { tracer } from "../inspect/trace.js";
import type { Failure, StatusEntry } from "../journal/entries.js";
import { revive, toFailure } from "../journal/failure.js";
import type { JournalWriter } from "../journal/writer.js";
import { checkOptions } from "../names.js";
import { seal } from "../values/seal.js";
import { beginEffect, claimEffect } from "./lookup.js";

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
export function effect<T>(spec: EffectSpec<T>, work: () => T | Promise<T>): Promise<T> {
  const scope = Scope.current();
  if (scope?.run.stopped) return Promise.reject(scope.run.stopper.signal.reason);
  if (scope?.blocked) return Promise.reject(new GraphInterrupt());
  if (scope?.run.session.replayer) return scope.track(scope.run.session.replayer.effect(scope, spec, work));
  return scope?.run.journal ? scope.track(recorded(scope, spec, work)) : perform(spec, work);
}

/** Gives the recorded outcome if there is one. Else it notes the start, does the work, and notes how it ended. */
async function recorded<T>(scope: Scope, spec: EffectSpec<T>, work: () => T | Promise<T>): Promise<T> {
  const { run } = scope;
  const { writer } = run.session;
  const known = claimEffect(scope, spec);
  if (known?.status === "done" && !known.stale) return known.result as T;
  if (known?.status === "failed" && known.error) throw revive(known.error);
  const cutOff = spec.once && known?.status === "running";
  const { id } = (known ?? beginEffect(scope, spec)).entry;
  const mark = (status: StatusEntry["status"], ms?: number, result?: unknown, error?: Failure) =>
    scope.record({ type: "status", effect: id, status, result, error, ms });
  if (known) mark("running");
  const storing = storeBefore(spec, writer, cutOff);
  if (storing) await storing;

  const inner = new Scope(run, scope.at, scope.task, id, scope);
  inner.opaque = !spec.delegates;
  const started = performance.now();
  const elapsed = () => Math.round(performance.now() - started);
  let phase: "waiting" | "working" | "returned" = "waiting";
  let result: T;
  try {
    run.throwIfStopped();
    phase = "working";
    const returned = cutOff ? unknownOutcome(spec) : await inner.enter(() => perform(spec, work));
    phase = "returned";
    if (inner.busy) await inner.idle();
    if (inner.pauses) throw new GraphInterrupt();
    result = seal(returned, `${spec.name}()`, true);
  } catch (error) {
    await inner.idle();
    const mayRunAgain = inner.pauses || isControlFlow(error) || (phase === "waiting" && !cutOff);
    // What may have taken place stays marked as running, as does a `once` whose result cannot be stored.
    const inDoubt = run.stopped || cutOff || (phase === "returned" && spec.once);
    if (mayRunAgain) mark("open");
    else if (!inDoubt) mark("failed", elapsed(), undefined, toFailure(error));
    throw inner.pauses ? new GraphInterrupt() : error;
  }
  mark("done", elapsed(), result);
  if (!spec.pure) await writer?.flush();
  return result;
}

/** What may change the world waits until the steps that led to it are stored, and a `once` until its mark is on disk. */
function storeBefore({ kind, once, pure }: EffectSpec, writer?: JournalWriter, cutOff = false) {
  if (once && !cutOff) return writer?.flush(true);
  return pure || kind === "model" ? undefined : writer?.catchUp();
}

/** Not `async`, which would wrap the work's promise in two more. */
function perform<T>({ kind, name, key, input }: EffectSpec<T>, work: () => T | Promise<T>): Promise<T> {
  try {
    return Promise.resolve(tracer ? tracer({ kind: "effect", effect: kind, name, key, input }, work) : work());
  } catch (error) {
    return Promise.reject(error);
  }
}

export function unknownOutcome<T>({ name, ifUnknown }: EffectSpec<T>): T {
  if (ifUnknown) return ifUnknown();
  throw new UnknownOutcomeError(`"${name}" was cut off, so it may or may not have taken place. It was not run again.`);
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
