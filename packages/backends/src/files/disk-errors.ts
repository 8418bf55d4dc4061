import { GlassgraphError } from "glassgraph/graph";
import { type BackendScope, FileError } from "./backend.js";
import { mountedPath } from "./paths.js";

const REASONS: Record<string, string> = {
  EACCES: "the operating system denies access",
  EPERM: "the operating system denies access",
  EROFS: "the disk is read-only",
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EISDIR: "it is a folder",
  ENOTDIR: "a part of its path is a file",
  EEXIST: "a part of its path is a file",
  ELOOP: "its links go round in a circle",
  ENAMETOOLONG: "a name in it is too long",
  ENXIO: "it is not a regular file",
  ERR_FS_FILE_TOO_LARGE: "it is too large to be read whole",
};

/** Throws the operating system's error anew, without the host's path that its message holds. */
export function explained(error: unknown, path: string, scope?: BackendScope): never {
  if (error instanceof GlassgraphError || scope?.signal?.aborted) throw error;
  const { code = "an unknown error" } = Object(error);
  const reason = REASONS[code] ?? `the operating system reports ${code}`;
  throw new FileError("FILE_IO", `Cannot use ${mountedPath(path, scope?.mount)}: ${reason}.`);
}

/** For `catch`: nothing where there is no such file. Other errors go on. */
export function ifMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
}

/** The same for a synchronous call. */
export function unlessMissing<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    return ifMissing(error as NodeJS.ErrnoException);
  }
}
