import { type BackendSource, FileError, type Files, normalizePath } from "glassgraph/backends";
import { checkOptions, InvalidOptionError } from "glassgraph/graph";

/** Where a feature reads its part of the prompt from. */
export interface PromptSources {
  sources: readonly string[];
  /** Default: that of the agent's file tools, or else the state. */
  backend?: BackendSource;
}

const LARGEST_FILE = 2 * 2 ** 20;

export function checkSources(owner: string, options: PromptSources, example: string): void {
  checkOptions(owner, options, ["sources", "backend"]);
  const { sources } = options;
  if (!Array.isArray(sources) || !sources.every((path) => typeof path === "string" && path.trim())) {
    throw new InvalidOptionError(`${owner} needs sources, a list of paths such as ["${example}"].`);
  }
  for (const path of sources) normalizePath(path);
}

/** A file's lines, the same however an editor ended them, or nothing if there is no such file. */
export async function readLines(files: Files, path: string): Promise<string[] | undefined> {
  const stat = await files.stat(path);
  if (!stat) return undefined;
  if (stat.kind === "folder") throw new FileError("FILE_INVALID", `${path} is a folder. Name a file in it.`);
  if (stat.size > LARGEST_FILE) {
    throw new FileError("FILE_INVALID", `${path} has ${stat.size} bytes. The limit is ${LARGEST_FILE}.`);
  }
  const text = await files.readText(path).catch((error) => {
    if (Object(error).code === "FILE_ENCODING") return "\0";
    throw error;
  });
  if (text?.includes("\0")) throw new FileError("FILE_ENCODING", `${path} is not UTF-8 text. Save it as UTF-8.`);
  return text?.split(/\r\n?|\n/).map((line) => line.trimEnd());
}
