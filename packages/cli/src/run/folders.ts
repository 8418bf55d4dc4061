import { createHash } from "node:crypto";
import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { folderHolds } from "glassgraph/backends";
import { InvalidOptionError } from "glassgraph/graph";
import type { Settings } from "./settings.js";

/** Where the command keeps its own files, away from any project. */
function stateFolder(): string {
  const { XDG_STATE_HOME = "" } = process.env;
  return join(isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), ".local", "state"), "glassgraph");
}

/** The database that `run` uses by default. Only its user may read it. */
export function defaultDatabase(): string {
  mkdirSync(stateFolder(), { recursive: true, mode: 0o700 });
  return join(stateFolder(), "runs.db");
}

/** The real path of the agent's folder: the one given, or else the thread's own, or else the working folder. */
export function chooseFolder(given: string | undefined, stored?: Settings): string {
  const path = given ?? stored?.dir ?? ".";
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    throw new InvalidOptionError(`There is no folder ${resolve(path)}. Name the agent's folder with --dir.`);
  }
  const dir = realpathSync(path);
  if (given === undefined && dir !== realpathSync(".") && !existsSync(markOf(dir))) {
    throw new InvalidOptionError(
      `The thread names the folder ${dir}, where you have not run an agent. Name the agent's folder with --dir.`,
    );
  }
  // Hiding Glassgraph's files would not do for a home: keys lie all over it, and a change to a shell's profile is run.
  const held = [
    { path: homedir(), what: "your home folder, with its keys and settings" },
    { path: stateFolder(), what: "Glassgraph's own files" },
  ].find(({ path }) => folderHolds(dir, realPath(resolve(path))));
  if (held) {
    throw new InvalidOptionError(
      `An agent reads its folder without asking, and ${dir} holds ${held.what}. Change to a project's folder or a new one, or name it with --dir.`,
    );
  }
  remember(dir);
  return dir;
}

const markOf = (dir: string) => join(stateFolder(), "folders", createHash("sha256").update(dir).digest("hex"));

function remember(dir: string): void {
  try {
    mkdirSync(dirname(markOf(dir)), { recursive: true, mode: 0o700 });
    writeFileSync(markOf(dir), dir);
  } catch {
    // With a read-only home, a resume from another folder asks for --dir.
  }
}

/** Also for a path that does not exist yet. */
function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}
