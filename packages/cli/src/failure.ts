import { CommanderError } from "commander";
import { messageOf } from "glassgraph/graph";
import { withoutPasswords } from "./database.js";
import { printJson, warn } from "./terminal.js";

/** What the exit code says. */
export const EXIT = { diverged: 1, failed: 2, paused: 3, stopped: 130 } as const;

/** Ends a command that threw: one line for a fault with a code, and the stack for any other. */
export function reportFailure(error: unknown, json: boolean): void {
  const usage = error instanceof CommanderError;
  if (usage && error.exitCode === 0) return;
  const { code, name, stack } = Object(error);
  process.exitCode = name === "AbortError" ? EXIT.stopped : EXIT.failed;
  if (json) printJson({ error: { code: usage ? "USAGE" : code, message: withoutPasswords(messageOf(error)) } });
  if (!usage) warn(`glassgraph: ${withoutPasswords(code || !stack ? messageOf(error) : stack)}`);
}
