import type { Awaitable } from "../waiting.js";

export interface ThreadInfo {
  threadId: string;
  createdAt: Date;
  /** When a run last took or released the thread. */
  updatedAt: Date;
  /** Whether a lease on it has yet to expire. */
  leased: boolean;
  /** Set if a background run on it has yet to be done. */
  queued?: true | undefined;
}

export interface Lease {
  /** Unique to one run. Every write must show it. */
  token: string;
  /** Describes the process, so that another can tell when it is dead. */
  holder: string;
  ttlMs: number;
}

export interface InboxItem {
  /** Grows with each item posted to the thread, and is visible in that order. */
  seq: number;
  body: string;
}

/**
 * Where a `Saver` keeps threads: numbered text frames, a lease and an inbox. Each method is atomic.
 * Those that take a token change nothing and give false unless it is the lease's current one.
 */
export interface SaverDriver {
  /** The threads that have frames. */
  threads(): Awaitable<ThreadInfo[]>;
  /** The frames from number `from` on, or all of them if the thread's epoch is no longer `epoch`. */
  read(threadId: string, epoch: string, from: number): Awaitable<{ epoch: string; frames: string[] }>;
  /** Takes the lease if it is free, expired or held by the token `evict`. Otherwise gives its holder. */
  claim(threadId: string, lease: Lease, evict?: string): Awaitable<Omit<Lease, "ttlMs"> | undefined>;
  renew(threadId: string, lease: Lease): Awaitable<boolean>;
  /** Frees the lease. All that was appended is on disk when this resolves. */
  release(threadId: string, token: string): Awaitable<void>;
  /** Adds frame number `seq`. It survives the process at once; with `sync`, a loss of power too. */
  append(threadId: string, token: string, seq: number, frame: string, sync: boolean): Awaitable<boolean>;
  /** Puts `frames` in place of the thread's, under a new epoch. With none, its inbox goes too. */
  replace(threadId: string, token: string, frames: readonly string[]): Awaitable<boolean>;
  /** Adds to the inbox, durably and without the lease. */
  post(threadId: string, body: string): Awaitable<void>;
  inbox(threadId: string, after: number): Awaitable<InboxItem[]>;
  close(): Awaitable<void>;
}
