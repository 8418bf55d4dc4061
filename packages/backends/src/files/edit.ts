import { FileError } from "./backend.js";

export interface Edit {
  oldText: string;
  newText: string;
  replaceAll?: boolean;
}

/**
 * Makes one edit in the text of the file at `path`. LF and CRLF match each other, new lines end as those
 * around them do, and every character that the edit does not change stays as it is.
 */
export function applyEdit(path: string, text: string, edit: Edit): { text: string; count: number } {
  const [flat, from, to] = [toLf(text), toLf(edit.oldText), toLf(edit.newText)];
  if (from === to) throw new FileError("FILE_INVALID", "old_string and new_string are the same.");
  const places = findPlaces(path, flat, from, edit.replaceAll);
  const head = commonLength(from, to, (index) => index, Infinity);
  const tail = commonLength(from, to, (index) => -1 - index, Math.min(from.length, to.length) - head);
  const inserted = to.slice(head, to.length - tail);

  const original = placeFinder(text);
  const breakAt = breakFinder(text, edit.newText.includes("\r\n") ? "\r\n" : "\n");
  let result = "";
  let done = 0;
  for (const place of places) {
    const start = original(place + head);
    result += text.slice(done, start) + inserted.replaceAll("\n", breakAt(start));
    done = original(place + from.length - tail);
  }
  return { text: result + text.slice(done), count: places.length };
}

const toLf = (text: string) => text.replaceAll("\r\n", "\n");

function findPlaces(path: string, text: string, sought: string, all = false): number[] {
  if (sought === "") {
    if (text === "") return [0];
    throw new FileError("FILE_INVALID", "old_string is empty. Give the text to replace, or text next to the place.");
  }
  const places: number[] = [];
  // Matches that overlap leave a single edit just as ambiguous.
  const step = all ? sought.length : 1;
  for (let at = text.indexOf(sought); at >= 0; at = text.indexOf(sought, at + step)) places.push(at);
  if (places.length === 1 || (all && places.length > 0)) return places;
  if (places.length === 0) throw new FileError("FILE_NO_MATCH", `old_string is not in ${path}. ${hint(text, sought)}`);
  const lines = places.slice(0, 5).map((at) => text.slice(0, at).split("\n").length);
  throw new FileError(
    "FILE_NO_MATCH",
    `old_string occurs ${places.length} times in ${path} (lines ${lines.join(", ")}${places.length > 5 ? ", …" : ""}). ` +
      "Add text around it to single one out, or pass replace_all: true.",
  );
}

function hint(text: string, sought: string): string {
  const squeezed = (some: string) => some.replace(/\s+/g, "").normalize();
  return squeezed(sought) !== "" && squeezed(text).includes(squeezed(sought))
    ? "The file has it with other spaces, tabs, line breaks or accents. Read it and copy those exactly."
    : "Read the file and copy the text exactly, without line numbers.";
}

/** How many characters, up to `most`, two texts share at the places that `pick` counts out. */
function commonLength(a: string, b: string, pick: (index: number) => number, most: number): number {
  let count = 0;
  while (count < most && a.at(pick(count)) === b.at(pick(count))) count++;
  return count;
}

/** Turns places in `toLf(text)` into places in `text`. They must be asked for in order. */
function placeFinder(text: string): (place: number) => number {
  let dropped = 0;
  let next = text.indexOf("\r\n");
  return (place) => {
    while (next >= 0 && next < place + dropped) {
      dropped++;
      next = text.indexOf("\r\n", next + 2);
    }
    return place + dropped;
  };
}

/** Gives the line break that ends the line at a place, or else the last one. Places must be asked for in order. */
function breakFinder(text: string, ifNone: string): (place: number) => string {
  const last = text.lastIndexOf("\n");
  if (last < 0) return () => ifNone;
  let feed = -1;
  return (place) => {
    if (feed < place) feed = place > last ? last : text.indexOf("\n", place);
    return text[feed - 1] === "\r" ? "\r\n" : "\n";
  };
}
