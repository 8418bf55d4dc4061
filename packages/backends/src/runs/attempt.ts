import {
  ancestry,
  type Checkpoint,
  Command,
  type CompiledStateGraph,
  checkUser,
  equal,
  InvalidResumeError,
  type Journal,
  type JournalWriter,
  LeaseLostError,
  type RunConfig,
  RunDrainedError,
  Saver,
  StorageError,
  toFailure,
} from "glassgraph/graph";
import type { RunRecord, Stop } from "./record.js";

/** A graph whose types are not known here. */
export type AnyGraph = CompiledStateGraph<unknown, never, unknown, never>;

/**
 * Takes a run as far as it goes, on a thread that `writer` holds. What an earlier attempt did is in the
 * journal, so this one goes on from there. The status "queued" means that another attempt is needed.
 */
export async function attempt(
  run: RunRecord,
  graph: AnyGraph,
  saver: Saver,
  writer: JournalWriter,
  config: () => Promise<RunConfig>,
): Promise<Stop> {
  const { journal } = writer;
  try {
    const input = inputFor(run, journal);
    if (input === null && journal.head?.id !== run.from && isHeld(journal)) return { status: "interrupted" };
    const held = graph.with({ checkpointer: new HeldSaver(saver, writer) });
    const { __interrupt__: interrupts } = await held.invoke(input as never, await config());
    return interrupts ? { status: "interrupted", interrupts } : { status: "success" };
  } catch (error) {
    if (error instanceof RunDrainedError) return { status: "queued", attempts: 0 };
    if (error instanceof LeaseLostError || error instanceof StorageError)
      return { status: "queued", error: toFailure(error) };
    const refused = error instanceof InvalidResumeError && run.answers;
    const interrupts = refused ? interruptsIn(journal) : [];
    return { status: interrupts.length > 0 ? "interrupted" : "error", interrupts, error: toFailure(error) };
  }
}

/** What the thread has yet to be given: the input, the answers that it has not kept, or nothing. */
function inputFor(run: RunRecord, journal: Journal): unknown {
  checkUser(journal, run.user);
  if (run.input !== undefined && !hasTaken(run, journal)) return run.input;
  const latest = inputsSince(journal, run.from).at(-1);
  if (latest && latest.entry.metadata?.run_id !== run.id)
    throw new InvalidResumeError(`The thread "${run.threadId}" has had other input since, so this run cannot go on.`);
  const open = new Set(journal.pendingPauses().map(({ id }) => id));
  const answers = Object.entries(run.answers ?? {}).filter(([id]) => open.has(id));
  return answers.length > 0 ? new Command({ resume: Object.fromEntries(answers) }) : null;
}

/** It looks at every checkpoint, since pruning moves the input's metadata to the oldest one that is left. */
export function hasTaken(run: RunRecord, { head }: Journal): boolean {
  return checkpointsSince(head, run.from ?? Infinity).some(({ entry }) => entry.metadata?.run_id === run.id);
}

/** Where an interrupted run stands, if the thread has moved since. Other input or a fork ends it. Nothing is run for it unasked. */
export function stopSince(run: RunRecord, journal: Journal): Stop | undefined {
  const since = checkpointsSince(journal.head, run.to ?? Infinity);
  const [first] = since;
  if (first?.parent && (first.entry.source === "fork" || first.parent.id !== run.to)) return { status: "cancelled" };
  const other = since.find(({ entry }) => entry.source === "input");
  const end = other ? other.parent : journal.head;
  const to = end?.id ?? run.to;
  if (end?.entry.next.length === 0 && end.id > (run.to ?? 0)) return { status: "success", to };
  if (other) return { status: "cancelled", to };
  const interrupts = interruptsIn(journal);
  return to === run.to && equal(interrupts, run.interrupts) ? undefined : { status: "interrupted", interrupts, to };
}

const interruptsIn = (journal: Journal) => journal.pendingPauses().map(({ id, value }) => ({ id, value }));

/** The checkpoints that took input after the one numbered `from`, oldest first. */
function inputsSince({ head }: Journal, from = Infinity): Checkpoint[] {
  return checkpointsSince(head, from).filter(({ entry }) => entry.source === "input");
}

export function checkpointsSince(head: Checkpoint | undefined, from: number): Checkpoint[] {
  return head ? ancestry(head, ({ id }) => id > from) : [];
}

/** `invoke(null)` passes a breakpoint that holds the thread, which an attempt after a crash must not do. */
function isHeld({ head, tasks }: Journal): boolean {
  return head?.entry.next.some(({ id }) => tasks.get(id)?.held) ?? false;
}

/** Hands the engine a lease that is held already, so that nothing comes between reading the journal and running. */
class HeldSaver extends Saver {
  constructor(
    private readonly saver: Saver,
    private writer: JournalWriter | undefined,
  ) {
    super(saver.driver);
  }

  override async write(...args: Parameters<Saver["write"]>): Promise<JournalWriter> {
    const { writer } = this;
    if (writer?.journal.threadId !== args[0]) return this.saver.write(...args);
    this.writer = undefined;
    return writer;
  }
}
