import { checkOptions, type InboxItem, type Lease, Saver, type SaverDriver, type SaverOptions } from "glassgraph/graph";
import { hasDueRun, touchPausedRun } from "../runs/record.js";
import { Database, type SqliteOptions } from "./database.js";

/** Keeps threads in a SQLite file, which many processes may share. The file and its folder are made on first use. */
export class SqliteSaver extends Saver {
  constructor(
    readonly path: string,
    options: SaverOptions & SqliteOptions = {},
  ) {
    checkOptions("SqliteSaver", options, ["leaseMs", "readOnly"]);
    const { readOnly, ...rest } = options;
    super(new SqliteDriver(new Database(path, { readOnly })), rest);
  }

  static fromConnString(path: string, options?: SaverOptions & SqliteOptions): SqliteSaver {
    return new SqliteSaver(path, options);
  }
}

/** Follows `frames.id`, given a row of `threads` and the first frame number wanted. */
const FRAMES_FROM = "BETWEEN threads.id << 32 | ? AND threads.id << 32 | 0xffffffff";
const NEW_EPOCH = "lower(hex(randomblob(8)))";
const HELD = "name = ? AND lease_token = ?";
const INSERT_FRAME = `INSERT INTO frames SELECT (id << 32) | ?, ? FROM threads WHERE ${HELD}`;

export class SqliteDriver implements SaverDriver {
  /** While one run writes again and again, no other is there to share a transaction with. */
  private lastToken?: string;
  /** The tokens of the leases taken here. With only one, a sync has no company to wait for. */
  private readonly held = new Set<string>();

  constructor(readonly db: Database) {}

  threads() {
    const query = `SELECT name, created_at, updated_at, lease_until, ${hasDueRun("runs")} AS queued FROM threads
      WHERE EXISTS (SELECT 1 FROM frames WHERE frames.id = threads.id << 32)`;
    type Row = { name: string; created_at: number; updated_at: number; lease_until: number | null; queued: number };
    return this.db
      .read(() => this.db.sql<Row>(query).all())
      .map((row) => ({
        threadId: row.name,
        createdAt: new Date(row.created_at),
        updatedAt: new Date(row.updated_at),
        leased: (row.lease_until ?? 0) > Date.now(),
        ...(row.queued > 0 && { queued: true as const }),
      }));
  }

  read(threadId: string, known: string, from: number) {
    const { db } = this;
    return db.read(() => {
      const epoch = db.sql<string>("SELECT epoch FROM threads WHERE name = ?").pluck().get(threadId) ?? "";
      const query = `SELECT body FROM threads, frames WHERE name = ? AND frames.id ${FRAMES_FROM} ORDER BY frames.id`;
      return {
        epoch,
        frames: db
          .sql<string>(query)
          .pluck()
          .all(threadId, epoch === known ? from : 0),
      };
    });
  }

  claim(threadId: string, { token, holder, ttlMs }: Lease, evict = "") {
    const upsert = `INSERT INTO threads (name, epoch, created_at, updated_at, lease_token, lease_holder, lease_until)
      VALUES (@threadId, ${NEW_EPOCH}, @now, @now, @token, @holder, @now + @ttlMs)
      ON CONFLICT (name) DO UPDATE SET updated_at = @now, lease_token = @token, lease_holder = @holder, lease_until = @now + @ttlMs
      WHERE lease_token IS NULL OR lease_until <= @now OR lease_token = @evict`;
    return this.db.write(() => {
      if (this.db.sql(upsert).run({ threadId, token, holder, ttlMs, evict, now: Date.now() }).changes > 0)
        return void this.held.add(token);
      return this.db
        .sql<Lease>("SELECT lease_token AS token, lease_holder AS holder FROM threads WHERE name = ?")
        .get(threadId);
    }, false);
  }

  renew(threadId: string, { token, ttlMs }: Lease) {
    return this.db.write(
      () => this.changes(`UPDATE threads SET lease_until = ? WHERE ${HELD}`, Date.now() + ttlMs, threadId, token),
      false,
    );
  }

  release(threadId: string, token: string) {
    this.held.delete(token);
    return this.db.write(() => {
      this.changes(
        `DELETE FROM threads WHERE ${HELD} AND NOT EXISTS (SELECT 1 FROM frames WHERE frames.id = threads.id << 32)`,
        threadId,
        token,
      );
      const free = "lease_token = NULL, lease_holder = NULL, lease_until = NULL";
      this.changes(`UPDATE threads SET ${free}, updated_at = ? WHERE ${HELD}`, Date.now(), threadId, token);
      this.changes(touchPausedRun("runs", "?", NEW_EPOCH), threadId);
    }, true);
  }

  append(threadId: string, token: string, seq: number, frame: string, sync: boolean) {
    const insert = () => this.insert(threadId, token, seq, frame);
    const alone = sync ? this.held.size === 1 : this.lastToken === token;
    this.lastToken = token;
    return alone ? this.db.writeNow(insert, sync) : this.db.write(insert, sync);
  }

  async replace(threadId: string, token: string, frames: readonly string[]) {
    const replaced = await this.db.write(() => {
      if (!this.changes(`UPDATE threads SET epoch = ${NEW_EPOCH} WHERE ${HELD}`, threadId, token)) return false;
      this.changes(
        `DELETE FROM frames WHERE id IN (SELECT frames.id FROM threads, frames WHERE name = ? AND frames.id ${FRAMES_FROM})`,
        threadId,
        0,
      );
      for (const table of frames.length === 0 ? ["inbox", "runs"] : [])
        this.changes(`DELETE FROM ${table} WHERE thread = ?`, threadId);
      return frames.every((frame, seq) => this.insert(threadId, token, seq, frame));
    }, true);
    this.db.shrink();
    return replaced;
  }

  async post(threadId: string, body: string) {
    const insert = "INSERT INTO inbox SELECT ?, coalesce(max(seq), 0) + 1, ? FROM inbox WHERE thread = ?";
    await this.db.write(() => this.changes(insert, threadId, body, threadId), true);
  }

  inbox(threadId: string, after: number) {
    return this.db.read(() =>
      this.db
        .sql<InboxItem>("SELECT seq, body FROM inbox WHERE thread = ? AND seq > ? ORDER BY seq")
        .all(threadId, after),
    );
  }

  close() {
    this.db.close();
  }

  private insert(threadId: string, token: string, seq: number, frame: string): boolean {
    return this.changes(INSERT_FRAME, seq, frame, threadId, token);
  }

  private changes(statement: string, ...parameters: unknown[]): boolean {
    return this.db.sql(statement).run(...parameters).changes > 0;
  }
}
