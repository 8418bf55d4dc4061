// Paths as the operating system has them. Those of a backend are in paths.ts.
import fs from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { InvalidOptionError } from "glassgraph/graph";
import { unlessMissing } from "./disk-errors.js";

/** Whether `path` is `folder` or lies below it, by their names. Links are not followed. */
export function folderHolds(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** A path of the host as a backend with this root spells it. */
export const pathIn = (root: string, path: string) => `/${relative(root, path).replaceAll(sep, "/")}`;

const MOST_LINKS = 40;

/** Like `realpath`, also for what does not exist yet and for a link that points at such a thing. */
export function follow(path: string, links = 0): string {
  const real = unlessMissing(() => fs.realpathSync.native(path));
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const place = join(follow(dirname(path), links), basename(path));
  if (!unlessMissing(() => fs.lstatSync(place))?.isSymbolicLink()) return place;
  if (links >= MOST_LINKS) throw Object.assign(new Error(), { code: "ELOOP" });
  return follow(resolve(dirname(place), fs.readlinkSync(place)), links + 1);
}

/** Checks an option that lists folders, and makes its paths absolute. */
export function resolveFolders(option: string, folders: readonly string[]): string[] {
  if (!Array.isArray(folders) || folders.some((path) => typeof path !== "string" || /^$|^~(\/|$)/.test(path))) {
    throw new InvalidOptionError(`${option} takes paths of folders. For "~", use os.homedir().`);
  }
  return folders.map((path) => resolve(path));
}

/** Checks the option `protectedFiles`, and gives its real paths. */
export function resolveProtected(files: readonly string[] = []): string[] {
  if (Array.isArray(files) && files.every((file) => typeof file === "string" && file !== ""))
    return files.map((file) => follow(resolve(file)));
  throw new InvalidOptionError("protectedFiles takes a list of paths of files.");
}
