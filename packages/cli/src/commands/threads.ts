import type { Command } from "commander";
import { messageOf, type Saver, type ThreadInfo } from "glassgraph/graph";
import { command, DB_HELP, wholeNumber } from "../command.js";
import { withSaver } from "../database.js";
import { summarizeThread } from "../inspect/summary.js";
import { count } from "../inspect/text.js";
import { localTime, print, printJson, printTable } from "../terminal.js";

export function threadsCommand(program: Command): void {
  command(program, "threads", {
    summary: "List the threads in a database, the most recently used first.",
    examples: ["threads runs.db", "threads postgres://localhost/agents --limit 10 --json"],
  })
    .argument("<db>", DB_HELP)
    .option("-n, --limit <count>", "list only so many (default: 100, or all with --json)", wholeNumber)
    .action((db: string, options: Options) => withSaver(db, { readOnly: true }, (saver) => list(saver, options)));
}

interface Options {
  limit?: number;
  json?: boolean;
}

async function list(saver: Saver, { json, limit = json ? Infinity : 100 }: Options): Promise<void> {
  const all = await saver.listThreads();
  const threads = [];
  for (const info of all.slice(0, limit)) threads.push(await describe(saver, info));
  if (json) return printJson(threads);
  if (all.length === 0) return print("There are no threads.");
  printTable(
    ["THREAD", "STATUS", "STEP", "TOKENS", "UPDATED", "TASK"],
    threads.map((thread) => [
      thread.threadId,
      thread.status,
      ...("step" in thread ? [String(thread.step), String(thread.tokens.input + thread.tokens.output)] : ["", ""]),
      localTime(thread.updatedAt),
      thread.title,
    ]),
  );
  if (all.length > limit)
    print(`${count(all.length - limit, "older thread")} left out. Raise --limit for more.`, "dim");
}

/** One thread that cannot be read must not hide the others. */
function describe(saver: Saver, info: ThreadInfo) {
  return saver
    .read(info.threadId)
    .then((journal) => summarizeThread(journal, info))
    .catch((error) => ({ ...info, status: "unreadable", title: messageOf(error) }));
}
