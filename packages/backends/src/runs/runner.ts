import { setTimeout as sleep } from "node:timers/promises";
import {
  detached,
  InvalidOptionError,
  isRecord,
  type JournalWriter,
  type RunConfig,
  type Saver,
  toFailure,
} from "glassgraph/graph";
import { type AnyGraph, attempt, hasTaken, stopSince } from "./attempt.js";
import { Keeper, writeIfFree } from "./keeper.js";
import {
  abandoned,
  infoOf,
  isActive,
  phaseOf,
  type RunInfo,
  type RunRecord,
  requeued,
  type Stop,
  stopped,
} from "./record.js";
import { RunTable } from "./table.js";

/** A graph that runs in the background. */
export interface Hosted {
  graph: AnyGraph;
  /** What the thread that started a run is told, as an inbox item's content, when the run stops. */
  notice?(run: RunInfo): string;
}

/** After this many starts without an orderly stop, a run is taken to be what kills its workers. */
const MOST_ATTEMPTS = 20;
const CANCEL_POLL_MS = 1000;
/** The pause after a failed attempt, and the time that another worker gets to report its own. */
const GRACE_MS = 300;

/** Does a thread's runs, in order. Both homes use it; they differ only in who calls `serve`, and when. */
export class Runner {
  readonly table: RunTable;
  /** Fired to stop every run at its next step. */
  readonly drain = new AbortController();
  readonly keeper: Keeper;

  constructor(
    readonly saver: Saver,
    readonly graphs: ReadonlyMap<string, Hosted>,
    private readonly contextFor?: (run: RunInfo & { user?: string }) => unknown,
  ) {
    this.table = RunTable.of(saver);
    this.keeper = new Keeper(saver);
  }

  /** Works until the thread has no run that can go on here. Gives the run that it had to leave, if one is due. */
  async serve(threadId: string): Promise<RunRecord | undefined> {
    for (;;) {
      const run = await this.next(threadId);
      if (!run || phaseOf(run) !== "due") return undefined;
      const hosted = this.graphs.get(run.graph);
      if (!hosted || this.drain.signal.aborted) return run;
      if (run.notice) await this.postNotice(run, hosted);
      else if (!(await this.take(run, hosted))) return run;
    }
  }

  /** The run whose turn it is. One that has ended on the thread itself gives way. */
  private async next(threadId: string): Promise<RunRecord | undefined> {
    const first = await this.table.next(threadId);
    if (!first || phaseOf(first) !== "paused") return first;
    // Storing it even if it is unchanged takes it off the list of runs to look at.
    const run = await this.table.update(first.id, async (now) => (await this.overtaken(now)) ?? now);
    this.keeper.note(run);
    return phaseOf(run) === "over" ? this.next(threadId) : run;
  }

  /** What has become of an interrupted run, if its thread was answered or changed without it. */
  async overtaken(run: RunRecord): Promise<RunRecord | undefined> {
    if (run.status !== "interrupted") return undefined;
    const stop = stopSince(run, await this.saver.read(run.threadId));
    if (!stop) return undefined;
    const news = stop.status !== "interrupted" || stop.interrupts?.length;
    return stopped(run, { error: undefined, ...stop, ...(!news && { notice: run.notice }) });
  }

  private async postNotice(run: RunRecord, { notice }: Hosted): Promise<void> {
    if (run.notify && notice && !isActive(run))
      await this.saver.post(run.notify, { id: run.notice, content: notice(infoOf(run)) });
    await this.table.update(run.id, (now) => (now.notice === run.notice ? { ...now, notice: undefined } : undefined));
  }

  /** One attempt, under the thread's lease. False if another holds that, or the run's context. */
  private async take(seen: RunRecord, { graph }: Hosted): Promise<boolean> {
    const lacksContext = !this.keeper.get(seen.id) && !this.contextFor;
    if (lacksContext && (await this.keeper.isElsewhere(seen.keeper))) return false;
    let writer: JournalWriter | undefined;
    try {
      writer = await writeIfFree(this.saver, seen.threadId);
    } catch (error) {
      await this.countFailedOpening(seen, error);
      return true;
    }
    if (!writer) return false;
    const ended = new AbortController();
    try {
      const run = await this.start(seen.id, writer);
      if (!run) return true;
      const signal = this.cancellation(run, ended.signal);
      const config = () => this.configOf(run, signal);
      const stop = await detached(() => attempt(run, graph, this.saver, writer, config));
      await writer.close();
      await this.finish(run, stop, writer);
      if (stop.status === "queued" && stop.error) await sleep(GRACE_MS);
      return true;
    } finally {
      ended.abort();
      await writer.close();
    }
  }

