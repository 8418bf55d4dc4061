import { dirname } from "node:path";
import { GlassgraphError, messageOf, StorageError } from "glassgraph/graph";
import { isWritable } from "./reading.js";

/** How long a statement waits for another program's lock before it fails. */
export const BUSY_TIMEOUT_MS = 60_000;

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

/** An error of SQLite or of the file system, as one that names the file and the cause. */
export function explain(path: string, error: unknown): unknown {
  if (error instanceof GlassgraphError) return error;
  const code = String(Object(error).code);
  if (/CANTOPEN/.test(code) && !isWritable(dirname(path))) return unusable(path, READ_ONLY, error);
  return unusable(path, CAUSES.find(([pattern]) => pattern.test(code))?.[1] ?? messageOf(error), error);
}

export function unusable(path: string, reason: string, cause?: unknown): StorageError {
  return new StorageError(`Cannot use the database ${path}: ${reason}.`, { cause });
}
