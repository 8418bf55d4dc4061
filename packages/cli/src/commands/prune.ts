import { type Command, InvalidArgumentError } from "commander";
import { InvalidOptionError, type PruneOptions, type Saver } from "glassgraph/graph";
import { command, DB_HELP, wholeNumber } from "../command.js";
import { readThread, withSaver } from "../database.js";
import { count } from "../inspect/text.js";
import { print, printJson } from "../terminal.js";

export function pruneCommand(program: Command): void {
  command(program, "prune", {
    summary: "Drop a thread's older steps, or whole threads.",
    details: "A thread keeps its latest state, and can still be resumed.",
    examples: ["prune runs.db fix-login --keep-last 20", "prune runs.db --threads --before 30d"],
  })
    .argument("<db>", DB_HELP)
    .argument("[thread]", "the thread whose steps to drop")
    .option("--threads", "delete whole threads, by when they were last used")
    .option("--keep-last <count>", "keep only so many of the newest", wholeNumber)
    .option("--before <time>", "drop what is older than a date (2027-01-31) or an age (12h, 30d)", pastTime)
    .action(async (db: string, threadId: string | undefined, { threads, json, ...keep }: Options) => {
      if (Boolean(threads) === (threadId !== undefined)) {
        throw new InvalidOptionError("Name a thread to drop its steps, or give --threads to delete whole threads.");
      }
      if (!keep.keepLast && !keep.before)
        throw new InvalidOptionError("Say what to keep, with --keep-last or --before.");
      const { text, ...result } = await withSaver(db, {}, (saver) => prune(saver, threadId, keep));
      if (json) printJson(result);
      else print(text);
    });
}

interface Options extends PruneOptions {
  threads?: boolean;
  json?: boolean;
}

async function prune(saver: Saver, threadId: string | undefined, keep: PruneOptions) {
  if (threadId === undefined) {
    const deleted = await saver.prune(keep);
    return { deleted, text: `Deleted ${count(deleted.length, "thread")}.` };
  }
  await readThread(saver, threadId);
  const dropped = await saver.pruneThread(threadId, keep);
  return { threadId, dropped, text: `Dropped ${count(dropped, "step")} of the thread "${threadId}".` };
}

const HOUR = 3_600_000;

/** Only forms that have one meaning, since `new Date` takes "1" or "2/3/27" for a date too. */
function pastTime(text: string): Date {
  const [, amount, unit] = /^(\d{1,5})([hd])$/.exec(text.trim()) ?? [];
  if (amount) return new Date(Date.now() - Number(amount) * (unit === "d" ? 24 * HOUR : HOUR));
  const [, day, time = "T00:00"] = /^(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d.*)?$/.exec(text.trim()) ?? [];
  const date = new Date(`${day}${time}`);
  if (day && !Number.isNaN(+date) && new Date(day).toJSON()?.startsWith(day)) return date;
  throw new InvalidArgumentError("Give a date such as 2027-01-31 or 2027-01-31T14:00Z, or an age such as 12h or 30d.");
}
