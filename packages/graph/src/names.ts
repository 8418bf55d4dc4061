import { InvalidOptionError } from "./errors.js";

/** The sentence that follows "unknown name": the nearest valid name, or the valid ones. */
export function suggest(name: string, valid: Iterable<string>): string {
  const names = [...valid];
  const typed = plain(name.slice(0, 100));
  const [nearest] = names
    .map((candidate) => ({ candidate, cost: distance(typed, plain(candidate)) }))
    .sort((a, b) => a.cost - b.cost);
  if (!nearest) return "There are none to choose from.";
  if (nearest.cost <= Math.max(2, typed.length / 3)) return `Did you mean "${nearest.candidate}"?`;
  return `Choose from: ${names.slice(0, 40).join(", ")}${names.length > 40 ? ", …" : ""}.`;
}

/** Refuses an options object that has a key outside `known`. `instead` says what to write for options known from elsewhere. */
export function checkOptions(
  owner: string,
  options: object,
  known: readonly string[],
  instead: Readonly<Record<string, string>> = {},
): void {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new InvalidOptionError(`${owner} takes an object of options: { ${known.join(", ")} }.`);
  }
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  const advice = Object.hasOwn(instead, unknown) ? instead[unknown] : suggest(unknown, known);
  throw new InvalidOptionError(`${owner} has no option "${unknown}". ${advice}`);
}

/** Refuses a count that is given but is not a whole number of at least 1. `Infinity` passes. */
export function checkCount(name: string, count: number | undefined): void {
  if (count === undefined || count === Infinity || (Number.isInteger(count) && count > 0)) return;
  throw new InvalidOptionError(`${name} must be a whole number of at least 1, not ${count}.`);
}

/** Whether every database can keep `text` as a name: it is well-formed, has no NUL, and 1 to `longest` characters. */
export function isStorableName(text: unknown, longest: number): boolean {
  if (typeof text !== "string" || text === "" || text.includes("\0") || !text.isWellFormed()) return false;
  // A character is one or two code units.
  return text.length <= longest || (text.length <= 2 * longest && [...text].length <= longest);
}

const plain = (name: string) => name.toLowerCase().replace(/[_-]/g, "");

function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const above = row;
    row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const swap = (above[j] ?? 0) + (a[i] === b[j] ? 0 : 1);
      row.push(Math.min(swap, (above[j + 1] ?? 0) + 1, (row[j] ?? 0) + 1));
    }
  }
  return row[b.length] ?? 0;
}
