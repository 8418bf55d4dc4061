import type { Task } from "../journal/entries.js";
import { mapped } from "../values/mapped.js";
import type { Awaitable } from "../waiting.js";
import type { Position } from "./position.js";
import type { Run } from "./run.js";
import { runTask, type Settled } from "./task.js";

/** How long a step waits for tasks that go on after their signal fired, so as to keep what they finish. */
const GRACE_MS = { afterAbort: 10, afterSiblingFailed: 1000 };

const CUT_OFF: Settled = { status: "cut off" };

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
      else this.settled[index] = outcome;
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
      this.settled[index] = outcome;
      this.running--;
      this.launch();
      if (this.running > 0) return;
      if (this.grace) clearTimeout(this.grace);
      this.run.step = undefined;
      this.end?.(this.settled);
    });
  }
}
