import { LeaseLostError } from "../errors.js";
import { nextTurn } from "../event-loop.js";
import type { Lease, SaverDriver } from "./driver.js";
import type { Entry } from "./entries.js";
import type { Journal } from "./journal.js";

/** The one writer of a thread, for as long as it holds the lease. */
export class JournalWriter {
  /** Called when nothing more can be written. */
  onFailure?: (error: unknown) => void;
  /** The last write, until it is stored. One that failed stays, and fails all after it. */
  private writing?: Promise<void>;
  private queued?: { sync: boolean };
  /** The number of the frame whose write was put off, until it is stored. */
  private owed?: number;
  /** Whether that write is to be made if the process goes idle, and whether a tick is set to see to it. */
  private dueWhenIdle = false;
  private ticking = false;
  private state: "open" | "failed" | "closed" = "open";
  private readonly heartbeat: NodeJS.Timeout;

  constructor(
    readonly journal: Journal,
    private readonly driver: SaverDriver,
    private readonly lease: Lease,
    /** Told whether the journal in memory still equals the stored one. */
    private readonly onClose: (sound: boolean) => void,
  ) {
    this.heartbeat = setInterval(() => this.renew(), lease.ttlMs / 4).unref();
  }

  /** Adds an entry to the journal in memory. The next `flush` stores it. */
  add(entry: Entry): void {
    if (this.state === "closed") throw new LeaseLostError("This run has ended, so it can record nothing more.");
    this.journal.frames.add(entry);
    this.journal.apply(entry);
  }

  /** Stores what was added. Callers in the same tick share one write, and one sync. */
  flush(sync = false): Promise<void> {
    if (this.queued) this.queued.sync ||= sync;
    else {
      const queued = { sync };
      this.queued = queued;
      this.writing = (this.writing ?? Promise.resolve()).then(() => this.write(queued.sync));
    }
    return this.writing as Promise<void>;
  }

  /** For a caller with nobody to share a write with. It gives a promise only if the write takes time. */
  flushNow(): Promise<void> | undefined {
    if (this.writing) return this.flush();
    this.writing = this.write(false);
    return this.writing;
  }

  /** Holds the next `flush` for a turn of the event loop, so that tasks which are nearly there can share it. */
  gather(): void {
    if (!this.queued) this.writing = this.writing?.then(nextTurn) ?? nextTurn();
  }

  /** Lets what was added go with the next write. The pause between two steps does not count as idle. */
  putOff(): void {
    this.owed = this.journal.frames.count;
    this.dueWhenIdle = false;
  }

  /** Makes the write that was put off, and waits behind a sync that is due, so as not to overtake its caller. */
  catchUp(): Promise<void> | undefined {
    return this.owed !== undefined || this.queued?.sync ? this.flush() : undefined;
  }

  /** Catches up as soon as the process waits for anything. */
  catchUpWhenIdle(): void {
    if (this.owed === undefined) return;
    if (!this.ticking) process.nextTick(this.onIdle);
    this.ticking = this.dueWhenIdle = true;
  }

  /** Swaps the whole thread for `frames`. The writer is of no further use. */
  async replace(frames: readonly string[]): Promise<void> {
    this.state = "failed";
    if (!(await this.driver.replace(this.journal.threadId, this.lease.token, frames))) throw this.lost();
  }

  /** Frees the thread. What was added but never flushed is dropped. */
  async close(): Promise<void> {
    if (this.state === "closed") return;
    const failed = this.state === "failed";
    this.state = "closed";
    clearInterval(this.heartbeat);
    const written = await Promise.resolve(this.writing).then(
      () => true,
      () => false,
    );
    try {
      await this.driver.release(this.journal.threadId, this.lease.token);
    } finally {
      this.onClose(written && !failed && !this.journal.frames.dirty);
    }
  }

  private write(sync: boolean): Promise<void> | undefined {
    this.queued = undefined;
    const { threadId, frames } = this.journal;
    const seq = frames.count;
    try {
      const stored =
        frames.dirty || sync ? this.driver.append(threadId, this.lease.token, seq, frames.take(), sync) : true;
      if (stored === true) return void this.written(seq);
      return Promise.resolve(stored).then(
        (held) => (held ? this.written(seq) : this.failure(this.lost())),
        this.failure,
      );
    } catch (error) {
      return this.failure(error);
    }
  }

  private written(seq: number): void {
    if (seq === this.owed) this.owed = undefined;
    if (!this.queued) this.writing = undefined;
  }

  private readonly failure = (error: unknown): Promise<never> => {
    this.onFailure?.(error);
    return Promise.reject(error);
  };

  private readonly onIdle = (): void => {
    this.ticking = false;
    // A write that fails stops the run by itself.
    if (this.dueWhenIdle) this.catchUp()?.catch(() => {});
  };

  private async renew(): Promise<void> {
    try {
      const held = await this.driver.renew(this.journal.threadId, this.lease);
      if (!held && this.state === "open") this.onFailure?.(this.lost());
    } catch {
      // The next beat tries again, and every write checks the lease anyway.
    }
  }

  private lost(): LeaseLostError {
    return new LeaseLostError(
      `Another run took over the thread "${this.journal.threadId}" after this one's lease expired, so this one has stopped.`,
    );
  }
}
