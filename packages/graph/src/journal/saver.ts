import { InvalidOptionError, messageOf, NotFoundError, StorageError } from "../errors.js";
import { checkCount, checkOptions, isStorableName } from "../names.js";
import { decode, encode } from "../values/codec.js";
import { seal } from "../values/seal.js";
import { unlessAborted } from "../waiting.js";
import type { SaverDriver, ThreadInfo } from "./driver.js";
import { FORMAT_VERSION } from "./entries.js";
import { ancestry, excerpt } from "./excerpt.js";
import { Journal } from "./journal.js";
import { busy, type ClaimOptions, claimLease } from "./lease.js";
import { JournalWriter } from "./writer.js";

export interface SaverOptions {
  /** How long a holder that cannot be seen to be dead keeps a thread after its last sign of life. Default 15,000. */
  leaseMs?: number;
}

/** What to keep. Whatever fails either test goes. */
export interface PruneOptions {
  keepLast?: number;
  /** Drops what was last touched before this time. */
  before?: Date;
}

/** A whole thread as JSON. */
export interface ThreadExport {
  glassgraph: number;
  threadId: string;
  frames: unknown[];
}

/** Threads stay in memory between calls up to these limits, so that a call reads only what is new. */
const CACHE = { threads: 32, bytes: 64 * 1024 * 1024 };

/** Keeps threads. All the logic is here; a driver only stores text. */
export class Saver {
  private readonly cache = new Map<string, Journal>();
  /** For each thread that this saver writes, when its last queued writer will be done. */
  private readonly turns = new Map<string, Promise<void>>();
  private readonly leaseMs: number;

  constructor(
    readonly driver: SaverDriver,
    options: SaverOptions = {},
  ) {
    checkOptions(new.target.name, options, ["leaseMs"]);
    checkCount("leaseMs", options.leaseMs);
    this.leaseMs = options.leaseMs ?? 15_000;
  }

  /** A thread as it stands, for reading. An unknown thread is empty. */
  async read(threadId: string): Promise<Journal> {
    const journal = await this.load(threadId);
    this.remember(journal);
    return journal;
  }

  /** Takes the thread's lease and gives its writer, which the caller must close. */
  write(threadId: string, options: ClaimOptions = {}): Promise<JournalWriter> {
    return this.hold(threadId, options, () => this.load(threadId));
  }

  private async hold(threadId: string, options: ClaimOptions, open: () => Promise<Journal>): Promise<JournalWriter> {
    checkThreadId(threadId);
    const endTurn = await this.takeTurn(threadId, options);
    let token: string | undefined;
    try {
      const lease = await claimLease(this.driver, threadId, this.leaseMs, options);
      token = lease.token;
      const journal = await open();
      return new JournalWriter(journal, this.driver, lease, (sound) => {
        if (sound) this.remember(journal);
        endTurn();
      });
    } catch (error) {
      endTurn();
      if (token) await this.driver.release(threadId, token);
      throw error;
    }
  }

  /** Every thread, the most recently used first. */
  async listThreads(): Promise<ThreadInfo[]> {
    return (await this.driver.threads()).reverse().sort((a, b) => +b.updatedAt - +a.updatedAt);
  }

  /** Deletes a thread without reading it, so also a damaged one. */
  async deleteThread(threadId: string): Promise<void> {
    const writer = await this.hold(threadId, {}, async () => new Journal(threadId));
    this.cache.delete(threadId);
    await writer.replace([]).finally(() => writer.close());
  }

  /** Makes the thread `to` from `from`: all of it, or the path to one checkpoint, whose tasks' work comes only with `unfinished`. */
  async copyThread(from: string, to: string, options: { checkpointId?: string; unfinished?: boolean } = {}) {
    checkOptions("copyThread", options, ["checkpointId", "unfinished"]);
    if (options.checkpointId === undefined) return this.importThread(await this.exportThread(from), to);
    const journal = await this.existing(from);
    const last = journal.checkpoint(options.checkpointId);
    if (last.ns !== "")
      throw new InvalidOptionError(`Checkpoint ${last.id} is inside a subgraph. Copy from one of the root graph.`);
    await this.create(to, excerpt(journal, ancestry(last), { unfinished: options.unfinished ?? false, inbox: false }));
  }

  /** Drops a thread's older checkpoints and gives how many. The head always stays, and each survivor stays whole. */
  async pruneThread(threadId: string, options: PruneOptions): Promise<number> {
    let dropped = 0;
    await this.existing(threadId);
    await this.rewrite(threadId, (journal) => {
      const all = [...journal.checkpoints.values()].filter(({ ns }) => ns === "").reverse();
      const stale = new Set(outdated(all, ({ entry }) => entry.at, options));
      const kept = all.filter((checkpoint) => checkpoint === journal.head || !stale.has(checkpoint));
      dropped = all.length - kept.length;
      return dropped > 0 ? excerpt(journal, kept, { unfinished: true, inbox: true }) : undefined;
    });
    return dropped;
  }

  /** Deletes whole threads, by when they were last used, and gives their ids. One that runs or is about to stays. */
  async prune(options: PruneOptions): Promise<string[]> {
    const stale = outdated(await this.listThreads(), (thread) => +thread.updatedAt, options);
    const ids = stale.filter((thread) => !thread.leased && !thread.queued).map((thread) => thread.threadId);
    for (const threadId of ids) await this.deleteThread(threadId);
    return ids;
  }

