import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { type Backend, FileError } from "./backend.js";
import { CompositeBackend } from "./composite.js";
import { FilesystemBackend } from "./disk.js";
import { outermost } from "./paths.js";

/** A backend whose paths are the host's own, as a shell sees them, and which has these folders and nothing else. */
export function hostFolders(folders: readonly string[], cwd = folders[0] ?? "."): Backend {
  const named = folders.map((folder) => resolve(folder));
  const start = resolve(cwd);
  const resolvePath = (typed: string) => {
    if (!/^~(\/|$)/.test(typed)) return resolve(start, typed);
    throw new FileError("FILE_INVALID", `${typed} names a home folder. Give a full path, or one relative to ${start}.`);
  };
  const roots = outermost([...named, ...named.filter(existsSync).map((folder) => realpathSync(folder))]);
  if (roots.includes("/")) return Object.assign(new FilesystemBackend({ rootDir: "/" }), { resolvePath });
  const refuse = async (path: string): Promise<never> => {
    const refusal = `${path} is outside the allowed folders: ${named.join(", ")}.`;
    const hint = ` A leading "/" means this machine's root, as in a shell. For a path in the working folder, leave it out: ${path.slice(1)}`;
    // A path in the same top folder as the working folder was meant as the host's own.
    throw new FileError("FILE_DENIED", path.split("/")[1] === start.split("/")[1] ? refusal : refusal + hint);
  };
  return new CompositeBackend(
    { stat: refuse, read: refuse, write: refuse, delete: refuse, list: async () => [], resolvePath },
    Object.fromEntries(roots.map((rootDir) => [rootDir, new FilesystemBackend({ rootDir })])),
  );
}
