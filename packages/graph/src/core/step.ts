import type { Task } from "../journal/entries.js";
import { announceResult, announceStop } from "../streams/announce.js";
import { mapped } from "../values/mapped.js";
import type { Awaitable } from "../waiting.js";
import type { Position } from "./position.js";
import type { Run } from "./run.js";
import { type Ended, type Finished, runTask, type Settled } from "./task.js";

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
  return step.unsettled === 0 ? step.settled : new Promise((resolve) => step.whenOver(resolve));
}

/** The tasks of one step, while they run. */
export class Step {
  readonly settled: Settled[];
  /** How many tasks are running or being stored. */
  unsettled = 0;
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
    // Where tasks stand in line, even a quick one holds its place for a moment, in which the run can be stopped.
    const inLine = at.next.length > run.maxConcurrency;
    while (this.started < at.next.length && this.unsettled < run.maxConcurrency && !run.stopped) {
      const index = this.started++;
      const ended = runTask(run, at, at.next[index] as Task);
      if (ended instanceof Promise || inLine) this.waitFor(index, ended);
      else this.take(index, ended);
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

  private waitFor(index: number, pending: Awaitable<Ended>): void {
    this.unsettled++;
    Promise.resolve(pending).then((ended) => {
      this.take(index, ended);
      this.goOnAfter(1);
    });
  }

  private take(index: number, ended: Ended): void {
    if (ended.status === "storing") this.joinBatch(index, ended.task, ended.write);
    else this.settled[index] = ended;
  }

  /** The tasks that one write stores wait for it together, which spares each a promise. */
  private joinBatch(index: number, task: Finished, write: Promise<void>): void {
    if (this.batch?.write !== write) {
      this.batch = { write, tasks: new Map() };
      this.settleWhenStored(this.batch);
    }
    this.batch.tasks.set(index, task);
    this.unsettled++;
  }

  private async settleWhenStored({ write, tasks }: Batch): Promise<void> {
    const { run, at } = this;
    try {
      await write;
      for (const [index, task] of tasks) {
        announceResult(run, at, task);
        this.settled[index] = task;
      }
    } catch (error) {
      run.fail(error);
      for (const task of tasks.values()) announceStop(run, at, task, undefined, error);
    }
    if (this.batch?.write === write) this.batch = undefined;
    this.goOnAfter(tasks.size);
  }

  private goOnAfter(count: number): void {
    this.unsettled -= count;
    this.launch();
    if (this.unsettled > 0) return;
    if (this.grace) clearTimeout(this.grace);
    this.run.step = undefined;
    this.end?.(this.settled);
  }
}
