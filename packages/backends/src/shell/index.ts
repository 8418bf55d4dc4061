export { LocalShellBackend, SandboxBackend } from "./backends.js";
export type { CommandResult } from "./command.js";
export {
  type CommandOptions,
  NoSandboxError,
  type SandboxOptions,
  type Shell,
  sandboxedShell,
  unconfinedShell,
} from "./shell.js";