  async exportThread(threadId: string): Promise<ThreadExport> {
    await this.existing(threadId);
    const { frames } = await this.driver.read(threadId, "", 0);
    return { glassgraph: FORMAT_VERSION, threadId, frames: frames.map((frame) => JSON.parse(frame)) };
  }

  /** Stores an exported thread, under its own id or `threadId`. That id must be unused. */
  async importThread(exported: ThreadExport, threadId = exported?.threadId): Promise<void> {
    if (typeof exported?.glassgraph !== "number" || !Array.isArray(exported.frames)) {
      throw new StorageError("This is not a thread exported by Glassgraph.");
    }
    if (exported.glassgraph > FORMAT_VERSION) {
      throw new StorageError(
        `This thread has format ${exported.glassgraph}, newer than format ${FORMAT_VERSION}. Upgrade Glassgraph.`,
      );
    }
    // The copy has an inbox of its own, so it must not inherit a place in the original's.
    const forgetInbox = (item: object) => (Array.isArray(item) ? item : { ...item, inbox: undefined });
    const frames = exported.frames.map((frame) =>
      JSON.stringify(Array.isArray(frame) ? frame.map(forgetInbox) : frame),
    );
    loadInto(new Journal(threadId), frames);
    await this.create(threadId, frames);
  }

  /** Adds to a thread's inbox. It needs no lease, so it works while the thread runs. */
  async post(threadId: string, item: unknown): Promise<void> {
    checkThreadId(threadId);
    await this.driver.post(threadId, JSON.stringify(encode(seal(item, "item", true))));
  }

  /** The inbox items after the one numbered `after`. */
  async inbox(threadId: string, after: number): Promise<{ seq: number; item: unknown }[]> {
    const items = await this.driver.inbox(threadId, after);
    return items.map(({ seq, body }) => ({ seq, item: decode(JSON.parse(body)) }));
  }

  close(): void | Promise<void> {
    this.cache.clear();
    return this.driver.close();
  }

  /** Like `read`, but the journal leaves the cache, so that no other caller brings it up to date. */
  async load(threadId: string): Promise<Journal> {
    checkThreadId(threadId);
    const cached = this.cache.get(threadId);
    this.cache.delete(threadId);
    const { epoch, frames } = await this.driver.read(threadId, cached?.epoch ?? "", cached?.frames.count ?? 0);
    return loadInto(cached?.epoch === epoch ? cached : new Journal(threadId, epoch), frames);
  }

  private remember(journal: Journal): void {
    this.cache.set(journal.threadId, journal);
    let bytes = [...this.cache.values()].reduce((sum, { frames }) => sum + frames.bytes, 0);
    for (const [threadId, oldest] of this.cache) {
      if (oldest === journal || (this.cache.size <= CACHE.threads && bytes <= CACHE.bytes)) break;
      this.cache.delete(threadId);
      bytes -= oldest.frames.bytes;
    }
  }

  /** Lines up this saver's writers of one thread in the order they came. Gives the way to let the next one in. */
  private async takeTurn(threadId: string, { onBusy, signal }: ClaimOptions): Promise<() => void> {
    const earlier = this.turns.get(threadId);
    if (earlier && onBusy !== "wait") throw busy(threadId);
    let finish = () => {};
    const turn = new Promise<void>((resolve) => (finish = resolve));
    this.turns.set(threadId, turn);
    const endTurn = () => {
      if (this.turns.get(threadId) === turn) this.turns.delete(threadId);
      finish();
    };
    if (earlier) {
      await unlessAborted(earlier, signal).catch((error) => {
        earlier.then(endTurn);
        throw error;
      });
    }
    return endTurn;
  }

  private async existing(threadId: string): Promise<Journal> {
    const journal = await this.read(threadId);
    if (journal.head) return journal;
    throw new NotFoundError(`There is no thread "${threadId}". listThreads gives those that exist.`);
  }

  private create(threadId: string, frames: string[]): Promise<void> {
    return this.rewrite(threadId, ({ head }) => {
      if (!head) return frames;
      throw new InvalidOptionError(`The thread "${threadId}" already exists. Choose another id, or delete it first.`);
    });
  }

  private async rewrite(threadId: string, make: (journal: Journal) => string[] | undefined): Promise<void> {
    const writer = await this.write(threadId);
    try {
      const frames = make(writer.journal);
      if (frames) await writer.replace(frames);
    } finally {
      await writer.close();
    }
  }
}

function checkThreadId(threadId: string): void {
  if (isStorableName(threadId, 512)) return;
  throw new InvalidOptionError("A thread id must be 1 to 512 characters of well-formed text, without NUL.");
}

function loadInto(journal: Journal, frames: readonly string[]): Journal {
  try {
    journal.load(frames);
    return journal;
  } catch (cause) {
    throw new StorageError(`The thread "${journal.threadId}" is damaged: ${messageOf(cause)}.`, { cause });
  }
}

function outdated<T>(newestFirst: readonly T[], timeOf: (item: T) => number, options: PruneOptions): T[] {
  checkOptions("prune", options, ["keepLast", "before"]);
  const { keepLast, before } = options;
  checkCount("keepLast", keepLast);
  if (before === undefined ? keepLast === undefined : !(before instanceof Date) || Number.isNaN(+before)) {
    throw new InvalidOptionError("Say what to prune, with keepLast (a count) or before (a Date).");
  }
  return newestFirst.filter((item, index) => index >= (keepLast ?? Infinity) || timeOf(item) < +(before ?? 0));
}
