import { FileError, type FolderEntry } from "./backend.js";

const LONGEST_PATH = 1024;

/** Nearly every path: absolute, in plain ASCII, and with no name that starts with a dot. It needs no change. */
const PLAIN_PATH = /^(?:\/[\w-][\w.-]*)+$/;

/** A path as backends take it: absolute, without `.`, `..` or a slash at its end. Refuses one that climbs out. */
export function normalizePath(path: string): string {
  if (typeof path === "string" && path.length <= LONGEST_PATH && PLAIN_PATH.test(path)) return path;
  if (typeof path !== "string" || path.includes("\0") || !path.isWellFormed()) {
    throw new FileError("FILE_INVALID", "A path must be well-formed text without NUL.");
  }
  if (path.length > LONGEST_PATH) {
    throw new FileError("FILE_INVALID", `A path may have at most ${LONGEST_PATH} characters.`);
  }
  if (/^(~(\/|$)|[a-z]:[\\/])/i.test(path)) {
    throw new FileError("FILE_INVALID", `${path} names a home folder or a drive. Give a path such as /notes/a.md.`);
  }
  const names: string[] = [];
  for (const name of path.split("/")) {
    if (name === ".." && names.pop() === undefined) throw outside(path);
    if (name !== "" && name !== "." && name !== "..") names.push(name);
  }
  return `/${names.join("/")}`;
}

export const outside = (path: string) => new FileError("FILE_DENIED", `${path} leads outside the root folder.`);

/** What the paths below a folder start with. */
export const prefixOf = (folder: string) => (folder === "/" ? folder : `${folder}/`);

export const joinPath = (folder: string, name: string) => prefixOf(folder) + name;

export const parentOf = (path: string) => path.slice(0, path.lastIndexOf("/")) || "/";

export const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);

/** Whether `path` is `folder` or lies below it. */
export const isWithin = (path: string, folder: string) => path === folder || path.startsWith(prefixOf(folder));

/** The folders that lie in none of the others. */
export function outermost(folders: readonly string[]): string[] {
  return [...new Set(folders)].filter((path) => !folders.some((other) => other !== path && isWithin(path, other)));
}

/** A path within the folder `from`, moved to the same place within `to`. */
export function rebase(path: string, from: string, to: string): string {
  return path === from ? to : joinPath(to, path.slice(prefixOf(from).length));
}

/** A folder's entries, given the paths of all files below it. */
export function entriesOf(folder: string, paths: readonly string[]): FolderEntry[] {
  const start = prefixOf(folder).length;
  const kinds = new Map<string, FolderEntry["kind"]>();
  for (const path of paths) {
    const slash = path.indexOf("/", start);
    kinds.set(path.slice(start, slash < 0 ? undefined : slash), slash < 0 ? "file" : "folder");
  }
  return [...kinds].map(([name, kind]) => ({ name, kind }));
}

/** A backend's own path as the agent knows it, where the backend is behind a route. */
export const mountedPath = (path: string, mount?: string) => (mount ? rebase(path, "/", mount) : path);
