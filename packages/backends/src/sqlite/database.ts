import { scheduler } from "node:timers/promises";
import type Sqlite from "better-sqlite3";
import { InvalidOptionError } from "glassgraph/graph";
import { BUSY_TIMEOUT_MS, explain, unusable } from "./errors.js";
import { MODES, type OpenFile, openToRead, openToWrite } from "./file.js";

export interface SqliteOptions {
  /** Opens an existing file for reading only. It may be written by another process meanwhile. */
  readOnly?: boolean;
}

/** How long a synced write may be only in the log, and how long `close` waits for a reader to let go of that. */
const FOLD_AFTER_MS = 500;
const FOLD_WAIT_MS = 200;

interface Job {
  work: () => unknown;
  resolve: (result: never) => void;
  reject: (error: unknown) => void;
}

/** The databases whose log may hold what their file does not. `process.exit` would leave it there. */
const unfolded = new Set<Database>();

function closeUnfolded(): void {
  for (const database of unfolded) database.close();
}

/** One connection to a Glassgraph file. It opens on first use, and its errors name the file and the cause. */
export class Database {
  private file?: OpenFile;
  private readonly statements = new Map<string, Sqlite.Statement>();
  private readonly waiting = { plain: [] as Job[], synced: [] as Job[] };
  private foldTimer?: NodeJS.Timeout;
  private mode = MODES.unsynced;
  private closed = false;

  constructor(
    readonly path: string,
    private readonly options: SqliteOptions = {},
  ) {
    if (typeof path !== "string" || path === "")
      throw new InvalidOptionError('Give the path of a SQLite file, or ":memory:".');
  }

  sql<Row = unknown>(text: string): Sqlite.Statement<unknown[], Row> {
    let statement = this.statements.get(text);
    if (!statement) {
      statement = this.open().prepare(text);
      this.statements.set(text, statement);
    }
    return statement as Sqlite.Statement<unknown[], Row>;
  }

  /** Runs queries on one snapshot of the file. */
  read<T>(work: () => T): T {
    return this.transaction("BEGIN", work);
  }

  /**
   * Runs `work` in a transaction that it shares with the other writes of this moment. With `sync` it
   * waits one turn of the event loop for company, and the commit reaches the disk before it resolves.
   */
  write<T>(work: () => T, sync: boolean): Promise<T> {
    return new Promise((resolve, reject) => {
      const jobs = sync ? this.waiting.synced : this.waiting.plain;
      if (jobs.push({ work, resolve, reject }) > 1) return;
      // Not the global `setImmediate`, which a test's fake clock stops.
      const company = sync ? scheduler.yield() : Promise.resolve();
      company.then(() => this.commit(jobs.splice(0), sync));
    });
  }

  /** Runs `work` at once. It opens no transaction, which a single statement does not need. */
  writeNow<T>(work: () => T, sync = false): T {
    const mode = !sync ? MODES.unsynced : this.foldTimer ? MODES.syncedOften : MODES.synced;
    try {
      if (mode !== this.mode) this.open().exec(mode);
      this.mode = mode;
      const result = work();
      this.markUnfolded(sync);
      return result;
    } catch (error) {
      throw explain(this.path, error);
    }
  }

  /** Gives the pages that were freed back to the file system. */
  shrink(): void {
    this.open().exec("PRAGMA incremental_vacuum");
    this.fold(0);
  }

  close(): void {
    this.commit([...this.waiting.plain.splice(0), ...this.waiting.synced.splice(0)], true);
    // SQLite folds the log in by itself only for the last connection, and a viewer may still be open.
    if (unfolded.has(this)) this.fold(FOLD_WAIT_MS);
    this.markFolded();
    this.closed = true;
    this.statements.clear();
    this.file?.close();
    this.file = undefined;
  }

  /** Moves the log into the file, so that a copy of that one file is whole. If it cannot, it tries again later. */
  private fold(waitMs: number): void {
    const connection = this.open();
    this.markFolded();
    try {
      connection.pragma(`busy_timeout = ${waitMs}`);
      if (connection.pragma("wal_checkpoint(TRUNCATE)", { simple: true })) this.markUnfolded(true);
    } catch {
      // The log keeps it all. A full disk is reported by the next write.
    } finally {
      connection.pragma(`busy_timeout = ${BUSY_TIMEOUT_MS}`);
    }
  }

  private markUnfolded(soon: boolean): void {
    if (this.path === ":memory:") return;
    if (unfolded.size === 0) process.on("exit", closeUnfolded);
    unfolded.add(this);
    if (soon) this.foldTimer ??= setTimeout(() => this.fold(0), FOLD_AFTER_MS).unref();
  }

  private markFolded(): void {
    clearTimeout(this.foldTimer);
    this.foldTimer = undefined;
    if (unfolded.delete(this) && unfolded.size === 0) process.off("exit", closeUnfolded);
  }

  private commit(jobs: readonly Job[], sync: boolean): void {
    if (jobs.length === 0) return;
    try {
      const all = () => jobs.map(({ work }) => work());
      const results = this.writeNow(() => this.transaction("BEGIN IMMEDIATE", all), sync);
      for (const [index, job] of jobs.entries()) job.resolve(results[index] as never);
    } catch (error) {
      // One write's fault must not fail those that only shared its transaction.
      if (jobs.length > 1) for (const job of jobs) this.commit([job], sync);
      else jobs[0]?.reject(error);
    }
  }

  private transaction<T>(begin: string, work: () => T): T {
    try {
      this.sql(begin).run();
      const result = work();
      this.sql("COMMIT").run();
      return result;
    } catch (error) {
      if (this.file?.connection.inTransaction) this.file.connection.exec("ROLLBACK");
      throw explain(this.path, error);
    }
  }

  private open(): Sqlite.Database {
    if (this.closed) throw unusable(this.path, "it has been closed");
    this.file ??= this.options.readOnly ? openToRead(this.path) : openToWrite(this.path);
    return this.file.connection;
  }
}
