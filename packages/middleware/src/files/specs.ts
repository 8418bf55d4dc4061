import type { Content } from "glassgraph/agent";
import type { Files } from "glassgraph/backends";
import { MOST, showFile, showFolder, showMatches, showPaths } from "./show.js";

/** A file tool, before it is given a backend. */
export interface FileToolSpec<Args = never> {
  description: string;
  properties: Record<string, object>;
  required: string[];
  writes?: true;
  run(files: Files, args: Args): Promise<Content>;
}

const text = (description: string) => ({ type: "string", description });
const count = (minimum: number, description: string) => ({ type: "integer", minimum, description });
const flag = (description: string) => ({ type: "boolean", description });

const named = (files: Files, given: string) => files.spell(files.resolve(given));

const file_path = text("The file's path");
const encoding = text("Only for a file that is not UTF-8, such as gbk, latin1 or utf-16le");

const ls: FileToolSpec<{ path?: string }> = {
  description: "List the files and folders directly in a folder.",
  properties: { path: text("The folder. Default: the working folder") },
  required: [],
  run: (files, { path }) => showFolder(files, path ?? "."),
};

const read_file: FileToolSpec<{ file_path: string; offset?: number; limit?: number; column?: number }> = {
  description:
    "Read a text file as numbered lines, a page at a time, or look at an image or PDF. The result says how to get the next page.",
  properties: {
    file_path,
    offset: count(0, "Lines to skip. Default 0"),
    limit: count(1, "The most lines to show. Default 500"),
    column: count(0, "Characters to skip in the first line, to go on within a very long one"),
    encoding,
  },
  required: ["file_path"],
  run: (files, { file_path, ...request }) => showFile(files, file_path, request),
};

const write_file: FileToolSpec<{ file_path: string; content: string; overwrite?: boolean }> = {
  description: "Create a file, and any folders it needs. To change part of an existing file, use edit_file.",
  properties: { file_path, content: text("The whole text"), overwrite: flag("Replace the file if it exists") },
  required: ["file_path", "content"],
  writes: true,
  async run(files, { file_path, content, overwrite }) {
    await files.write(file_path, content, { overwrite });
    return `Wrote ${named(files, file_path)}.`;
  },
};

interface EditArgs {
  file_path: string;
  old_string: string;
  new_string: string;
  replace_all?: boolean;
  encoding?: string;
}

const edit_file: FileToolSpec<EditArgs> = {
  description:
    "Replace exact text in a file. Read the file first, and copy old_string with its indentation and without line numbers. It must occur once, unless replace_all is set.",
  properties: {
    file_path,
    old_string: text("The text to replace"),
    new_string: text("What to put in its place"),
    replace_all: flag("Replace every occurrence"),
    encoding,
  },
  required: ["file_path", "old_string", "new_string"],
  writes: true,
  async run(files, { file_path, old_string: oldText, new_string: newText, replace_all: replaceAll, encoding }) {
    const made = await files.edit(file_path, { oldText, newText, replaceAll, encoding });
    return `Edited ${named(files, file_path)}: ${made} ${made === 1 ? "replacement" : "replacements"}.`;
  },
};

const remove: FileToolSpec<{ file_path: string }> = {
  description: "Delete a file, or a folder with everything in it.",
  properties: { file_path: text("The path of the file or folder") },
  required: ["file_path"],
  writes: true,
  async run(files, { file_path }) {
    await files.delete(file_path);
    return `Deleted ${named(files, file_path)}.`;
  },
};

const glob: FileToolSpec<{ pattern: string; path?: string }> = {
  description: "Find files by name. * stays within one folder and ** crosses folders. Skips what .gitignore lists.",
  properties: {
    pattern: text("Such as **/*.ts or docs/*.{md,txt}"),
    path: text("The folder that the pattern starts from. Default: the working folder"),
  },
  required: ["pattern"],
  run: async (files, { pattern, path }) => showPaths(files, await files.glob(pattern, path), pattern),
};

interface GrepArgs {
  pattern: string;
  path?: string;
  glob?: string;
  max_count?: number;
  output_mode?: "content" | "files_with_matches" | "count";
}

const grep: FileToolSpec<GrepArgs> = {
  description:
    "Find lines that contain a literal, case-sensitive text (not a regular expression). Skips binary files and what .gitignore lists.",
  properties: {
    pattern: text("The exact text to find"),
    path: text("A file or folder. Default: the working folder"),
    glob: text("Search only the files that match this, such as *.py"),
    max_count: count(1, "The most results. Default 100"),
    output_mode: {
      type: "string",
      enum: ["content", "files_with_matches", "count"],
      description: "Matching lines (the default), only the paths, or the number of matching lines in each file",
    },
  },
  required: ["pattern"],
  async run(files, { pattern, path, glob, max_count = 100, output_mode: mode = "content" }) {
    const result = await files.grep(pattern, { path, glob, mode, limit: Math.min(max_count, MOST.entries) });
    return showMatches(files, result, { pattern, mode });
  },
};

export const FILE_TOOLS = { ls, read_file, write_file, edit_file, delete: remove, glob, grep };
