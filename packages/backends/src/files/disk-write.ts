import { constants, promises as fs } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type FileContent, FileError } from "./backend.js";
import { ifMissing } from "./disk-errors.js";

/** A lock that has not been written to for this long was left by a process that died. */
const STALE_MS = 10_000;

export const isLock = (name: string) => /^\.glassgraph-[0-9a-f]{16}\.lock$/.test(name);

/**
 * Compare-and-swap on disk, across processes. The new bytes go into a lock file beside the target, which only
 * one writer can make, and renaming it both publishes them and frees the lock.
 */
export async function replaceFile(target: string, content: FileContent, expected?: Buffer | null): Promise<boolean> {
  if (typeof content === "string" && !content.isWellFormed()) {
    throw new FileError("FILE_ENCODING", "The text holds half of a surrogate pair, which UTF-8 cannot store.");
  }
  await fs.mkdir(dirname(target), { recursive: true });
  const lock = await lockOf(target);
  const file = await acquire(lock);
  const { ino } = await file.stat();
  const held = async () => (await fs.lstat(lock).catch(ifMissing))?.ino === ino;
  try {
    if (!(await isStill(target, expected))) return false;
    await takeOverRights(target, file);
    await file.writeFile(content);
    await file.datasync();
    // An editor or a shell takes no lock, so look once more at the last moment.
    if (!(await isStill(target, expected)) || !(await held())) return false;
    await fs.rename(lock, target);
    return true;
  } finally {
    if (await held()) await fs.rm(lock, { force: true });
    await file.close();
  }
}

async function lockOf(target: string): Promise<string> {
  const { createHash } = await import("node:crypto");
  const digest = createHash("sha256").update(basename(target).toLowerCase()).digest("hex");
  return join(dirname(target), `.glassgraph-${digest.slice(0, 16)}.lock`);
}

async function acquire(lock: string): Promise<FileHandle> {
  for (let wait = 1; ; wait = Math.min(wait * 2, 50)) {
    const file = await fs.open(lock, "wx").catch((error) => (error.code === "EEXIST" ? null : Promise.reject(error)));
    if (file) return file;
    const stats = await fs.lstat(lock).catch(ifMissing);
    if (stats && Math.abs(Date.now() - stats.mtimeMs) > STALE_MS) await fs.rm(lock, { force: true });
    else await sleep(wait * Math.random());
  }
}

async function isStill(target: string, expected?: Buffer | null): Promise<boolean> {
  if (expected === undefined) return true;
  if (expected === null) return !(await fs.lstat(target).catch(ifMissing));
  return (await fs.readFile(target).catch(ifMissing))?.equals(expected) ?? false;
}

/** Gives the new file the mode and owner of the one it replaces. A rename would pass over a read-only mode. */
async function takeOverRights(target: string, file: FileHandle): Promise<void> {
  const old = await fs.stat(target).catch(ifMissing);
  if (!old) return;
  await fs.access(target, constants.W_OK);
  // Only a privileged process may give a file away.
  await file.chown(old.uid, old.gid).catch(() => {});
  await file.chmod(old.mode);
}
