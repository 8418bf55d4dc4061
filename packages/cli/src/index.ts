#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { blameCommand } from "./commands/blame.js";
import { diffCommand } from "./commands/diff.js";
import { drawCommand } from "./commands/draw.js";
import { ejectCommand } from "./commands/eject.js";
import { forkCommand } from "./commands/fork.js";
import { historyCommand } from "./commands/history.js";
import { pruneCommand } from "./commands/prune.js";
import { replayCommand } from "./commands/replay.js";
import { resumeCommand } from "./commands/resume.js";
import { runCommand } from "./commands/run.js";
import { showCommand } from "./commands/show.js";
import { threadsCommand } from "./commands/threads.js";
import { exportCommand, importCommand } from "./commands/transfer.js";
import { viewCommand } from "./commands/view.js";
import { workerCommand } from "./commands/worker.js";
import { withoutPasswords } from "./database.js";
import { reportFailure } from "./failure.js";

// A command's file only describes it. What is slow to load, it imports when it runs.
const COMMANDS = [
  // In the order that --help lists them.
  runCommand,
  resumeCommand,
  viewCommand,
  threadsCommand,
  historyCommand,
  showCommand,
  diffCommand,
  blameCommand,
  replayCommand,
  forkCommand,
  exportCommand,
  importCommand,
  pruneCommand,
  drawCommand,
  ejectCommand,
  workerCommand,
];

const program = new Command("glassgraph")
  .description("Run an agent, see exactly what it did, and run it again for free.")
  .version(createRequire(import.meta.url)("glassgraph/package.json").version)
  .configureOutput({ outputError: (text, write) => write(withoutPasswords(text)) })
  .exitOverride();
for (const register of COMMANDS) register(program);

// A reader such as `head` may leave before the output ends. That must not cut a run short.
process.stdout.on("error", (error: NodeJS.ErrnoException) => error.code === "EPIPE" || reportFailure(error, false));
await program.parseAsync().catch((error) => reportFailure(error, process.argv.includes("--json")));
// A module given as --graph may have left a timer or a connection open.
process.stdout.write("", () => process.stderr.write("", () => process.exit()));
