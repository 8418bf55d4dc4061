import { GraphInterrupt, isControlFlow } from "../core/control-flow.js";
import { Scope } from "../core/scope.js";
import { UnknownOutcomeError } from "../errors.js";
import { turnIfOverdue } from "../event-loop.js";
import type { Failure, StatusEntry } from "../journal/entries.js";
import { revive, toFailure } from "../journal/failure.js";
import { seal } from "../values/seal.js";
import { type Awaitable, andThen, isThenable } from "../waiting.js";
import type { EffectSpec } from "./effect.js";
import { beginEffect, claimEffect } from "./lookup.js";

/** Gives the recorded outcome if there is one. Else it notes the start, does the work, and notes how it ended. */
export function recorded<T>(scope: Scope, spec: EffectSpec<T>, work: () => Awaitable<T>): Awaitable<T> {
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
  if (!once || cutOff) return pure || kind === "model" ? undefined : writer?.catchUp();
  if (!alone) writer?.gather();
  return writer?.flush(true);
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
    this.started = performance.now();
    try {
      this.scope.run.throwIfStopped();
      this.phase = "working";
      returned = this.cutOff ? unknownOutcome(spec) : this.inner.enter(work);
    } catch (error) {
      return this.fail(error);
    }
    if (!isThenable(returned)) return this.finish(returned);
    return this.inner.promiseOf(returned).then(
      (value) => this.finish(value),
      (error) => this.fail(error),
    );
  }

  mark(status: StatusEntry["status"], ms?: number, result?: unknown, error?: Failure): void {
    this.scope.record({ type: "status", effect: this.id, status, result, error, ms });
  }

  private finish(returned: T): Awaitable<T> {
    const { scope, inner, spec } = this;
    let result: T;
    this.phase = "returned";
    if (inner.pending > 0) return inner.idle().then(() => this.finish(returned));
    try {
      if (inner.pauses) throw new GraphInterrupt();
      result = seal(returned, `${spec.name}()`, true);
    } catch (error) {
      return this.fail(error);
    }
    this.mark("done", this.elapsed, result);
    if (spec.pure) return result;
    // After a stop the node has only a moment in which to finish, so it gives no turn away.
    return andThen(this.store(), () => (scope.run.stopped ? result : andThen(turnIfOverdue(), () => result)));
  }

  /** Effects that end together share a write. If this one had to wait and no other is pending, none will join it. */
  private store(): Promise<void> | undefined {
    const { run, alone, pending } = this.scope;
    return alone && pending === 1 ? run.session.writer?.flushNow() : run.session.writer?.flush();
  }

  private get elapsed(): number {
    return Math.round(performance.now() - this.started);
  }

  private async fail(error: unknown): Promise<never> {
    const { inner, phase, cutOff } = this;
    await inner.idle();
    const mayRunAgain = inner.pauses || isControlFlow(error) || (phase === "waiting" && !cutOff);
    // What may have taken place stays marked as running, as does a `once` whose result cannot be stored.
    const inDoubt = inner.run.stopped || cutOff || (phase === "returned" && this.spec.once);
    if (mayRunAgain) this.mark("open");
    else if (!inDoubt) this.mark("failed", this.elapsed, undefined, toFailure(error));
    throw inner.pauses ? new GraphInterrupt() : error;
  }
}

export function unknownOutcome<T>({ name, ifUnknown }: EffectSpec<T>): T {
  if (ifUnknown) return ifUnknown();
  throw new UnknownOutcomeError(`"${name}" was cut off, so it may or may not have taken place. It was not run again.`);
}
