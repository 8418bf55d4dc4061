import type { Fragment } from "glassgraph/agent";
import { type BackendSource, FileError, type Files, normalizePath } from "glassgraph/backends";
import { checkOptions, InvalidOptionError } from "glassgraph/graph";
import { type PermissionLists, permissionListsOf } from "../files/policy.js";
import { optionsOf } from "../fragments.js";
import { INSTEAD } from "../instead.js";
import { backendAmong } from "./reader.js";

/** Where a feature reads its part of the prompt from. */
export interface PromptSources {
  sources: readonly string[];
  /** Default: that of the agent's file tools, or else the state. */
  backend?: BackendSource;
}

/** The same for a node, with the permissions of the agent's file tools. */
export interface GuardedSources extends PromptSources {
  inheritedPermissions?: PermissionLists;
}

/** A feature's options as its node takes them, in an agent made of `fragments`. */
export function sourcesAmong(fragments: readonly Fragment[], options: PromptSources): GuardedSources {
  const lists = permissionListsOf(optionsOf(fragments, "files"));
  const backend = options.backend ?? backendAmong(fragments);
  return { ...options, backend, inheritedPermissions: lists.length > 0 ? lists : undefined };
}

const LARGEST_FILE = 2 * 2 ** 20;

export function checkSources(owner: string, options: PromptSources, example: string): void {
  checkOptions(owner, options, ["sources", "backend"], INSTEAD.sources);
  const { sources } = options;
  if (!Array.isArray(sources) || !sources.every((path) => typeof path === "string" && path.trim())) {
    throw new InvalidOptionError(`${owner} needs sources, a list of paths such as ["${example}"].`);
  }
  for (const path of sources) normalizePath(path);
}

/** A file's text, or nothing if there is no such file. */
export async function readSourceText(files: Files, path: string): Promise<string | undefined> {
  const stat = await files.stat(path);
  if (!stat) return undefined;
  if (stat.kind === "folder") throw new FileError("FILE_INVALID", `${path} is a folder. Name a file in it.`);
  if (stat.size > LARGEST_FILE) {
    throw new FileError("FILE_INVALID", `${path} has ${stat.size} bytes. The limit is ${LARGEST_FILE}.`);
  }
  const notText = () => new FileError("FILE_ENCODING", `${path} is not UTF-8 text. Save it as UTF-8.`);
  const text = await files.readText(path).catch((error) => {
    throw Object(error).code === "FILE_ENCODING" ? notText() : error;
  });
  if (text?.includes("\0")) throw notText();
  return text;
}

/** A text's lines as they are asked for, the same however an editor ended them. */
export function* linesOf(text: string): Generator<string> {
  for (const [, line = ""] of text.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) yield line.trimEnd();
}
