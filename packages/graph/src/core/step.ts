import type { Task } from "../journal/entries.js";
import { announceResult } from "../streams/announce.js";
import { mapped } from "../values/mapped.js";
import type { Awaitable } from "../waiting.js";
import type { Position } from "./position.js";
import type { Run } from "./run.js";
import { type Finished, runTask, type Settled } from "./task.js";

/** How long a step waits for tasks that go on after their signal fired, so as to keep what they finish. */
const GRACE_MS = { afterAbort: 10, afterSiblingFailed: 1000 };

const CUT_OFF: Settled = { status: "cut off" };

/** Finished tasks, by their place in the step, and the write that stores them. */
interface Batch {
  write: Promise<void>;
  tasks: Map<number, Finished>;
}

/** Runs a step's tasks side by side on one state. A task that fails stops the others. */
export function runTasks(run: Run, at: Position): Awaitable<Settled[]> {
  const step = new Step(run, at);
  step.launch();
  return step.running === 0 ? step.settled : new Promise((resolve) => step.whenOver(resolve));
}

/** The tasks of one step, while they run. */
export class Step {
  readonly settled: Settled[];
  running = 0;
  private started = 0;
  private end?: (settled: Settled[]) => void;
  private batch?: Batch;
  private grace?: NodeJS.Timeout;

  constructor(
    private readonly run: Run,
    private readonly at: Position,
  ) {
    this.settled = mapped(at.next, () => CUT_OFF);
  }

  /** Starts as many tasks as may run at once. */
  launch(): void {
    const { run, at } = this;
    while (this.started < at.next.length && this.running < run.maxConcurrency && !run.stopped) {
      const index = this.started++;
      const outcome = runTask(run, at, at.next[index] as Task);
      if (outcome instanceof Promise) this.waitFor(index, outcome);
      else this.take(index, outcome);
    }
  }

  whenOver(end: (settled: Settled[]) => void): void {
    this.end = end;
    this.run.step = this;
    if (this.run.stopped) this.giveUpSoon();
  }

  /** The run has stopped. The tasks that do not end in time count as cut off. */
  giveUpSoon(): void {
    const ms = this.run.calledOff ? GRACE_MS.afterAbort : GRACE_MS.afterSiblingFailed;
    this.grace = setTimeout(() => this.end?.(this.settled), ms);
  }

  private waitFor(index: number, pending: Promise<Settled>): void {
    this.running++;
    pending.then((outcome) => {
      this.take(index, outcome);
      this.goOnAfter(1);
    });
  }

  private take(index: number, outcome: Settled): void {
    if (outcome.status === "finished" && outcome.storing) {
      this.running++;
      this.storedBy(outcome.storing).set(index, outcome);
    } else this.settled[index] = outcome;
  }

  /** The tasks that one write stores wait for it together, which spares each a promise. */
  private storedBy(write: Promise<void>): Map<number, Finished> {
    if (this.batch?.write !== write) {
      this.batch = { write, tasks: new Map() };
      this.settleWhenStored(this.batch);
    }
    return this.batch.tasks;
  }

  private async settleWhenStored({ write, tasks }: Batch): Promise<void> {
    try {
      await write;
      for (const [index, task] of tasks) {
        announceResult(this.run, this.at, task);
        this.settled[index] = task;
      }
    } catch (error) {
      this.run.fail(error);
    }
    if (this.batch?.write === write) this.batch = undefined;
    this.goOnAfter(tasks.size);
  }

  private goOnAfter(ended: number): void {
    this.running -= ended;
    this.launch();
    if (this.running > 0) return;
    if (this.grace) clearTimeout(this.grace);
    this.run.step = undefined;
    this.end?.(this.settled);
  }
}
