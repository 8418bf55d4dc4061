import type { Connection } from "./connection.js";

export interface Frame {
  threadId: string;
  token: string;
  seq: number;
  body: string;
}

interface Waiting extends Frame {
  resolve: (stored: boolean) => void;
  reject: (error: unknown) => void;
}

/** A longer frame is sent by itself, so that it delays no other. */
const LONGEST_BATCHED = 100_000;
const LARGEST_BATCH = 500;

/** Stores frames. Those that arrive while a statement is under way share the next one, and its commit. */
export class FrameBatcher {
  private readonly waiting: Waiting[] = [];
  private sending = false;
  private readonly statement: string;

  /** With `sync`, a commit waits for the disk. */
  constructor(
    private readonly db: Connection,
    sync: boolean,
  ) {
    // FOR SHARE makes a rival's claim wait for this frame, so the rival cannot read the thread without it.
    // The subselects hide the lists' length. If Postgres saw it, it would plan the statement anew each time.
    this.statement = `WITH held AS (
        SELECT given.*, thread.id
        FROM unnest((SELECT $1::text[]), (SELECT $2::text[]), (SELECT $3::int[]), (SELECT $4::text[]))
          WITH ORDINALITY AS given (name, token, seq, body, place),
        LATERAL (
          SELECT id FROM ${db.schema}.threads WHERE name = given.name AND lease_token = given.token
            AND (given.seq = 0 OR (SELECT true FROM ${db.schema}.frames WHERE thread = id AND seq = given.seq - 1))
          FOR SHARE
        ) AS thread
      ), added AS (INSERT INTO ${db.schema}.frames SELECT id, seq, body FROM held ON CONFLICT DO NOTHING)
      SELECT place::int ${sync ? "" : ", set_config('synchronous_commit', 'off', true)"} FROM held`;
  }

  /** False if the token is not the lease's, or the frame before this one is missing. */
  store(frame: Frame): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const waiting = { ...frame, resolve, reject };
      if (frame.body.length > LONGEST_BATCHED) return void this.send([waiting]);
      this.waiting.push(waiting);
      if (!this.sending) this.sendAll();
    });
  }

  private async sendAll(): Promise<void> {
    this.sending = true;
    while (this.waiting.length > 0) await this.send(this.waiting.splice(0, LARGEST_BATCH));
    this.sending = false;
  }

  private async send(batch: readonly Waiting[]): Promise<void> {
    const columns = (["threadId", "token", "seq", "body"] as const).map((key) => batch.map((frame) => frame[key]));
    try {
      const rows = await this.db.write<{ place: number }>(this.statement, columns);
      const stored = new Set(rows.map(({ place }) => place));
      for (const [index, frame] of batch.entries()) frame.resolve(stored.has(index + 1));
    } catch (error) {
      for (const frame of batch) frame.reject(error);
    }
  }
}