  /** A thread that cannot be opened costs its run an attempt, so that a damaged one is not tried for ever. */
  private async countFailedOpening({ id, turn }: RunRecord, error: unknown): Promise<void> {
    const run = await this.table.update(id, (now) => {
      if (!isActive(now) || now.turn !== turn) return undefined;
      const tried = { ...now, attempts: now.attempts + 1, error: toFailure(error) };
      return tried.attempts < MOST_ATTEMPTS ? tried : abandoned(tried);
    });
    this.keeper.note(run);
    await sleep(GRACE_MS);
  }

  private async start(id: string, { journal }: JournalWriter): Promise<RunRecord | undefined> {
    // A worker frees the thread just before it reports, so one that seems to have died gets a moment.
    if ((await this.table.get(id)).status === "running") await sleep(GRACE_MS);
    const turn = crypto.randomUUID();
    const head = journal.head?.id ?? 0;
    const run = await this.table.update(id, (now) => {
      if (!isActive(now)) return undefined;
      if (now.cancelling) return stopped(now, { status: "cancelled" });
      const { attempts, first = head, from = head } = now;
      if (attempts < MOST_ATTEMPTS)
        return { ...now, status: "running", error: undefined, turn, attempts: attempts + 1, first, from };
      return abandoned(now);
    });
    return run.turn === turn ? run : undefined;
  }

  private async configOf(run: RunRecord, signal: AbortSignal): Promise<RunConfig> {
    const given = this.keeper.get(run.id);
    if (run.keeper && !given && !this.contextFor) {
      throw new InvalidOptionError(
        "The run's context was never stored, and this process does not have it. " +
          "Pass it to resume(id, undefined, { context }), or give BackgroundRuns the option context.",
      );
    }
    const own = run.userId == null ? undefined : { userId: run.userId };
    const context = given?.context ?? (await this.contextFor?.({ ...infoOf(run), user: run.user }));
    return {
      ...run.config,
      context: isRecord(context) ? { ...own, ...context } : (context ?? own),
      configurable: { ...given?.configurable, thread_id: run.threadId, ...(run.user && { user_id: run.user }) },
      metadata: { ...run.config.metadata, run_id: run.id },
      drain: this.drain.signal,
      signal,
    };
  }

  /** Fires when any process cancels the run. */
  private cancellation({ id }: RunRecord, ended: AbortSignal): AbortSignal {
    const cancelled = new AbortController();
    const watch = async () => {
      for await (const run of this.table.watch(id, CANCEL_POLL_MS, ended))
        if (run.cancelling) return cancelled.abort(new Error("The run was cancelled."));
    };
    // A long tool may outlast an outage of the database.
    const keepWatching = (): Promise<unknown> =>
      watch().catch(() => sleep(CANCEL_POLL_MS, undefined, { signal: ended }).then(keepWatching));
    keepWatching().catch(() => {});
    return cancelled.signal;
  }

  private async finish(run: RunRecord, stop: Stop, writer: JournalWriter): Promise<void> {
    // After an error the journal in memory may hold what was never stored.
    const journal = stop.error ? await this.saver.read(run.threadId) : writer.journal;
    const barred = stop.error?.code === "THREAD_ACCESS";
    const input = hasTaken(run, journal) ? undefined : run.input;
    const place = { input, to: barred ? undefined : (journal.head?.id ?? 0) };
    const after = await this.table.update(run.id, async (now) => {
      if (now.turn !== run.turn) return undefined;
      if (now.cancelling && stop.status !== "success") return stopped(now, { status: "cancelled", ...place });
      if (stop.status === "queued") return { ...now, ...stop };
      const end = { error: undefined, ...stop, ...place };
      const unread = stop.status === "success" && now.mail && !now.cancelling && (await this.hasMail(run.threadId));
      return unread ? requeued({ ...now, ...end, mail: undefined }, { input: {} }) : stopped(now, end);
    });
    this.keeper.note(after);
  }

  async hasMail(threadId: string): Promise<boolean> {
    const { inboxCursor } = await this.saver.read(threadId);
    return (await this.saver.driver.inbox(threadId, inboxCursor)).length > 0;
  }
}
