import { isControlFlow } from "../core/control-flow.js";
import type { Scope } from "../core/scope.js";
import { toFailure } from "../journal/failure.js";
import { checkCount, checkOptions } from "../names.js";
import { isThenable, sleep } from "../waiting.js";

/** When and how often a node that throws is run again. An abort or an interrupt never is. */
export interface RetryPolicy {
  /** Counts the first attempt. Default 3. */
  maxAttempts?: number;
  /** Milliseconds before the second attempt. Default 500. */
  initialInterval?: number;
  /** Default 2. */
  backoffFactor?: number;
  /** Default 128,000. */
  maxInterval?: number;
  /** Adds up to a quarter to each wait. Default true. */
  jitter?: boolean;
  retryOn?: (error: Error) => unknown;
}

export function checkRetryPolicy(policy: RetryPolicy): void {
  checkOptions("retryPolicy", policy, [
    "maxAttempts",
    "initialInterval",
    "backoffFactor",
    "maxInterval",
    "jitter",
    "retryOn",
  ]);
  checkCount("maxAttempts", policy.maxAttempts);
}

export async function withRetries(scope: Scope, policy: RetryPolicy, attempt: () => unknown): Promise<unknown> {
  const { maxAttempts = 3, initialInterval = 500, backoffFactor = 2, maxInterval = 128_000, jitter = true } = policy;
  const { signal } = scope.run.stopper;
  for (let made = 1; ; made++) {
    try {
      const returned = attempt();
      return isThenable(returned) ? await scope.promiseOf(returned) : returned;
    } catch (error) {
      await scope.idle();
      const final = signal.aborted || scope.pauses || isControlFlow(error) || Object(error).name === "AbortError";
      if (final || made >= maxAttempts || scope.run.session.replayer) throw error;
      if (policy.retryOn && !policy.retryOn(error as Error)) throw error;
      scope.record({ type: "error", task: scope.task.id, error: toFailure(error), retried: true });
      scope.startOver();
    }
    const wait = Math.min(initialInterval * backoffFactor ** (made - 1), maxInterval);
    await sleep(wait * (1 + (jitter ? Math.random() / 4 : 0)), signal);
  }
}
