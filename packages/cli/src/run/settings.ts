import { createHash } from "node:crypto";
import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { type Checkpoint, InvalidOptionError } from "glassgraph/graph";

/**
 * What `glassgraph run` stores with a thread, as `metadata.glassgraph`, to build its agent again.
 * The file may come from someone else, so none of this can start a program, name an address or lift an approval.
 */
export interface Settings {
  model: string;
  /** Used unasked only if this user has run an agent there. */
  dir: string;
  /** The file is only ever named in a message. `gated` is for a replay, which runs no tool. */
  mcp?: { file: string; gated: string[] };
}

/** The settings in force at a checkpoint, if `glassgraph run` made its thread. */
export function settingsAt(checkpoint: Checkpoint | undefined): Settings | undefined {
  for (let at = checkpoint; at; at = at.parent) {
    const { model, dir, mcp } = Object(at.entry.metadata?.glassgraph);
    if (typeof model !== "string" || typeof dir !== "string") continue;
    return { model, dir, ...(Array.isArray(mcp?.gated) && { mcp: { file: String(mcp.file), gated: mcp.gated } }) };
  }
  return undefined;
}

/** Where the command keeps its own files, away from any project. */
export function stateFolder(): string {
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
  ].find(({ path }) => holds(dir, path));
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

/** Whether `path`, which need not exist yet, lies in the real folder `dir`. */
function holds(dir: string, path: string): boolean {
  const way = relative(dir, realPath(resolve(path)));
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}
