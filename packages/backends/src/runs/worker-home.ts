import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { optionalPeer } from "glassgraph/graph";
import type { WorkerEvents } from "graphile-worker";
import type { Connection } from "../postgres/connection.js";
import { untilItWorks } from "../until-it-works.js";
import { type Home, type HomeOptions, keepSweeping, SWEEP_MS } from "./process-home.js";
import type { Runner } from "./runner.js";

type Library = typeof import("graphile-worker");

/** One of the library's pools of workers: when it stops taking jobs, and when its last job has ended. */
interface Crew {
  leaving: Promise<unknown>;
  gone: Promise<unknown>;
}

/** How long a job that was just taken has to claim its thread's lease. */
const CLAIM_SECONDS = 5;
/** The priority of a run that has begun, which must not wait behind those that have not. */
const URGENT = -1;

/**
 * Runs are jobs on graphile-worker. A job says only "serve this thread", and a thread has one key, so a
 * job that is lost or done twice does no harm: the records give the order, and the lease gives one writer.
 */
export class WorkerHome implements Home {
  private readonly schemaName: string;
  private readonly schema: string;
  private working?: Promise<() => Promise<void>>;

  constructor(
    private readonly runner: Runner,
    private readonly db: Connection,
    private readonly options: HomeOptions,
  ) {
    this.schemaName = `${db.schemaName}_jobs`;
    this.schema = `"${this.schemaName}"`;
  }

  async wake(threadId: string, graph: string, priority = 0): Promise<void> {
    await this.ready();
    await this.db.write(`SELECT 1 FROM ${this.addJob("$1::text", "$2", priority)}`, [threadId, graph]);
  }

  async work(): Promise<void> {
    this.working ??= this.start();
    await this.working;
  }

  async close(): Promise<void> {
    await this.working?.then(
      (stop) => stop(),
      () => {},
    );
  }

  /** Loads the library and makes its tables. */
  readonly ready = untilItWorks(() => this.migrate());

  private async migrate(): Promise<Library> {
    const library = await optionalPeer("graphile-worker", import("graphile-worker"));
    await this.db.setup();
    await library.runMigrations({ ...this.settings(library), pgPool: await this.pool() });
    return library;
  }

  private async start(): Promise<() => Promise<void>> {
    const first = await this.hire(await this.ready());
    const working = this.keepHiring(first);
    const stopSweeping = keepSweeping(() => this.sweep(), this.options.onError);
    return async () => {
      await Promise.all([stopSweeping(), working]);
    };
  }

  /** The library's pool of workers gives up when Postgres fails it at the wrong moment. Then another takes its place. */
  private async keepHiring(first: Crew): Promise<void> {
    const { signal } = this.runner.drain;
    const crews = [first];
    while (!signal.aborted) {
      await crews.at(-1)?.leaving;
      await sleep(SWEEP_MS, undefined, { signal }).catch(() => {});
      if (signal.aborted) break;
      await this.migrate()
        .then(async (library) => crews.push(await this.hire(library)))
        .catch(this.options.onError);
    }
    await Promise.all(crews.map(({ gone }) => gone));
  }

  private async hire(library: Library): Promise<Crew> {
    const { concurrency, onError } = this.options;
    const { signal } = this.runner.drain;
    // A job never fails: what it leaves undone, the sweep finds.
    const serve = (payload: unknown) => this.serve(Object(payload).thread).catch(onError);
    const tasks = Object.fromEntries([...this.runner.graphs.keys()].map((name) => [name, serve]));
    // Without a batch delay, a failure to mark a job done is an unhandled rejection.
    const preset = { worker: { completeJobBatchDelay: 0 } };
    const events: WorkerEvents = new EventEmitter();
    const options = { ...this.settings(library), concurrency, noHandleSignals: true, preset, events };
    const workers = library.runTaskList(options, tasks, await this.pool());
    const dismiss = () => void Promise.resolve(workers.gracefulShutdown()).catch(onError);
    // A pool whose very first look for jobs fails never finds any.
    const spare = () => events.off("worker:getJob:error", dismiss);
    events.once("worker:getJob:error", dismiss).once("worker:getJob:empty", spare).once("job:start", spare);
    const leaving = once(events, "pool:gracefulShutdown").finally(() => {
      spare();
      signal.removeEventListener("abort", dismiss);
    });
    if (signal.aborted) dismiss();
    else signal.addEventListener("abort", dismiss);
    return { leaving, gone: workers.promise.catch(onError) };
  }

  private async serve(threadId: string): Promise<void> {
    const left = await this.runner.serve(threadId);
    // A thread that is merely busy is left to its holder, or to the sweep once the lease has gone.
    if (left && (this.runner.drain.signal.aborted || !this.runner.graphs.has(left.graph)))
      await this.wake(threadId, left.graph, left.first === undefined ? 0 : URGENT);
  }

  /**
   * graphile-worker frees a dead worker's jobs only after four hours. So each thread that is due, whose
   * lease has expired and whose job is missing, stuck or far back gets a new job, ahead of the rest. A worker
   * that is then left with no thread to serve is force-unlocked, and the jobs that were replaced are dropped.
   */
  private async sweep(): Promise<void> {
    const { schema, db } = this;
    const { dueQuery } = this.runner.table;
    const justTaken = `locked_at > now() - interval '${CLAIM_SECONDS} seconds'`;
    await db.write(`WITH stranded AS MATERIALIZED (
        SELECT thread, graph FROM (${dueQuery}) AS due LEFT JOIN ${db.schema}.threads ON name = thread
        WHERE coalesce(lease_until <= now(), true) AND NOT EXISTS (
          SELECT FROM ${schema}.jobs WHERE key = md5(thread) AND task_identifier = graph AND CASE
            WHEN locked_at IS NOT NULL THEN ${justTaken}
            ELSE attempts < max_attempts AND (lease_until IS NULL OR priority = ${URGENT}) END
        ) ORDER BY seq
      ) SELECT count(*) FROM stranded, ${this.addJob("thread", "graph", URGENT)}`);
    const holders = `SELECT locked_by FROM ${schema}.jobs WHERE locked_by IS NOT NULL`;
    await db.write(`SELECT ${schema}.force_unlock_workers(array_agg(locked_by)) FROM (
        ${holders} EXCEPT ${holders} AND ${justTaken}
        EXCEPT ${holders} AND key IN (SELECT md5(thread) FROM (${dueQuery}) AS due)
      ) AS gone HAVING count(*) > 0`);
    const replaced = `SELECT id FROM ${schema}.jobs WHERE key IS NULL AND locked_at IS NULL`;
    await db.write(`SELECT count(*) FROM ${schema}.complete_jobs(array(${replaced}))`);
  }

  /** A job that has the key of a running one takes the key from it. */
  private addJob(thread: string, graph: string, priority: number): string {
    return `${this.schema}.add_job(${graph}, json_build_object('thread', ${thread}), job_key => md5(${thread}),
      priority => ${priority}, job_key_mode => 'preserve_run_at')`;
  }

  private settings({ Logger }: Library) {
    const logger = new Logger(() => (level, message) => {
      if (level === "error") this.options.onError(new Error(`graphile-worker: ${message}`));
    });
    return { schema: this.schemaName, logger };
  }

  private async pool() {
    return (await this.db.pool()) as import("pg").Pool;
  }
}
