import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import type Sqlite from "better-sqlite3";
import { FORMAT_VERSION, GlassgraphError, InvalidOptionError, messageOf, StorageError } from "glassgraph/graph";
import { isWritable, type Opening, openingToRead } from "./reading.js";

export interface SqliteOptions {
  /** Opens an existing file for reading only. It may be written by another process meanwhile. */
  readOnly?: boolean;
}

/** "GlsG", in the file's header. */
const APPLICATION_ID = 0x476c7347;
const BUSY_TIMEOUT_MS = 60_000;
/** How long a synced write may be only in the log, and how long `close` waits for a reader to let go of that. */
const FOLD_AFTER_MS = 500;
const FOLD_WAIT_MS = 200;

// A frame's id is its thread's id in the high bits and its number in the low 32. So a thread's
// frames lie together, and a commit touches one tree and no index.
const TABLES = `
  CREATE TABLE threads (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, epoch TEXT NOT NULL,
    created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL,
    lease_token TEXT, lease_holder TEXT, lease_until INTEGER
  );
  CREATE TABLE frames (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
  CREATE TABLE inbox (
    thread TEXT NOT NULL, seq INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (thread, seq)
  ) WITHOUT ROWID;
  CREATE TABLE items (
    path TEXT NOT NULL, key TEXT NOT NULL, version TEXT NOT NULL,
    created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL, value TEXT NOT NULL, UNIQUE (path, key)
  );
  CREATE TABLE runs (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, thread TEXT NOT NULL, graph TEXT NOT NULL,
    phase TEXT NOT NULL, version TEXT NOT NULL, body TEXT NOT NULL
  );
  CREATE INDEX runs_by_thread ON runs (thread, seq);
  CREATE INDEX open_runs ON runs (thread, seq) WHERE phase <> 'over';
  PRAGMA application_id = ${APPLICATION_ID};
  PRAGMA user_version = ${FORMAT_VERSION};`;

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
  private connection?: Sqlite.Database;
  private readonly statements = new Map<string, Sqlite.Statement>();
  private readonly waiting = { plain: [] as Job[], synced: [] as Job[] };
  private opening?: Opening;
  private foldTimer?: NodeJS.Timeout;
  private syncing = false;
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
      if (sync) setImmediate(() => this.commit(jobs.splice(0), true));
      else Promise.resolve().then(() => this.commit(jobs.splice(0), false));
    });
  }

  /** Runs `work` in a transaction of its own. */
  writeNow<T>(work: () => T, sync = false): T {
    if (sync !== this.syncing) this.open().exec(`PRAGMA synchronous = ${sync ? "FULL" : "NORMAL"}`);
    this.syncing = sync;
    const result = this.transaction("BEGIN IMMEDIATE", work);
    this.markUnfolded(sync);
    return result;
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
    this.connection?.close();
    this.connection = undefined;
    this.opening?.discard?.();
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
      const results = this.writeNow(() => jobs.map(({ work }) => work()), sync);
      for (const [index, job] of jobs.entries()) job.resolve(results[index] as never);
    } catch (error) {
      // One write's fault must not fail those that only shared its transaction.
      if (jobs.length > 1) for (const job of jobs) this.commit([job], sync);
      else jobs[0]?.reject(this.explain(error));
    }
  }

  private transaction<T>(begin: string, work: () => T): T {
    try {
      this.sql(begin).run();
      const result = work();
      this.sql("COMMIT").run();
      return result;
    } catch (error) {
      if (this.connection?.inTransaction) this.connection.exec("ROLLBACK");
      throw this.explain(error);
    }
  }

  private open(): Sqlite.Database {
    if (this.connection) return this.connection;
    if (this.closed) throw this.failure("it has been closed");
    const { readOnly = false } = this.options;
    if (readOnly && !existsSync(this.path)) throw this.failure("there is no such file");
    if (!readOnly && this.path !== ":memory:") makePrivate(this.path);
    const Connection: typeof Sqlite = createRequire(import.meta.url)("better-sqlite3");
    const opening: Opening = readOnly ? openingToRead(this.path) : { path: this.path, readonly: false };
    const { path, readonly } = opening;
    const connection = new Connection(path, { readonly, fileMustExist: readOnly, timeout: BUSY_TIMEOUT_MS });
    try {
      if (readOnly) connection.exec("PRAGMA query_only = ON");
      if (this.isBlank(connection)) this.create(connection);
      connection.exec("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON");
    } catch (error) {
      connection.close();
      opening.discard?.();
      throw error;
    }
    this.opening = opening;
    this.connection = connection;
    return connection;
  }

  /** True for a new file. Refuses one that is not ours to write, before anything in it has changed. */
  private isBlank(connection: Sqlite.Database): boolean {
    const header = `SELECT application_id AS owner, user_version AS format, (SELECT count(*) FROM sqlite_schema) AS tables
      FROM pragma_application_id, pragma_user_version`;
    const { owner, format, tables } = connection.prepare(header).get() as {
      owner: number;
      format: number;
      tables: number;
    };
    if (owner === 0 && tables === 0) return true;
    if (owner !== APPLICATION_ID)
      throw this.failure("it is another program's database. Choose a file of its own for Glassgraph");
    if (format > FORMAT_VERSION)
      throw this.failure(`it has format ${format}, newer than format ${FORMAT_VERSION}. Upgrade Glassgraph`);
    return false;
  }

  private create(connection: Sqlite.Database): void {
    if (this.options.readOnly) throw this.failure("it is empty");
    // A commit writes whole pages, and most frames are a few hundred bytes.
    connection.exec("PRAGMA page_size = 1024");
    // SQLite does not wait for the lock that a change of journal mode takes, so processes that start together retry.
    for (const deadline = Date.now() + BUSY_TIMEOUT_MS; ; ) {
      try {
        connection.exec("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
        break;
      } catch (error) {
        if (!String(Object(error).code).startsWith("SQLITE_BUSY") || Date.now() > deadline) throw error;
      }
    }
    connection.transaction(() => this.isBlank(connection) && connection.exec(TABLES)).immediate();
  }

  private explain(error: unknown): unknown {
    if (error instanceof GlassgraphError) return error;
    const code = String(Object(error).code);
    const cause = CAUSES.find(([pattern]) => pattern.test(code))?.[1] ?? messageOf(error);
    const locked = /CANTOPEN/.test(code) && !isWritable(dirname(this.path));
    return this.failure(locked ? READ_ONLY : cause, error);
  }

  private failure(reason: string, cause?: unknown): StorageError {
    return new StorageError(`Cannot use the database ${this.path}: ${reason}.`, { cause });
  }
}

/** A file holds whole transcripts, so a new one is its owner's alone. SQLite gives its log the same mode. */
function makePrivate(path: string): void {
  // Closing a file that this process has open already would drop SQLite's locks on it.
  if (existsSync(path)) return;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  appendFileSync(path, "", { mode: 0o600 });
}

const READ_ONLY = "the file or its folder is read-only";

const CAUSES: [RegExp, string][] = [
  [/FULL|ENOSPC/, "the disk is full. Free some space, then resume the thread"],
  [/IOERR_(WRITE|SHMSIZE)/, "a write failed, so the disk may be full. Free some space, then resume the thread"],
  [/READONLY|EACCES|EROFS|EPERM/, READ_ONLY],
  [/CORRUPT/, "the file is truncated or damaged. Restore it from a copy"],
  [/NOTADB/, "it is not a SQLite file, or its start is damaged"],
  [/CANTOPEN/, "it cannot be opened. Check that the path names a file, not a folder, and that it is readable"],
  [/BUSY/, `another program has kept it locked for ${BUSY_TIMEOUT_MS / 1000} seconds`],
];
