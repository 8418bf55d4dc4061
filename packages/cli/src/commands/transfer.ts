import { readFile, writeFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import { InvalidOptionError, type ThreadExport } from "glassgraph/graph";
import { command, DB_HELP, threadCommand } from "../command.js";
import { readThread, withSaver } from "../database.js";
import { parseJson } from "../json-input.js";
import { print, printJson } from "../terminal.js";

export function exportCommand(program: Command): void {
  threadCommand(program, "export", {
    summary: "Write a whole thread as JSON, or as one self-contained HTML page.",
    details: "It holds all that the model saw, such as the files that it read.",
    examples: ["export runs.db fix-login > run.json", "export runs.db fix-login --output run.html"],
  })
    .option("-o, --output <file>", "write to this file (default: standard output)")
    .option("--html", "write the viewer's page (default for a file that ends in .html)")
    .option("--force", "replace the file if it exists")
    .action(exportThread);
}

interface ExportOptions {
  output?: string;
  html?: boolean;
  force?: boolean;
  json?: boolean;
}

async function exportThread(db: string, threadId: string, { output, force, json, ...options }: ExportOptions) {
  const html = options.html ?? /\.html?$/i.test(output ?? "");
  if (html && !output && (json || process.stdout.isTTY)) {
    throw new InvalidOptionError("Name a file for the page, as in --output run.html.");
  }
  const exported = await withSaver(db, { readOnly: true }, async (saver) => {
    await readThread(saver, threadId);
    return saver.exportThread(threadId);
  });
  if (!output && !html) return printJson(exported, 0);
  const text = html ? await (await import("../viewer/html.js")).exportPage(exported) : `${JSON.stringify(exported)}\n`;
  if (!output) return void process.stdout.write(text);
  await writeFile(output, text, { flag: force ? "w" : "wx" }).catch((error) => {
    throw error.code === "EEXIST" ? new InvalidOptionError(`${output} exists. Add --force to replace it.`) : error;
  });
  if (json) printJson({ threadId, file: output, format: html ? "html" : "json" });
  else print(`Wrote the thread "${threadId}" to ${output}.`);
}

export function importCommand(program: Command): void {
  command(program, "import", {
    summary: "Add an exported thread to a database.",
    examples: ["import runs.db run.json", "import runs.db run.json --thread from-ci"],
  })
    .argument("<db>", `${DB_HELP}; a missing file is made`)
    .argument("<file>", "the JSON that export wrote, or - for standard input")
    .option("-t, --thread <id>", "the id to give it (default: its own)")
    .action(async (db: string, file: string, options: { thread?: string; json?: boolean }) => {
      const exported = parseJson(await (file === "-" ? buffer(process.stdin) : readFile(file)), file) as ThreadExport;
      await withSaver(db, { create: true }, (saver) => saver.importThread(exported, options.thread));
      const threadId = options.thread ?? exported.threadId;
      if (options.json) printJson({ threadId });
      else print(`Imported the thread "${threadId}".`);
    });
}
