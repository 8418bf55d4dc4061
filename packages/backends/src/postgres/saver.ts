import {
  checkOptions,
  type InboxItem,
  type Lease,
  LeaseLostError,
  Saver,
  type SaverDriver,
  type SaverOptions,
} from "glassgraph/graph";
import { hasDueRun, touchPausedRun } from "../runs/record.js";
import { Connection, POSTGRES_OPTIONS, type PostgresOptions } from "./connection.js";
import { type Frame, FrameBatcher } from "./frames.js";

/** Keeps threads in Postgres, which many machines may share. The tables are made on first use. */
export class PostgresSaver extends Saver {
  declare readonly driver: PostgresDriver;

  constructor(options: PostgresOptions & SaverOptions) {
    checkOptions("PostgresSaver", options, [...POSTGRES_OPTIONS, "leaseMs"]);
    super(new PostgresDriver(new Connection(options)), { leaseMs: options.leaseMs });
  }

  static fromConnString(connectionString: string, options?: PostgresOptions & SaverOptions): PostgresSaver {
    return new PostgresSaver({ ...options, connectionString });
  }

  /** Connects and makes the tables now, and not on first use. */
  setup(): Promise<void> {
    return this.driver.db.setup();
  }
}

/** A writer waits for the disk at least this often, which bounds what it must keep in order to send it again. */
const MOST_UNSYNCED = 256;
const HELD = "name = $1 AND lease_token = $2";
const EXPIRY = "now() + $3::float8 * interval '1 millisecond'";
/** Changes when the server crashes or fails over, after which a cached thread may be ahead of the stored one. */
const SERVER_LIFE = "pg_postmaster_start_time(), pg_stat_get_bgwriter_stat_reset_time()";

/** Each method is one statement, so a process that freezes holds no lock. Leases go by the server's clock. */
export class PostgresDriver implements SaverDriver {
  private readonly plain: FrameBatcher;
  private readonly synced: FrameBatcher;
  /** By lease token, the frames that a crash of the server could still lose. */
  private readonly unsynced = new Map<string, Frame[]>();

  constructor(readonly db: Connection) {
    this.plain = new FrameBatcher(db, false);
    this.synced = new FrameBatcher(db, true);
  }

  async threads() {
    const { schema } = this.db;
    type Row = { name: string; created: number; updated: number; leased: boolean; queued: boolean };
    const rows = await this.db.read<Row>(
      `SELECT name, date_part('epoch', created_at) * 1000 AS created, date_part('epoch', updated_at) * 1000 AS updated,
        coalesce(lease_until > now(), false) AS leased, ${hasDueRun(`${schema}.runs`)} AS queued
      FROM ${schema}.threads
      WHERE EXISTS (SELECT FROM ${schema}.frames WHERE thread = id AND seq = 0) ORDER BY updated_at`,
    );
    return rows.map(({ name, created, updated, leased, queued }) => {
      const times = { createdAt: new Date(created), updatedAt: new Date(updated) };
      return { threadId: name, ...times, leased, ...(queued && { queued }) };
    });
  }

  async read(threadId: string, known: string, from: number) {
    const { schema } = this.db;
    const rows = await this.db.read<{ epoch: string; body: string | null }>(
      `WITH found AS MATERIALIZED (
        SELECT id, concat(epoch, ${SERVER_LIFE}) AS epoch FROM ${schema}.threads WHERE name = $1
      )
      SELECT epoch, NULL AS body, -1 AS seq FROM found
      UNION ALL SELECT NULL, body, seq FROM ${schema}.frames
        WHERE thread = (SELECT id FROM found) AND seq >= (SELECT CASE epoch WHEN $2 THEN $3::int ELSE 0 END FROM found)
      ORDER BY seq`,
      [threadId, known, from],
    );
    return { epoch: rows[0]?.epoch ?? "", frames: rows.flatMap(({ body }) => body ?? []) };
  }

  async claim(threadId: string, { token, holder, ttlMs }: Lease, evict = "") {
    const { schema } = this.db;
    const take = `INSERT INTO ${schema}.threads AS old (name, lease_token, lease_until, lease_holder)
      VALUES ($1, $2, ${EXPIRY}, $4)
      ON CONFLICT (name) DO UPDATE SET updated_at = now(), lease_token = $2, lease_until = ${EXPIRY}, lease_holder = $4
      WHERE old.lease_token IS NULL OR old.lease_until <= now() OR old.lease_token IN ($2, $5) RETURNING 1`;
    const whose = `SELECT lease_token AS token, lease_holder AS holder FROM ${schema}.threads
      WHERE name = $1 AND lease_token IS NOT NULL`;
    while (!(await this.changes(take, [threadId, token, ttlMs, holder, evict]))) {
      const [held] = await this.db.read<Lease>(whose, [threadId]);
      if (held) return held;
    }
    return undefined;
  }

