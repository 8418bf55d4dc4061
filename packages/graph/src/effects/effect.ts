import { GraphInterrupt, isControlFlow } from "../core/control-flow.js";
import { Scope } from "../core/scope.js";
import { InvalidOptionError, UnknownOutcomeError } from "../errors.js";
import { tracer } from "../inspect/trace.js";
import type { Failure, StatusEntry } from "../journal/entries.js";
import { revive, toFailure } from "../journal/failure.js";
import { checkOptions } from "../names.js";
import { seal } from "../values/seal.js";
import { type Awaitable, andThen, isThenable, nextTurn } from "../waiting.js";
import { beginEffect, claimEffect } from "./lookup.js";
import { trailed } from "./trail.js";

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
  if (!scope) return perform(spec, work);
  const { run } = scope;
  run.throwIfStopped();
  if (scope.blocked) throw new GraphInterrupt();
  if (run.session.replayer) return scope.track(run.session.replayer.effect(scope, spec, work));
  if (!run.journal) return run.caller ? trailed(scope, spec, () => perform(spec, work)) : perform(spec, work);
  const outcome = recorded(scope, spec, work);
  return outcome instanceof Promise ? scope.track(outcome) : outcome;
}

function perform<T>({ kind, name, key, input }: EffectSpec<T>, work: () => Awaitable<T>): Awaitable<T> {
  return tracer ? tracer({ kind: "effect", effect: kind, name, key, input }, work) : work();
}

/** Gives the recorded outcome if there is one. Else it notes the start, does the work, and notes how it ended. */
function recorded<T>(scope: Scope, spec: EffectSpec<T>, work: () => Awaitable<T>): Awaitable<T> {
  const known = claimEffect(scope, spec);
  if (known?.status === "done" && !known.stale) return known.result as T;
  if (known?.status === "failed" && known.error) throw revive(known.error);
  const cutOff = Boolean(spec.once && known?.status === "running");
  const attempt = new Attempt(scope, spec, (known ?? beginEffect(scope, spec)).entry.id, cutOff);
  if (known) attempt.mark("running");
  return andThen(storeBefore(scope, spec, cutOff), () => attempt.run(work));
}

/** What may change the world waits until the steps that led to it are stored, and a `once` until its mark is on disk. */
function storeBefore({ run, alone }: Scope, { kind, once, pure }: EffectSpec, cutOff: boolean) {
  const { writer } = run.session;
  if (once && !cutOff) return alone ? writer?.flush(true) : nextTurn().then(() => writer?.flush(true));
  return pure || kind === "model" ? undefined : writer?.catchUp();
}

/** One try at an effect that the journal has as begun. */
class Attempt<T> {
  private readonly inner: Scope;
  private phase: "waiting" | "working" | "returned" = "waiting";
  private started = 0;

  constructor(
    private readonly scope: Scope,
    private readonly spec: EffectSpec<T>,
    private readonly id: number,
    /** Whether an earlier try, which must not be repeated, was cut off. */
    private readonly cutOff: boolean,
  ) {
    this.inner = new Scope(scope.run, scope.at, scope.task, id, scope);
    this.inner.opaque = !spec.delegates;
  }

  run(work: () => Awaitable<T>): Awaitable<T> {
    const { spec } = this;
    let returned: Awaitable<T>;
    this.started = Date.now();
    try {
      this.scope.run.throwIfStopped();
      this.phase = "working";
      returned = this.cutOff ? unknownOutcome(spec) : this.inner.enter(() => perform(spec, work));
    } catch (error) {
      return this.fail(error);
    }
    if (!isThenable(returned)) return this.finish(returned);
    return Promise.resolve(returned).then(
      (value) => this.finish(value),
      (error) => this.fail(error),
    );
  }

  mark(status: StatusEntry["status"], ms?: number, result?: unknown, error?: Failure): void {
    this.scope.record({ type: "status", effect: this.id, status, result, error, ms });
  }

  private finish(returned: T): Awaitable<T> {
    const { inner, spec } = this;
    let result: T;
    this.phase = "returned";
    if (inner.busy) return inner.idle().then(() => this.finish(returned));
    try {
      if (inner.pauses) throw new GraphInterrupt();
      result = seal(returned, `${spec.name}()`, true);
    } catch (error) {
      return this.fail(error);
    }
    this.mark("done", Date.now() - this.started, result);
    if (spec.pure) return result;
    const { writer } = inner.run.session;
    return andThen(inner.alone ? writer?.flushNow() : writer?.flush(), () => result);
  }

  private async fail(error: unknown): Promise<never> {
    const { inner, phase, cutOff } = this;
    await inner.idle();
    const mayRunAgain = inner.pauses || isControlFlow(error) || (phase === "waiting" && !cutOff);
    // What may have taken place stays marked as running, as does a `once` whose result cannot be stored.
    const inDoubt = inner.run.stopped || cutOff || (phase === "returned" && this.spec.once);
    if (mayRunAgain) this.mark("open");
    else if (!inDoubt) this.mark("failed", Date.now() - this.started, undefined, toFailure(error));
    throw inner.pauses ? new GraphInterrupt() : error;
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
