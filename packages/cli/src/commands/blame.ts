import { type Command, Option } from "commander";
import { formatPath, isRecord, type Journal, NotFoundError, suggest } from "glassgraph/graph";
import { type StepOptions, stepCommand } from "../command.js";
import { openThread } from "../database.js";
import { blameFiles, blameOfPart, blameState, rootedPath, writersOf } from "../inspect/blame.js";
import { endOfBranch } from "../inspect/branches.js";
import { isMessage, type Path } from "../inspect/changes.js";
import { findStep, type NestedStep, type Step } from "../inspect/steps.js";
import { describeMessage, labelOf } from "../inspect/summary.js";
import { preview } from "../inspect/text.js";
import { settingsAt } from "../run/settings.js";
import { printJson, printTable } from "../terminal.js";
import { stateKey } from "./show.js";

export function blameCommand(program: Command): void {
  stepCommand(program, "blame", {
    summary: "Tell which step and node last changed each key, message or file.",
    examples: [
      "blame runs.db fix-login",
      "blame runs.db fix-login --key todos",
      "blame runs.db fix-login --message 3",
      "blame runs.db fix-login --file src/login.ts",
    ],
  })
    .addOption(new Option("-k, --key <key>", "one key of the state, item by item").conflicts(["message", "file"]))
    .addOption(new Option("-m, --message <id>", "one message, by its id or its index from 0").conflicts("file"))
    .option("-f, --file <path>", "one file, in the state or changed by a file tool")
    .action(async (db: string, threadId: string, options: Options) => {
      const journal = await openThread(db, threadId);
      const step = findStep(journal, options.step, endOfBranch(journal, options.branch));
      printLines(journal, linesFor(journal, step, options), options);
    });
}

interface Options extends StepOptions {
  key?: string;
  message?: string;
  file?: string;
}

interface Line extends NestedStep {
  path: Path;
  value: unknown;
}

function linesFor(journal: Journal, at: Step, { key, message, file }: Options): Line[] {
  if (key !== undefined) return keyLines(journal, at, key);
  if (message !== undefined) return [messageLine(journal, at, message)];
  if (file !== undefined) return [fileLine(journal, at, file)];
  const values = journal.valuesAt(at.after);
  const keys = [...blameState(at)].map(([key, { step }]) => ({ path: [key], value: values[key], step, calls: [] }));
  return [...keys, ...fileLines(journal, at)];
}

/** A line for the key, then one for each item or field in it. */
function keyLines(journal: Journal, at: Step, key: string): Line[] {
  const value = stateKey(journal, at, key);
  const blame = blameState(at).get(key);
  if (!blame) return [];
  const parts = Array.isArray(value) ? [...value.entries()] : Object.entries(isRecord(value) ? value : {});
  return [
    { path: [key], value, step: blame.step, calls: [] },
    ...parts.map(([part, value]) => ({ path: [key, part], value, step: blameOfPart(blame, part), calls: [] })),
  ];
}

function messageLine(journal: Journal, at: Step, name: string): Line {
  const lines = keyLines(journal, at, "messages").slice(1);
  const found = lines.find(({ value }) => Object(value).id === name) ?? lines.find(({ path }) => `${path[1]}` === name);
  if (found) return found;
  throw new NotFoundError(`There is no message "${name}" at step ${at.number}. blame --key messages lists them.`);
}

function fileLine(journal: Journal, at: Step, path: string): Line {
  const lines = fileLines(journal, at);
  const wanted = rootedPath(path, folderOf(journal));
  const found = lines.find((line) => line.path[1] === wanted);
  if (found) return found;
  const known = lines.map((line) => String(line.path[1]));
  throw new NotFoundError(
    `No file tool changed "${path}" up to step ${at.number}. ${suggest(rootedPath(path), known)}`,
  );
}

/** The state tells of the files that it holds, and the file tools' calls of the others. */
function fileLines(journal: Journal, at: Step): Line[] {
  const edits = [...blameFiles(journal, at, folderOf(journal))].map(([path, { call, ...edit }]) => ({
    ...edit,
    path: ["files", path],
    value: call.entry.name,
  }));
  const held = isRecord(journal.valuesAt(at.after).files) ? keyLines(journal, at, "files").slice(1) : [];
  const contents = held.map((line) => ({ ...line, value: Object(line.value).content ?? line.value }));
  return [...new Map<unknown, Line>([...edits, ...contents].map((line) => [line.path[1], line])).values()];
}

const folderOf = ({ head }: Journal) => settingsAt(head)?.dir;

function printLines(journal: Journal, lines: readonly Line[], { json }: Options): void {
  const rows = lines.map(({ path, value, step, calls }) => {
    const writers = calls.length > 0 ? step : writersOf(journal, step, path, value);
    return {
      path,
      step: step.number,
      id: step.id,
      namespace: step.after.ns,
      nodes: writers.tasks.map(({ node }) => node),
      label: [...calls.map(({ entry }) => entry.name), labelOf(writers)].join(" › "),
      text: isMessage(value) ? describeMessage(value) : glance(value),
    };
  });
  if (json) printJson(rows);
  else {
    const cells = rows.map((row) => [formatPath(row.path), `${row.step}`, `@${row.id}`, row.label, row.text]);
    printTable(["WHAT", "STEP", "ID", "NODE", "VALUE"], cells);
  }
}

const glance = (value: unknown) =>
  Array.isArray(value) && value.length > 3 ? `${value.length} items` : preview(value);
