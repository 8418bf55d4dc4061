import { FileError } from "./backend.js";

/** A line, or a stretch of a long one, without its line break. `line` counts from 1 and `column` from 0. */
type Visit = (piece: string, line: number, column: number) => "stop" | undefined;

/** Goes through a text's lines in constant memory. Gives their number, or nothing if `visit` stopped it. */
async function scanLines(chunks: AsyncIterable<string>, visit: Visit): Promise<number | undefined> {
  let line = 1;
  let column = 0;
  let held = "";
  for await (const chunk of chunks) {
    const text = held + chunk;
    // A carriage return at the end may be half of a line break.
    held = text.endsWith("\r") ? "\r" : "";
    const end = text.length - held.length;
    for (let start = 0; start < end; ) {
      const feed = text.indexOf("\n", start);
      const piece = text.slice(start, feed < 0 ? end : text[feed - 1] === "\r" ? feed - 1 : feed);
      if (visit(piece, line, column)) return undefined;
      column += piece.length;
      if (feed < 0) break;
      line++;
      column = 0;
      start = feed + 1;
    }
  }
  return column > 0 ? line : line - 1;
}

export interface PageRequest {
  /** How many lines to skip. */
  offset?: number;
  /** The most lines to give. */
  limit?: number;
  /** How many characters of the first line to skip. */
  column?: number;
}

export interface Page {
  lines: string[];
  /** Where the next page starts, unless this one reaches the end. */
  next?: { offset: number; column: number };
  /** The file's number of lines, if this page reaches the end. */
  total?: number;
}

export const PAGE = { lines: 500, bytes: 40_000 } as const;

/** What a line's number takes of a page. */
const LABEL_BYTES = 8;

/** One bounded page of a text. Nothing past it is read. */
export async function readPage(chunks: AsyncIterable<string>, request: PageRequest): Promise<Page> {
  const { offset = 0, limit = PAGE.lines, column: skip = 0 } = request;
  const page: Page = { lines: [] };
  let room: number = PAGE.bytes;
  page.total = await scanLines(chunks, (whole, line, column) => {
    const index = line - offset - 1;
    if (index < 0) return;
    const from = index === 0 ? wholeAt(whole, Math.max(0, skip - column)) : 0;
    const piece = whole.slice(from);
    room -= Buffer.byteLength(piece) + (column === 0 ? LABEL_BYTES : 0);
    if (index < limit && room >= 0) {
      page.lines[index] = (page.lines[index] ?? "") + piece;
      return;
    }
    // Only a page's first line is ever cut. Any other waits for the next page.
    const part = index === 0 ? fitting(piece, room + Buffer.byteLength(piece)) : "";
    page.lines = index === 0 ? [(page.lines[0] ?? "") + part] : page.lines.slice(0, index);
    page.next = { offset: line - 1, column: index === 0 ? column + from + part.length : 0 };
    return "stop";
  });
  return page;
}

/** The longest start of `text` that has at most so many bytes and splits no character. */
function fitting(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}

export interface LineMatch {
  line: number;
  /** The line, or of a long one the stretch around the match, which starts at `column`. */
  text: string;
  column: number;
  cut: boolean;
}

const AROUND = 200;
const LONGEST_PATTERN = 10_000;

export function checkPattern(pattern: string): void {
  if (pattern !== "" && pattern.length <= LONGEST_PATTERN && !/[\0\r\n]/.test(pattern)) return;
  throw new FileError("FILE_INVALID", `The pattern must be one line of 1 to ${LONGEST_PATTERN} characters.`);
}

/** Reports each line that holds `pattern`, until `found` says to stop. */
export async function findLines(
  chunks: AsyncIterable<string>,
  pattern: string,
  found: (match: LineMatch) => "stop" | undefined,
): Promise<void> {
  let before = "";
  let matched = 0;
  await scanLines(chunks, (piece, line, column) => {
    if (line === matched) return;
    const text = column === 0 ? piece : before.slice(-pattern.length - AROUND) + piece;
    before = text;
    const at = text.indexOf(pattern);
    if (at < 0) return;
    matched = line;
    const start = wholeAt(text, Math.max(0, at - AROUND));
    const end = wholeAt(text, at + pattern.length + AROUND);
    const first = column + piece.length - text.length + start;
    return found({ line, text: text.slice(start, end), column: first, cut: first > 0 || end < text.length });
  });
}

/** `index`, or the next one if that would split a surrogate pair. */
const wholeAt = (text: string, index: number) => index + Number(/[\udc00-\udfff]/.test(text.charAt(index)));
