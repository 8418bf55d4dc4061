import { AsyncLocalStorage } from "node:async_hooks";
import type { Runner } from "./runner.js";

/** Where runs are done. */
export interface Home {
  /** Sees to it that the thread is served. `graph` names the graph of the run that is due. */
  wake(threadId: string, graph: string): void | Promise<void>;
  /** Starts taking the runs that nobody here asked for, such as those that a dead process left. */
  work(): Promise<void>;
  /** Resolves once the runs under way have stopped. */
  close(): Promise<void>;
}

export interface HomeOptions {
  concurrency: number;
  onError(error: unknown): void;
}

export const SWEEP_MS = 2000;
const BUSY_RETRY_MS = 500;

/** Whoever frees a place starts the next run, which must not see that one's `AsyncLocalStorage` values or trace. */
const outsideAnyRequest = AsyncLocalStorage.snapshot();

/** Does `sweep` now and every `SWEEP_MS`, reporting only the first of a series of failures. Gives the way to stop. */
export function keepSweeping(sweep: () => Promise<unknown>, onError: HomeOptions["onError"]): () => Promise<void> {
  let failing = false;
  let current: Promise<void> | undefined;
  const attempt = async () => {
    try {
      await sweep();
      failing = false;
    } catch (error) {
      if (!failing) onError(error);
      failing = true;
    }
  };
  const start = () => {
    current ??= attempt().finally(() => {
      current = undefined;
    });
  };
  const timer = setInterval(start, SWEEP_MS).unref();
  start();
  return async () => {
    clearInterval(timer);
    await current;
  };
}

/** Runs are done in this process. */
export class ProcessHome implements Home {
  /** In the order they came. A thread that is woken while it is served waits here for another look. */
  private readonly waiting = new Set<string>();
  private readonly serving = new Map<string, Promise<void>>();
  private stopSweeping?: () => Promise<void>;

  constructor(
    private readonly runner: Runner,
    private readonly options: HomeOptions,
  ) {}

  get sweeping(): boolean {
    return this.stopSweeping !== undefined && !this.runner.drain.signal.aborted;
  }

  wake(threadId: string): void {
    this.waiting.add(threadId);
    this.fill();
  }

  async work(): Promise<void> {
    this.stopSweeping ??= keepSweeping(async () => {
      for (const { thread, graph } of await this.runner.table.due())
        if (this.runner.graphs.has(graph) && !this.serving.has(thread)) this.wake(thread);
    }, this.options.onError);
  }

  async close(): Promise<void> {
    await Promise.all([this.stopSweeping?.(), ...this.serving.values()]);
  }

  private fill(): void {
    for (const threadId of this.waiting) {
      if (this.serving.size >= this.options.concurrency || this.runner.drain.signal.aborted) return;
      if (this.serving.has(threadId)) continue;
      this.waiting.delete(threadId);
      const { underWay } = this.runner.table;
      const work: Promise<void> = outsideAnyRequest(() => this.serve(threadId)).finally(() => underWay.delete(work));
      underWay.add(work);
      this.serving.set(threadId, work);
    }
  }

  private async serve(threadId: string): Promise<void> {
    const left = await this.runner.serve(threadId).catch(this.options.onError);
    if (left && this.runner.graphs.has(left.graph)) setTimeout(() => this.wake(threadId), BUSY_RETRY_MS).unref();
    this.serving.delete(threadId);
    this.fill();
  }
}
