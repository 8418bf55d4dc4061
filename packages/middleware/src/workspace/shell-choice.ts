import {
  type Backend,
  hostFolders,
  type SandboxOptions,
  type Shell,
  sandboxedShell,
  unconfinedShell,
} from "glassgraph/backends";
import { InvalidOptionError, isRecord, suggest } from "glassgraph/graph";

const MODES = ["sandbox", "unconfined"] as const;
type Mode = (typeof MODES)[number];

/** The shell by name, with its options, or `false` for none. Default `"sandbox"`. */
export type ShellChoice = Mode | false | (SandboxOptions & { mode?: Mode });

/** Files and shell over the same folders. A path means the same to both: the host's own, or relative to `cwd`. */
export function backendOver(cwd: string, folders: readonly string[], choice: ShellChoice = "sandbox"): Backend {
  const files = hostFolders(folders, cwd);
  return choice === false ? files : Object.assign(files, { execute: shellOf(cwd, folders, choice) });
}

function shellOf(cwd: string, folders: readonly string[], choice: Exclude<ShellChoice, false>): Shell {
  const { mode, ...options } = settingsOf(choice);
  if (mode === "sandbox") return sandboxedShell(cwd, folders, options);
  if (mode === "unconfined") return unconfinedShell(cwd, options);
  throw new InvalidOptionError(`There is no shell "${mode}". ${suggest(String(mode), MODES)}`);
}

/** What a model needs to know of the shell's limits. */
export function describeShell(choice: ShellChoice = "sandbox"): string {
  if (choice === false) return "";
  const { mode, network } = settingsOf(choice);
  const lifetime = "Whatever a command starts ends with it.";
  if (mode !== "sandbox") return lifetime;
  const reach = network ? "" : ", and have no network";
  return `Commands can write only there and in $TMPDIR, which is new for each command${reach}. ${lifetime}`;
}

function settingsOf(choice: Exclude<ShellChoice, false>): SandboxOptions & { mode: unknown } {
  return isRecord(choice) ? { ...choice, mode: choice.mode ?? "sandbox" } : { mode: choice };
}
