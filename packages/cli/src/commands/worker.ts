import { once } from "node:events";
import type { Command } from "commander";
import { InvalidOptionError, messageOf } from "glassgraph/graph";
import { command, wholeNumber } from "../command.js";
import { isPostgresUrl, shownLocation } from "../database.js";
import { jsonOption } from "../json-input.js";
import { GRAPH_HELP, loadGraph } from "../load-graph.js";
import { stopSignal } from "../signals.js";
import { print, printJson, warn } from "../terminal.js";

interface WorkerOptions {
  db: string;
  graph: string;
  concurrency?: number;
  leaseMs?: number;
  context?: string;
  json?: boolean;
}

export function workerCommand(program: Command): void {
  command(program, "worker", {
    summary: "Do the background runs that are queued in Postgres.",
    details: "SIGTERM or Ctrl-C hands its runs to other workers at their next step. A second signal ends it at once.",
    examples: [
      'worker --db "$DATABASE_URL" --graph agent.ts',
      'worker --db "$DATABASE_URL" --graph agent.ts --concurrency 100',
    ],
  })
    .requiredOption("--db <url>", "a postgres:// URL")
    .requiredOption("--graph <module[:export]>", GRAPH_HELP)
    .option("--concurrency <count>", "the most threads to work on at a time (default: 32)", wholeNumber)
    .option("--lease-ms <ms>", "how long its runs wait for it if it dies or freezes (default: 15000)", wholeNumber)
    .option("--context <json|@file>", "the context of every run")
    .action(work);
}

async function work({ db, graph: module, concurrency, leaseMs, json, ...options }: WorkerOptions): Promise<void> {
  if (!isPostgresUrl(db))
    throw new InvalidOptionError(
      "A worker needs a postgres:// URL. With a SQLite file, BackgroundRuns does the runs in your own process.",
    );
  const { BackgroundRuns, PostgresSaver } = await import("glassgraph/backends");
  const context = jsonOption(options.context, "--context");
  const report = (event: string, line: string) => (json ? printJson({ event, pid: process.pid }, 0) : print(line));
  const saver = PostgresSaver.fromConnString(db, { leaseMs });
  try {
    const runs = new BackgroundRuns(await loadGraph(module, saver), {
      home: "workers",
      concurrency,
      context: context === undefined ? undefined : () => context,
      onError: (error) => warn(messageOf(error)),
    });
    const stop = once(stopSignal(), "abort");
    await runs.work();
    report("ready", `Taking runs from ${shownLocation(db)}.`);
    await stop;
    report("stopping", "Handing runs over at their next step.");
    await runs.close();
  } finally {
    await saver.close();
  }
}
