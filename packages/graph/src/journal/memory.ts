import type { InboxItem, Lease, SaverDriver } from "./driver.js";
import { Saver, type SaverOptions } from "./saver.js";

/** Keeps threads in this process, in the same form as a database would. */
export class MemorySaver extends Saver {
  constructor(options?: SaverOptions) {
    super(new MemoryDriver(), options);
  }
}

interface Thread {
  epoch: string;
  frames: string[];
  createdAt: Date;
  updatedAt: Date;
  lease?: Lease & { until: number };
}

class MemoryDriver implements SaverDriver {
  private readonly stored = new Map<string, Thread>();
  private readonly inboxes = new Map<string, InboxItem[]>();
  private serial = 0;

  threads() {
    return [...this.stored]
      .filter(([, { frames }]) => frames.length > 0)
      .map(([threadId, { createdAt, updatedAt, lease }]) => {
        return { threadId, createdAt, updatedAt, leased: (lease?.until ?? 0) > Date.now() };
      });
  }

  read(threadId: string, epoch: string, from: number) {
    const thread = this.stored.get(threadId) ?? { epoch: "", frames: [] };
    return { epoch: thread.epoch, frames: thread.frames.slice(thread.epoch === epoch ? from : 0) };
  }

  claim(threadId: string, lease: Lease, evict?: string) {
    const now = new Date();
    const thread = this.stored.get(threadId) ?? {
      epoch: String(++this.serial),
      frames: [],
      createdAt: now,
      updatedAt: now,
    };
    const held = thread.lease;
    if (held && held.until > +now && held.token !== evict) return held;
    this.stored.set(threadId, { ...thread, updatedAt: now, lease: { ...lease, until: +now + lease.ttlMs } });
    return undefined;
  }

  renew(threadId: string, lease: Lease) {
    return this.whileHeld(threadId, lease.token, (thread) => {
      thread.lease = { ...lease, until: Date.now() + lease.ttlMs };
    });
  }

  release(threadId: string, token: string) {
    this.whileHeld(threadId, token, (thread) => {
      Object.assign(thread, { lease: undefined, updatedAt: new Date() });
      if (thread.frames.length === 0) this.stored.delete(threadId);
    });
  }

  append(threadId: string, token: string, seq: number, frame: string) {
    return this.whileHeld(threadId, token, ({ frames }) => {
      frames[seq] = frame;
    });
  }

  replace(threadId: string, token: string, frames: readonly string[]) {
    return this.whileHeld(threadId, token, (thread) => {
      Object.assign(thread, { epoch: String(++this.serial), frames: [...frames] });
      if (frames.length === 0) this.inboxes.delete(threadId);
    });
  }

  post(threadId: string, body: string) {
    const items = this.inboxes.get(threadId) ?? [];
    items.push({ seq: ++this.serial, body });
    this.inboxes.set(threadId, items);
  }

  inbox(threadId: string, after: number) {
    const items = this.inboxes.get(threadId) ?? [];
    return items.slice(items.findLastIndex(({ seq }) => seq <= after) + 1);
  }

  close() {}

  private whileHeld(threadId: string, token: string, change: (thread: Thread) => void): boolean {
    const thread = this.stored.get(threadId);
    if (thread?.lease?.token !== token) return false;
    change(thread);
    return true;
  }
}
