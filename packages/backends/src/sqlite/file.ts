import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import type Sqlite from "better-sqlite3";
import { FORMAT_VERSION } from "glassgraph/graph";
import { BUSY_TIMEOUT_MS, unusable } from "./errors.js";
import { type Opening, openingToRead } from "./reading.js";
import { APPLICATION_ID, TABLES } from "./tables.js";

/** A connection to a file that is known to be Glassgraph's, in a format that this version reads. */
export interface OpenFile {
  connection: Sqlite.Database;
  close(): void;
}

/**
 * How a commit is made, and at how many pages the log starts over. Each start costs two syncs, but
 * a sync is much quicker where it does not make the log's file grow.
 */
export const MODES = {
  unsynced: "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000",
  synced: "PRAGMA synchronous = FULL",
  syncedOften: "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 400",
};

/** Makes the file, its folder and its tables where they are missing. */
export function openToWrite(path: string): OpenFile {
  if (path !== ":memory:") makePrivate(path);
  return connect({ path, readonly: false }, (connection) => {
    if (isBlank(path, connection)) create(path, connection);
    connection.exec(MODES.unsynced);
  });
}

export function openToRead(path: string): OpenFile {
  if (!existsSync(path)) throw unusable(path, "there is no such file");
  return connect({ ...openingToRead(path), fileMustExist: true }, (connection) => {
    connection.exec("PRAGMA query_only = ON");
    if (isBlank(path, connection)) throw unusable(path, "it is empty");
  });
}

function connect(
  { path, discard, ...options }: Opening & Sqlite.Options,
  prepare: (connection: Sqlite.Database) => void,
): OpenFile {
  const Connection: typeof Sqlite = createRequire(import.meta.url)("better-sqlite3");
  const connection = new Connection(path, { ...options, timeout: BUSY_TIMEOUT_MS });
  const close = () => {
    connection.close();
    discard?.();
  };
  try {
    prepare(connection);
    connection.exec("PRAGMA fullfsync = ON");
    return { connection, close };
  } catch (error) {
    close();
    throw error;
  }
}

/** A file holds whole transcripts, so a new one is its owner's alone. SQLite gives its log the same mode. */
function makePrivate(path: string): void {
  // Closing a file that this process has open already would drop SQLite's locks on it.
  if (existsSync(path)) return;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  appendFileSync(path, "", { mode: 0o600 });
}

const HEADER = `SELECT application_id AS owner, user_version AS format, (SELECT count(*) FROM sqlite_schema) AS tables
  FROM pragma_application_id, pragma_user_version`;

/** True for a new file. Refuses one that is not ours to write, before anything in it has changed. */
function isBlank(path: string, connection: Sqlite.Database): boolean {
  const { owner, format, tables } = connection.prepare(HEADER).get() as Record<"owner" | "format" | "tables", number>;
  if (owner === 0 && tables === 0) return true;
  if (owner !== APPLICATION_ID)
    throw unusable(path, "it is another program's database. Choose a file of its own for Glassgraph");
  if (format > FORMAT_VERSION)
    throw unusable(path, `it has format ${format}, newer than format ${FORMAT_VERSION}. Upgrade Glassgraph`);
  return false;
}

function create(path: string, connection: Sqlite.Database): void {
  // A commit writes whole pages, and a frame that does not fit into one leaves the rest of it empty. Most frames are small.
  connection.exec("PRAGMA page_size = 512");
  // SQLite does not wait for the lock that a change of journal mode takes, so processes that start together retry.
  for (const deadline = Date.now() + BUSY_TIMEOUT_MS; ; ) {
    try {
      connection.exec("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
      break;
    } catch (error) {
      if (!String(Object(error).code).startsWith("SQLITE_BUSY") || Date.now() > deadline) throw error;
    }
  }
  connection.transaction(() => isBlank(path, connection) && connection.exec(TABLES)).immediate();
}
