import { type Command, InvalidArgumentError } from "commander";

interface About {
  /** One sentence for the list of commands. */
  summary: string;
  /** What `--help` adds to it. */
  details?: string;
  /** Command lines, without the leading `glassgraph`. */
  examples: readonly string[];
}

/** Adds a command with what all of them have: `--json`, and examples in `--help`. */
export function command(program: Command, name: string, { summary, details, examples }: About): Command {
  return program
    .command(name)
    .summary(summary)
    .description([summary, details].filter(Boolean).join(" "))
    .option("--json", "print JSON")
    .addHelpText("after", `\nExamples:\n${examples.map((example) => `  glassgraph ${example}`).join("\n")}`);
}

export const DB_HELP = "a SQLite file, or a postgres:// URL";

/** Adds a command whose first arguments are a database and a thread. */
export function threadCommand(program: Command, name: string, about: About): Command {
  return command(program, name, about).argument("<db>", DB_HELP).argument("<thread>", "the thread's id");
}

export interface StepOptions {
  step?: string;
  branch?: string;
  json?: boolean;
}

/** Adds a command that works at one step of a thread. */
export function stepCommand(program: Command, name: string, about: About): Command {
  return threadCommand(program, name, about)
    .option("-s, --step <step>", STEP_HELP)
    .option("-b, --branch <name>", BRANCH_HELP);
}

export const STEP_HELP = "a number such as 12, or an id such as @57 (default: the latest)";
export const BRANCH_HELP = "the branch to read (default: the one that the thread is on)";

/** Reads an option's value as a count. */
export function wholeNumber(text: string): number {
  if (/^\s*[1-9]\d{0,14}\s*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number of at least 1.");
}

/** Gathers the values of an option that may be given several times. */
export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}
