import { accessSync, constants, copyFileSync, existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** The file to give SQLite, and how. */
export interface Opening {
  path: string;
  readonly: boolean;
  /** Call it when the connection has closed. */
  discard?(): void;
}

/**
 * How to read a file and leave its folder as it was. Even a reader needs the files `-wal` and `-shm`. A read-only
 * handle never removes those that it made, and in a read-only folder it cannot make them.
 */
export function openingToRead(given: string): Opening {
  const path = realpathSync(given);
  if (existsSync(`${path}-wal`) && existsSync(`${path}-shm`)) return { path, readonly: true };
  if (isWritable(path) && isWritable(dirname(path))) return { path, readonly: false };

  const folder = mkdtempSync(join(tmpdir(), "glassgraph-copy-"));
  const copy = join(folder, "copy.db");
  const discard = () => rmSync(folder, { recursive: true, force: true });
  try {
    for (const suffix of ["", "-wal"])
      if (existsSync(path + suffix)) copyFileSync(path + suffix, copy + suffix, constants.COPYFILE_FICLONE);
  } catch (error) {
    discard();
    throw error;
  }
  return { path: copy, readonly: true, discard };
}

export function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
