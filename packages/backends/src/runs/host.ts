import {
  checkCount,
  checkUser,
  InvalidGraphError,
  InvalidOptionError,
  InvalidResumeError,
  matchAnswers,
  messageOf,
  type Saver,
} from "glassgraph/graph";
import { PostgresDriver } from "../postgres/saver.js";
import type { AnyGraph } from "./attempt.js";
import { outputOf } from "./follow.js";
import type { Unstored } from "./keeper.js";
import { type Home, ProcessHome } from "./process-home.js";
import { infoOf, isActive, type RunInfo, type RunRecord, requeued, stopped } from "./record.js";
import { type Hosted, Runner } from "./runner.js";
import type { Change, RunTable } from "./table.js";
import { WorkerHome } from "./worker-home.js";

export interface BackgroundOptions {
  /** `"process"`, the default, does the runs here. `"workers"` makes them jobs in Postgres. */
  home?: "process" | "workers";
  /** The most threads that this process works on at a time. Default 32. */
  concurrency?: number;
  /** Gives the context of a run that has none in this process: on a worker, or after a restart. */
  context?: (run: RunInfo & { user?: string }) => unknown;
  /** Hears of trouble that belongs to no run, such as a database out of reach. Default: a process warning. */
  onError?: (error: unknown) => void;
}

/** A run, with the state that it left when it stopped. */
export type RunReport<Output = Record<string, unknown>> = RunInfo & { values?: Output };

/** Some graphs, their records and their home: all that can be done to a run from outside. */
export class Host {
  readonly runner: Runner;
  readonly table: RunTable;
  readonly home: Home;

  constructor(
    readonly saver: Saver,
    readonly graphs: ReadonlyMap<string, Hosted>,
    { home = "process", concurrency = 32, context, onError = warn }: BackgroundOptions = {},
  ) {
    checkCount("concurrency", concurrency);
    if (context !== undefined && typeof context !== "function")
      throw new InvalidOptionError("context must be a function from a run to its context.");
    this.runner = new Runner(saver, graphs, context);
    this.table = this.runner.table;
    if (home === "process") this.home = new ProcessHome(this.runner, { concurrency, onError });
    else if (home === "workers" && saver.driver instanceof PostgresDriver && concurrency < Infinity)
      this.home = new WorkerHome(this.runner, saver.driver.db, { concurrency, onError });
    else throw new InvalidOptionError('home is "process", or "workers" with a PostgresSaver and a finite concurrency.');
  }

  /** Whether runs are done in this process, and so can be given what is never stored. */
  get local(): boolean {
    return this.home instanceof ProcessHome;
  }

  async submit(run: RunRecord, unstored?: Unstored): Promise<RunInfo> {
    if (this.home instanceof WorkerHome) await this.home.ready();
    const keeper = unstored && (await this.keeperName());
    const added = await this.table.add({ ...run, keeper });
    const stored = added ? run : await this.table.get(run.id);
    if (stored.threadId !== run.threadId || stored.user !== run.user)
      throw new InvalidOptionError(`The run id "${run.id}" is in use on another thread or by another user.`);
    await this.wake(stored, unstored);
    return infoOf(stored);
  }

  /** A run as it stands, also if a pause, its own or one that it waits behind, was answered on the thread itself. */
  async current(run: RunRecord): Promise<RunRecord> {
    const first = run.status === "queued" ? await this.table.next(run.threadId) : run;
    if (!first || !(await this.runner.overtaken(first))) return run;
    await this.change(first.id, undefined, (now) => this.runner.overtaken(now));
    return this.table.get(run.id);
  }

  async get(id: string): Promise<RunRecord> {
    return this.current(await this.table.get(id));
  }

  /** Yields a run as it changes, and last when it has ended or paused. */
  async *watch(id: string, ms: number, signal?: AbortSignal): AsyncGenerator<RunRecord, void> {
    for await (const stored of this.table.watch(id, ms, signal)) {
      const run = await this.current(stored);
      yield run;
      if (!isActive(run)) return;
    }
  }

  async send(id: string, message: unknown, unstored?: Unstored): Promise<RunInfo> {
    const run = await this.get(id);
    const graph = this.graphs.get(run.graph)?.graph;
    if (graph && !readsMail(graph))
      throw new InvalidGraphError("This graph never reads its inbox. Add inboxMiddleware() to the agent.");
    if (run.status === "error" || run.status === "cancelled")
      throw refusal(run, "so it reads no message. Resume it first");
    if (run.status === "success" && (await this.table.list(run.threadId)).at(-1)?.id !== id)
      throw refusal(run, "and its thread has a later run. Send the message to that one");
    checkUser(await this.saver.read(run.threadId), run.user);
    await this.saver.post(run.threadId, message);
    return this.change(id, unstored, async (now) => {
      if (now.status !== "success") return { ...now, mail: true };
      return (await this.runner.hasMail(now.threadId)) ? requeued(now, { input: {} }) : undefined;
    });
  }

  async resume(id: string, answer: unknown, unstored?: Unstored): Promise<RunInfo> {
    await this.get(id);
    return this.change(id, unstored, async (run) => {
      if (isActive(run) || run.status === "success") throw refusal(run, "so there is nothing to resume");
      if (answer === undefined) return requeued(run);
      const journal = await this.saver.read(run.threadId);
      const answers = matchAnswers(answer, journal.head?.id === run.to ? journal.pendingPauses() : []);
      return requeued(run, { answers: Object.fromEntries(answers) });
    });
  }

  async cancel(id: string): Promise<RunInfo> {
    await this.get(id);
    return this.change(id, undefined, (run) => {
      if (run.status === "running") return { ...run, cancelling: true };
      if (run.status !== "queued" && run.status !== "interrupted") return undefined;
      return stopped(run, { status: "cancelled" });
    });
  }

  async report(run: RunRecord): Promise<RunReport> {
    const journal = run.to && !isActive(run) ? await this.saver.read(run.threadId) : undefined;
    const end = journal?.checkpoints.get(run.to ?? 0);
    if (!journal || !end) return infoOf(run);
    return { ...infoOf(run), values: outputOf(this.graphs.get(run.graph)?.graph, journal.valuesAt(end)) };
  }

  async wake(run: RunRecord, unstored?: Unstored): Promise<void> {
    this.runner.keeper.note(run, unstored);
    await this.home.wake(run.threadId, run.graph);
  }

  /** Others may leave a run to this host only if it looks for the runs that they set going. */
  private async keeperName(): Promise<string> {
    if (this.home instanceof ProcessHome && this.home.sweeping) await this.runner.keeper.announce();
    return this.runner.keeper.name;
  }

  private async change(id: string, unstored: Unstored | undefined, change: Change): Promise<RunInfo> {
    const keeper = unstored && (await this.keeperName());
    const run = await this.table.update(id, async (now) => {
      const changed = await change(now);
      return changed && keeper ? { ...changed, keeper } : changed;
    });
    await this.wake(run, unstored);
    return infoOf(run);
  }
}

function refusal({ id, status }: RunRecord, why: string): InvalidResumeError {
  return new InvalidResumeError(`The run "${id}" has the status "${status}", ${why}.`);
}

function readsMail({ topology }: AnyGraph): boolean {
  return [...topology.places.values()].some(({ before }) => before.some(({ when }) => when === "mail"));
}

const warn = (error: unknown) => process.emitWarning(messageOf(error), "GlassgraphWarning");
