import type { Content } from "glassgraph/agent";
import {
  BinaryFileError,
  bytesOf,
  FileError,
  type FilePage,
  type Files,
  type GrepOptions,
  type GrepResult,
  mimeTypeOf,
} from "glassgraph/backends";

/** No listing or search result is longer than this. */
export const MOST = { entries: 1000, bytes: 40_000 };

/** Providers refuse larger media, and a refused message would stay in the thread. */
const LARGEST = { image: 3.75 * 2 ** 20, file: 20 * 2 ** 20 };

const SIGNATURES = [
  ["image/png", /^\x89PNG\r\n/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8[79]a/],
  ["image/webp", /^RIFF.{4}WEBP/s],
  ["application/pdf", /^%PDF-/],
] as const;

type ReadRequest = NonNullable<Parameters<Files["readPage"]>[1]>;

/** What `read_file` says: a page of text, a picture or PDF, or a notice. */
export async function showFile(files: Files, given: string, request: ReadRequest): Promise<Content> {
  const path = files.resolve(given);
  const media = SIGNATURES.some(([type]) => type === mimeTypeOf(path)) && (await showMedia(files, given));
  if (media) return media;
  try {
    return showPage(path, await files.readPage(given, request), request);
  } catch (error) {
    if (error instanceof BinaryFileError) return error.message;
    throw error;
  }
}

/** Nothing if the file is not what its name says, since a provider would refuse it. */
async function showMedia(files: Files, given: string): Promise<Content | undefined> {
  const path = files.resolve(given);
  const stat = await files.stat(given);
  if (stat?.kind !== "file") return undefined;
  const largest = LARGEST[typeOf(mimeTypeOf(path))];
  if (stat.size > largest) return `${path} has ${stat.size} bytes, too many to show. The limit is ${largest}.`;
  const bytes = bytesOf((await files.read(given)) ?? "");
  const [mimeType] = SIGNATURES.find(([, signature]) => signature.test(bytes.toString("latin1", 0, 12))) ?? [];
  return (
    mimeType && [{ type: typeOf(mimeType), mimeType, data: bytes.toString("base64"), name: path.split("/").pop() }]
  );
}

const typeOf = (mimeType: string) => (mimeType.startsWith("image/") ? "image" : "file");

function showPage(path: string, { lines, next, total }: FilePage, { offset = 0, column = 0 }: ReadRequest): string {
  if (total === 0) return `${path} is empty.`;
  if (lines.length === 0) {
    throw new FileError("FILE_INVALID", `offset ${offset} is past the end of ${path}, whose last line is ${total}.`);
  }
  const numbered = lines.map((line, index) => `${offset + index + 1}\t${line}`).join("\n");
  const range = `Lines ${offset + 1}-${offset + lines.length}${next ? "" : ` of ${total}`}`;
  const start = column > 0 ? `, from column ${column}` : "";
  if (!next) return `${numbered}\n[${range}${start}.]`;
  const onward = next.column
    ? `The line goes on: continue with offset=${next.offset}, column=${next.column}`
    : `Continue with offset=${next.offset}`;
  return `${numbered}\n[${range}${start}. ${onward}.]`;
}

export async function showFolder(files: Files, folder: string): Promise<string> {
  const entries = await files.list(folder, MOST.entries + 1);
  const rows = entries.map((entry) =>
    entry.kind === "folder" ? `${oneLine(files, entry.path)}/` : `${oneLine(files, entry.path)} (${entry.size} bytes)`,
  );
  const shown = bounded(rows.slice(0, MOST.entries));
  if (shown.length < rows.length) shown.push(`[The first ${shown.length} entries. Use glob to find others.]`);
  return shown.join("\n") || `${files.resolve(folder)} is empty.`;
}

export function showPaths(files: Files, paths: readonly string[], pattern: string): string {
  const shown = bounded(paths.slice(0, MOST.entries).map((path) => oneLine(files, path)));
  if (shown.length < paths.length)
    shown.push(`[${shown.length} of ${paths.length} files. Narrow the pattern or path.]`);
  const hint = pattern.includes("/") ? "" : ` To look in subfolders too, use **/${pattern}`;
  return shown.join("\n") || `No files match.${hint}`;
}

export function showMatches(
  files: Files,
  { found, more, withheld }: GrepResult,
  { pattern, mode }: GrepOptions & { pattern: string },
): string {
  const rows = found.flatMap(({ count, lines, ...file }) => {
    const path = oneLine(files, file.path);
    if (mode !== "content") return mode === "count" ? `${path}:${count}` : path;
    return lines.map(
      ({ line, text, column, cut }) => `${path}:${line}:${cut ? `[part, from column ${column}] ` : ""}${text}`,
    );
  });
  const hint = /[|\\^$]|\.[*+]/.test(pattern) ? " The pattern is literal text, not a regular expression." : "";
  const shown = rows.length > 0 ? bounded(rows) : [`No matches.${hint}`];
  if (shown.length < rows.length || (more && rows.length >= MOST.entries))
    shown.push(`[The first ${shown.length} results. Narrow the search for the rest.]`);
  else if (more) shown.push(`[The first ${shown.length} results. Narrow the search, or raise max_count.]`);
  if (withheld) shown.push("[Files that need approval were not searched. Give one as path to ask for it.]");
  return shown.join("\n");
}

/** A path as a row shows it. A name with a line break is quoted, so that it cannot pass for two rows. */
function oneLine(files: Files, path: string): string {
  return /\p{Cc}/u.test(path) ? JSON.stringify(files.spell(path)) : files.spell(path);
}

function bounded(rows: readonly string[]): string[] {
  let room = MOST.bytes;
  const end = rows.findIndex((row) => {
    room -= Buffer.byteLength(row) + 1;
    return room < 0;
  });
  return rows.slice(0, end < 0 ? undefined : Math.max(1, end));
}
