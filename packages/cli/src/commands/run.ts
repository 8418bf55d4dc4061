import { text } from "node:stream/consumers";
import type { Command } from "commander";
import { InvalidOptionError } from "glassgraph/graph";
import { command, DB_HELP } from "../command.js";
import { withSaver } from "../database.js";
import { drive } from "../run/drive.js";
import { type AgentFlags, withAgentFlags } from "../run/flags.js";
import { withLiveGraph } from "../run/live.js";

export function runCommand(program: Command): void {
  const run = command(program, "run", {
    summary: "Run a deep agent on a folder.",
    details:
      "It asks before it changes a file or runs a command. With no terminal it pauses and prints how to resume. " +
      "Ctrl-C leaves a thread that can be resumed.",
    examples: [
      'run "Find why the login test fails, and fix it"',
      'run "Now add a test" --thread fix-login --db runs.db --model openai:gpt-6-luna',
      'run "Sum up the open tickets" --mcp mcp.json --yes',
    ],
  })
    .argument("<task>", "what to do, in quotes, or - to read it from standard input")
    .option("--db <db>", `${DB_HELP} (default: ~/.local/state/glassgraph/runs.db)`)
    .option("-t, --thread <id>", "a new thread's id, or the thread to go on with (default: a new one)");
  withAgentFlags(run).action(async (given: string, flags: AgentFlags & { db?: string; thread?: string }) => {
    const task = given === "-" ? await text(process.stdin) : given;
    if (task.trim() === "") throw new InvalidOptionError("The task is empty. Say what the agent is to do.");
    const db = flags.db ?? (await import("../run/folders.js")).defaultDatabase();
    await withSaver(db, { create: true }, async (saver) => {
      const journal = await saver.read(flags.thread ?? `run-${crypto.randomUUID().slice(0, 8)}`);
      await withLiveGraph({ db, saver, journal }, flags, (live) =>
        drive(live, { messages: [{ role: "user", content: task }] }),
      );
    });
  });
}
