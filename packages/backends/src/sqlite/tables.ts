import { FORMAT_VERSION } from "glassgraph/graph";

/** "GlsG", in the file's header. */
export const APPLICATION_ID = 0x476c7347;

// A frame's id is its thread's id in the high bits and its number in the low 32. So a thread's
// frames lie together, and a commit touches one tree and no index.
export const TABLES = `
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
