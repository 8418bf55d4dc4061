export type Awaitable<T> = T | Promise<T>;

/** For code that awaits only what it must: under `AsyncLocalStorage`, each promise costs a dozen calls. */
export function isThenable<T>(value: T | PromiseLike<T>): value is PromiseLike<T> {
  return typeof (value as PromiseLike<T> | undefined)?.then === "function";
}

/** Gives `value` to `next`: at once, unless it is a promise. */
export function andThen<T, U>(value: T | PromiseLike<T>, next: (value: T) => Awaitable<U>): Awaitable<U> {
  return isThenable(value) ? Promise.resolve(value).then(next) : next(value);
}

/** Waits `ms`, or rejects as soon as `signal` fires. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return process.getBuiltinModule("node:timers/promises").setTimeout(ms, undefined, { signal });
}

/** Aborts `controller` when `signal` fires. Gives the way to undo that. */
export function forwardAbort(signal: AbortSignal | undefined, controller: AbortController): () => void {
  const abort = () => controller.abort(signal?.reason);
  if (signal?.aborted) abort();
  signal?.addEventListener("abort", abort);
  return () => signal?.removeEventListener("abort", abort);
}

/** Waits for a promise that never rejects, or rejects as soon as `signal` fires. */
export function unlessAborted(waiting: Promise<unknown>, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort, { once: true });
    waiting.then(() => resolve()).finally(() => signal?.removeEventListener("abort", abort));
  });
}
