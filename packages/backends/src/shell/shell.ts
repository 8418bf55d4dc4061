import { promises as fs } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { checkCount, checkOptions, effect, GlassgraphError, InvalidOptionError, isRecord } from "glassgraph/graph";
import { resolveFolders, resolveProtected } from "../files/host-paths.js";
import { isWithin, outermost } from "../files/paths.js";
import { type CommandResult, runCommand } from "./command.js";
import { installedTools, realPaths, trustedPath } from "./policy.js";
import { findSandbox, type Sandbox } from "./sandbox.js";

export interface CommandOptions {
  /** The seconds that one command may take. Default 120. */
  timeout?: number;
  /** Variables to add. Of the host's own, a command gets only `PATH`, the locale and the user's name. */
  env?: Readonly<Record<string, string | undefined>>;
  /** Longer output keeps its start and its end. Default 200,000. */
  maxOutputBytes?: number;
}

export interface SandboxOptions extends CommandOptions {
  /** Lets commands use the host's network, all of it. */
  network?: boolean;
  /** More folders that commands may read. */
  readableDirectories?: readonly string[];
  /** Files in the writable folders that commands may read, but not change, move or delete. */
  protectedFiles?: readonly string[];
}

/** Runs a command. `approved` says that a person has agreed to its running without a sandbox. */
export type Shell = (command: string, options?: { signal?: AbortSignal; approved?: boolean }) => Promise<CommandResult>;

/** This machine cannot confine commands, so the command did not run. The message says how to get a sandbox. */
export class NoSandboxError extends GlassgraphError {
  override readonly code = "NO_SANDBOX";
}

export const COMMAND_OPTIONS = ["timeout", "env", "maxOutputBytes"];
export const SANDBOX_OPTIONS = [...COMMAND_OPTIONS, "network", "readableDirectories", "protectedFiles"];

/** A shell that can do whatever the host's user can. */
export function unconfinedShell(cwd: string, options: CommandOptions = {}): Shell {
  checkOptions("An unconfined shell", options, COMMAND_OPTIONS);
  const limits = limitsOf(options);
  return async (command, { signal } = {}) => {
    await prepare(command, [cwd]);
    const env = { ...harmlessVariables(), HOME: homedir(), TMPDIR: tmpdir(), ...options.env };
    return runCommand(command, { ...limits, wrapper: [], cwd, env, signal });
  };
}

/** A shell whose commands write only in `folders`, and read only those, the system and the installed tools. */
export function sandboxedShell(cwd: string, folders: readonly string[], options: SandboxOptions = {}): Shell {
  checkOptions("A sandboxed shell", options, SANDBOX_OPTIONS);
  const { network = false, readableDirectories = [], protectedFiles, ...common } = options;
  if (typeof network !== "boolean") throw new InvalidOptionError("network must be true or false.");
  const readable = resolveFolders("readableDirectories", readableDirectories);
  const kept = resolveProtected(protectedFiles);
  const limits = limitsOf(common);

  return async (command, { signal, approved } = {}) => {
    if (approved) return unconfinedShell(cwd, common)(command, { signal });
    await prepare(command, [...folders, cwd]);
    const writable = outermost(folders).flatMap(realPaths);
    const path = trustedPath([...folders, ...writable]);
    const sandbox = await requireSandbox(path);
    return withScratch(async (scratch) => {
      const [home = homedir()] = realPaths(homedir());
      const [rustup] = realPaths(process.env.RUSTUP_HOME ?? join(home, ".rustup"));
      const wrapper = sandbox({
        cwd: await fs.realpath(cwd),
        writable: [...writable, scratch],
        readable: [...installedTools(path, home), ...readable.flatMap(realPaths), ...(rustup ? [rustup] : [])],
        protectedFiles: kept.flatMap(realPaths).filter((file) => writable.some((folder) => isWithin(file, folder))),
        aliases: [...folders, ...readable],
        home,
        network,
      });
      const own = { PATH: path.join(delimiter), HOME: scratch, TMPDIR: scratch, RUSTUP_HOME: rustup };
      const env = { ...harmlessVariables(), ...own, ...options.env };
      return runCommand(command, { ...limits, wrapper, cwd, env, signal });
    });
  };
}

/** The finding is recorded, so that a command which waits for approval still hears its answer on another machine. */
async function requireSandbox(path: readonly string[]): Promise<Sandbox> {
  const found = await findSandbox(path);
  const problem = await effect({ kind: "shell", name: "sandbox" }, () => (typeof found === "string" ? found : null));
  if (problem === null && typeof found !== "string") return found;
  throw new NoSandboxError(`There is no sandbox here, so a command can do whatever you can. ${problem ?? found}`);
}

/** Gives one command a home and a place for temporary files. Git commits only if it finds a name there. */
async function withScratch<T>(use: (scratch: string) => Promise<T>): Promise<T> {
  const scratch = await fs.realpath(await fs.mkdtemp(join(tmpdir(), "glassgraph-shell-")));
  try {
    await fs.writeFile(join(scratch, ".gitconfig"), "[user]\nname = agent\nemail = agent@localhost\n");
    return await use(scratch);
  } finally {
    // What the command made read-only may stay behind, which must not cost it its result.
    await fs.rm(scratch, { recursive: true, force: true }).catch(() => {});
  }
}

async function prepare(command: string, folders: readonly string[]): Promise<void> {
  if (typeof command !== "string" || command.includes("\0")) {
    throw new InvalidOptionError("A command must be text without NUL.");
  }
  if (process.platform === "win32")
    throw new InvalidOptionError("The shell needs Linux or macOS. On Windows, use WSL 2.");
  for (const folder of folders) await fs.mkdir(folder, { recursive: true });
}

function harmlessVariables(): Record<string, string | undefined> {
  const kept = Object.entries(process.env).filter(([name]) => /^(PATH|LANG|LC_[A-Z]+|TZ|USER|LOGNAME)$/.test(name));
  return { TERM: "dumb", ...Object.fromEntries(kept) };
}

function limitsOf({ timeout = 120, maxOutputBytes = 200_000, env = {} }: CommandOptions) {
  if (typeof timeout !== "number" || !(timeout > 0)) {
    throw new InvalidOptionError(`timeout must be a number of seconds above 0, not ${timeout}.`);
  }
  checkCount("maxOutputBytes", maxOutputBytes);
  if (!isRecord(env) && env !== process.env) throw new InvalidOptionError("env must be an object of strings.");
  return { timeout, maxOutputBytes };
}