  renew(threadId: string, { token, ttlMs }: Lease) {
    const extend = `UPDATE ${this.db.schema}.threads SET lease_until = ${EXPIRY} WHERE ${HELD} RETURNING 1`;
    return this.changes(extend, [threadId, token, ttlMs]);
  }

  async release(threadId: string, token: string) {
    const { schema } = this.db;
    const has = (seq: string) =>
      `EXISTS (SELECT FROM ${schema}.frames WHERE thread = (SELECT id FROM ${schema}.threads WHERE name = $1) AND seq = ${seq})`;
    const free = `WITH found AS (SELECT ${has("0")} AS used, $3::int IS NULL OR ${has("$3")} AS whole),
      dropped AS (DELETE FROM ${schema}.threads USING found WHERE ${HELD} AND whole AND NOT used),
      freed AS (
        UPDATE ${schema}.threads SET lease_token = NULL, lease_holder = NULL, lease_until = NULL, updated_at = now()
        FROM found WHERE ${HELD} AND whole AND used
      ),
      touched AS (${touchPausedRun(`${schema}.runs`, "$1", "gen_random_uuid()")})
      SELECT FROM found WHERE whole`;
    const tail = this.takeUnsynced(token);
    if (await this.changes(free, [threadId, token, tail.at(-1)?.seq])) return;
    if (!(await this.resend(tail)))
      throw new LeaseLostError(`Another run took over the thread "${threadId}" before this one's end was on disk.`);
    await this.changes(free, [threadId, token, null]);
  }

  async append(threadId: string, token: string, seq: number, body: string, sync: boolean) {
    const frame = { threadId, token, seq, body };
    const tail = this.takeUnsynced(token);
    const waits = tail.push(frame) >= MOST_UNSYNCED || sync;
    if (!(await (waits ? this.synced : this.plain).store(frame))) return this.resend(tail);
    if (!waits) this.unsynced.set(token, tail);
    return true;
  }

  replace(threadId: string, token: string, frames: readonly string[]) {
    const { schema } = this.db;
    this.unsynced.delete(token);
    return this.changes(
      `WITH held AS (UPDATE ${schema}.threads SET epoch = gen_random_uuid() WHERE ${HELD} RETURNING id),
      cut AS (DELETE FROM ${schema}.frames WHERE thread = (SELECT id FROM held) AND seq >= cardinality($3::text[])),
      put AS (
        INSERT INTO ${schema}.frames SELECT id, place - 1, body FROM held, unnest($3) WITH ORDINALITY AS given (body, place)
        ON CONFLICT (thread, seq) DO UPDATE SET body = excluded.body
      ),
      mail AS (DELETE FROM ${schema}.inbox USING held WHERE thread = $1 AND cardinality($3) = 0),
      runs AS (DELETE FROM ${schema}.runs USING held WHERE thread = $1 AND cardinality($3) = 0)
      SELECT FROM held`,
      [threadId, token, frames],
    );
  }

  async post(threadId: string, body: string) {
    const { schema } = this.db;
    // A sequence would let a later number commit first. Here the loser of a number tries the next.
    const insert = `INSERT INTO ${schema}.inbox SELECT $1, coalesce(max(seq), 0) + 1, $2 FROM ${schema}.inbox
      WHERE thread = $1 ON CONFLICT DO NOTHING RETURNING 1`;
    while ((await this.db.writeOnce(insert, [threadId, body])).length === 0);
  }

  inbox(threadId: string, after: number) {
    const query = `SELECT seq, body FROM ${this.db.schema}.inbox WHERE thread = $1 AND seq > $2 ORDER BY seq`;
    return this.db.read<InboxItem>(query, [threadId, after]);
  }

  close() {
    return this.db.close();
  }

  private takeUnsynced(token: string): Frame[] {
    const tail = this.unsynced.get(token) ?? [];
    this.unsynced.delete(token);
    return tail;
  }

  /** Fills in what a crash of the server lost. False if the lease has gone to another. */
  private async resend(frames: readonly Frame[]): Promise<boolean> {
    for (const frame of frames) if (!(await this.synced.store(frame))) return false;
    return true;
  }

  private async changes(statement: string, values: unknown[]): Promise<boolean> {
    return (await this.db.write(statement, values)).length > 0;
  }
}
