import { styleText } from "node:util";
import { toJson } from "./inspect/text.js";

/** All that a terminal would obey, not show: control codes but for tab and newline, and changes of direction. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u2028-\u202e\u2066-\u2069]/gu;

const escaped = (char: string) => (char === "\r" ? "\\r" : `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Text that stays text in a terminal. What it would obey is written out, as `\u001b`. */
export function safe(text: string): string {
  return text.replace(UNSAFE, escaped);
}

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

/** Writes to standard output. The text is made safe first, so a style is the only code that gets through. */
export function write(text: string, style?: Style): void {
  const colours = style && process.stdout.isTTY && process.stdout.hasColors();
  process.stdout.write(colours ? styleText(style, safe(text)) : safe(text));
}

export function print(line = "", style?: Style): void {
  write(`${line}\n`, style);
}

export function warn(line: string): void {
  process.stderr.write(`${safe(line)}\n`);
}

/** One line of JSON, or an indented document at a terminal. Escaping leaves its meaning as it was. */
export function printJson(value: unknown, indent = process.stdout.isTTY ? 2 : 0): void {
  print(toJson(value, indent));
}

/** Rows in columns, a line each. At a terminal the last column is cut to fit. */
export function printTable(header: readonly string[], rows: readonly (readonly string[])[]): void {
  const cells = [header, ...rows].map((row) => row.map((cell) => safe(cell.replace(/\s+/g, " "))));
  const widths = header.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const width = process.stdout.columns || Infinity;
  const [head, ...lines] = cells.map((row) => {
    const lead = row
      .slice(0, -1)
      .map((cell, column) => `${cell.padEnd(widths[column] ?? 0)}  `)
      .join("");
    const room = Math.max(30, width - lead.length);
    const last = row.at(-1) ?? "";
    return (lead + (last.length > room ? `${last.slice(0, room - 1)}…` : last)).trimEnd();
  });
  print(head, "bold");
  if (lines.length > 0) print(lines.join("\n"));
}

/** A unified diff, in colour. */
export function printDiff(diff: string, indent = ""): void {
  const styles: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan" };
  for (const line of diff.replace(/\n$/, "").split("\n")) print(indent + line, styles[line[0] ?? ""]);
}

/** A `glassgraph` command as it can be pasted into a shell. */
export function commandLine(...words: readonly string[]): string {
  const quote = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return ["glassgraph", ...words.map(quote)].join(" ");
}

/** A time in this machine's zone, as `2027-01-31 14:05:09`. */
export function localTime(date: Date): string {
  return new Date(+date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}
