import { checkOptions } from "glassgraph/graph";
import { FILESYSTEM_OPTIONS, FilesystemBackend, type FilesystemBackendOptions } from "../files/disk.js";
import {
  COMMAND_OPTIONS,
  type CommandOptions,
  SANDBOX_OPTIONS,
  type SandboxOptions,
  type Shell,
  sandboxedShell,
  unconfinedShell,
} from "./shell.js";

/** A folder on disk, and a shell that starts there and can do whatever the host's user can. */
export class LocalShellBackend extends FilesystemBackend {
  readonly execute: Shell;

  constructor(options: FilesystemBackendOptions & CommandOptions = {}) {
    const { rootDir, virtualMode, protectedFiles, ...shell } = ownOptions(
      "LocalShellBackend",
      options,
      COMMAND_OPTIONS,
    );
    super({ rootDir, virtualMode, protectedFiles });
    this.execute = unconfinedShell(this.rootDir, shell);
  }
}

/** A folder on disk, and a shell that the operating system confines to it. */
export class SandboxBackend extends FilesystemBackend {
  readonly execute: Shell;

  constructor(options: FilesystemBackendOptions & SandboxOptions = {}) {
    const { rootDir, virtualMode, ...shell } = ownOptions("SandboxBackend", options, SANDBOX_OPTIONS);
    super({ rootDir, virtualMode, protectedFiles: shell.protectedFiles });
    this.execute = sandboxedShell(this.rootDir, [this.rootDir], shell);
  }
}

/** What to write in place of the options of deepagents. */
const INSTEAD = {
  inheritEnv: "For all of the host's variables, write env: process.env. For none, leave it out.",
  initialFiles: "Write them into rootDir first.",
};

/** A constructor may also be given the argument of a backend's factory, alone or spread into its options. */
function ownOptions<Options extends object>(owner: string, options: Options, more: readonly string[]): Options {
  const known = [...FILESYSTEM_OPTIONS, ...more];
  if (!("state" in Object(options))) checkOptions(owner, options, known, INSTEAD);
  return Object.fromEntries(Object.entries(options).filter(([key]) => known.includes(key))) as Options;
}
