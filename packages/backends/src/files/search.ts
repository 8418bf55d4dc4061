import type { Access } from "./access.js";
import { type Backend, type BackendScope, expectKind, FileError, ifFileError, streamFrom, walkIn } from "./backend.js";
import { globBase, globMatcher } from "./glob.js";
import { checkPattern, findLines, type LineMatch } from "./lines.js";
import { isWithin, nameOf, normalizePath, parentOf, prefixOf } from "./paths.js";
import { decodeStream, LENIENT } from "./text.js";

export interface Searchable {
  backend: Backend;
  scope: BackendScope;
  access: Access;
  resolve(path: string): string;
}

export interface GrepOptions {
  /** A file or a folder. */
  path?: string;
  /** Picks files by name, or by their path from the folder if it has a slash. */
  glob?: string;
  /** `"content"` gives lines, `"count"` their number in each file, and `"files_with_matches"` stops at a file's first. */
  mode?: "content" | "files_with_matches" | "count";
  /** The most lines, or in the other modes files. Default 100. */
  limit?: number;
}

export interface GrepResult {
  found: { path: string; count: number; lines: LineMatch[] }[];
  /** There are matches past the limit. */
  more: boolean;
  /** The rules have files that need approval, and this search left any such out. */
  withheld: boolean;
}

export async function globIn(place: Searchable, pattern: string, given: string): Promise<string[]> {
  const { backend, scope, access } = place;
  const named = place.resolve(given);
  const { start, matches } = selection(place, pattern, named);
  const modeOf = await access.enter(start);
  expectKind("folder", named, await backend.stat(named, scope));
  return (await walkIn(backend, start, scope)).filter((path) => matches(path) && modeOf(path) !== "deny").sort();
}

export async function grepIn(place: Searchable, pattern: string, options: GrepOptions): Promise<GrepResult> {
  const { mode = "content", limit = 100 } = options;
  checkPattern(pattern);
  const { paths, withheld } = await candidates(place, pattern, options);
  const result: GrepResult = { found: [], more: false, withheld };
  let room = limit;
  for (const path of paths) {
    place.scope.signal?.throwIfAborted();
    const file = { path, count: 0, lines: [] as LineMatch[] };
    const text = decodeStream(path, streamFrom(place.backend, path, place.scope), LENIENT);
    await findLines(text, pattern, (match) => {
      if (mode === "content" || file.count === 0) result.more = room-- <= 0;
      if (result.more) return "stop";
      file.count++;
      if (mode === "content") file.lines.push(match);
      return mode === "files_with_matches" ? "stop" : undefined;
    }).catch((error) => {
      // A file that cannot be read is passed over, unless it is the one that was asked for.
      if (path === place.resolve(options.path ?? ".")) throw error;
      ifFileError(error);
    });
    if (file.count > 0) result.found.push(file);
    if (result.more) break;
  }
  return result;
}

/** The files that may hold the pattern and may be read, sorted. */
async function candidates(place: Searchable, pattern: string, { path = ".", glob }: GrepOptions) {
  const { backend, scope, access } = place;
  const named = place.resolve(path);
  // A file's own rule may let it through where its folder's would not, so a refusal waits for its kind.
  if (!(await access.shows(named))) await access.require("read", named);
  const stat = await backend.stat(named, scope);
  if (stat?.kind !== "folder") {
    await access.require("read", named);
    expectKind("file", named, stat);
    return { paths: [named], withheld: false };
  }
  const { start, matches } = selection(place, glob?.includes("/") ? glob : `**/${glob || "*"}`, named);
  const modeOf = await access.enter(start);
  const chosen = async (containing?: string) => (await walkIn(backend, start, scope, containing)).filter(matches);
  const needsApproval = (file: string) => modeOf(file) === "ask" && !access.passes("ask");
  return {
    paths: (await chosen(pattern)).filter((file) => access.passes(modeOf(file))).sort(),
    // This looks at all files, or it would tell whether a withheld one holds the pattern.
    withheld: access.asks && (await chosen()).some(needsApproval),
  };
}

/** Which folder to walk for a glob, and which of its files match. */
function selection(place: Searchable, pattern: string, folder: string) {
  if (pattern === "" || /(^|[/{,])\.\.($|[/},])/.test(pattern) || pattern.length > 1024) {
    throw new FileError("FILE_INVALID", 'A glob has 1 to 1024 characters and no "..". Give the folder as path.');
  }
  if (!pattern.startsWith("/")) {
    const test = globMatcher(normalizePath(`./${pattern}`).slice(1) + (pattern.endsWith("/") ? "/**" : "") || "*");
    const skip = prefixOf(folder).length;
    return { start: folder, matches: (path: string) => test(path.slice(skip)) };
  }
  const absolute = place.resolve(pattern);
  const base = globBase(absolute);
  const start = base === absolute && nameOf(base) ? parentOf(base) : base;
  return { start: isWithin(folder, start) ? folder : start, matches: globMatcher(absolute) };
}
