import { existsSync, realpathSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, sep } from "node:path";
import { isWithin } from "../files/paths.js";

/** All that a sandboxed command can reach. Paths are real unless said otherwise: they pass through no link. */
export interface Policy {
  cwd: string;
  writable: readonly string[];
  /** Beyond the system's own folders. */
  readable: readonly string[];
  /** Files in the writable folders that stay as and where they are. */
  protectedFiles?: readonly string[];
  /** The paths by which the host named those folders, where they may pass through links. */
  aliases: readonly string[];
  /** The user's home folder, which stays hidden even if it lies in one of the system's. */
  home: string;
  network: boolean;
}

/** What a program in `<prefix>/bin` or `<prefix>/shims` needs of its prefix. The rest of it may hold credentials. */
const PARTS_OF_AN_INSTALL = [
  ...["bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg"],
  ...["versions", "version", "installs", "plugins", "tools", "Cellar", "opt"],
  ...["pipx/venvs", "share/pipx/venvs", "share/uv/tools", "share/uv/python"],
];

/** The writable folders above the protected files, outermost first. To move one would move the file. */
export function pinnedFolders({ protectedFiles = [], writable }: Policy): string[] {
  const above = (path: string): string[] =>
    writable.some((folder) => isWithin(path, folder) && path !== folder) ? [...above(dirname(path)), path] : [];
  return [...new Set(protectedFiles.flatMap((file) => above(dirname(file))))];
}

/** The real path, or nothing if there is no such file. */
export function realPaths(path: string): string[] {
  return existsSync(path) ? [realpathSync.native(path)] : [];
}

/**
 * The folders of the host's PATH that a command cannot have changed. A program or a link that it
 * planted in any other would decide what the next sandbox is.
 */
export function trustedPath(writable: readonly string[]): string[] {
  const trusted = (path: string) =>
    isAbsolute(path) && !path.split(sep).includes("node_modules") && !writable.some((own) => isWithin(path, own));
  return [...new Set((process.env.PATH ?? "").split(delimiter).filter(trusted).flatMap(realPaths).filter(trusted))];
}

/** What must be readable for the programs in `path` to work, wherever they are installed. */
export function installedTools(path: readonly string[], home: string): string[] {
  const partsOf = (folder: string) =>
    ["bin", "shims"].includes(basename(folder)) && dirname(folder) !== home
      ? PARTS_OF_AN_INSTALL.flatMap((part) => realPaths(join(dirname(folder), part)))
      : [];
  return path.flatMap((folder) => [folder, ...partsOf(folder)]).filter((folder) => !isWithin(home, folder));
}
