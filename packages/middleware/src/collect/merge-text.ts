import { equal } from "glassgraph/graph";

/** Lines that take the place of the base's lines from `start` up to `end`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

/** Both sides' edits to `base`, or undefined if they changed the same lines or inserted at the same place. */
export async function mergeText(base: string, ours: string, theirs: string): Promise<string | undefined> {
  const lines = base.split("\n");
  const sides = await Promise.all([ours, theirs].map((text) => hunksOf(lines, text.split("\n"))));
  const pieces: string[][] = [];
  let last: Hunk | undefined;
  for (const hunk of sides.flat().sort((a, b) => a.start - b.start || a.end - b.end)) {
    const samePlace = last?.start === hunk.start && last.end === hunk.end;
    if (samePlace && equal(last?.lines, hunk.lines)) continue;
    if (samePlace || hunk.start < (last?.end ?? 0)) return undefined;
    pieces.push(lines.slice(last?.end, hunk.start), hunk.lines);
    last = hunk;
  }
  return [...pieces, lines.slice(last?.end)].flat().join("\n");
}

/** Past this many changed lines a diff takes seconds, so the stretch that holds them counts as one edit. */
const MOST_EDITS = 2000;

async function hunksOf(before: string[], after: string[]): Promise<Hunk[]> {
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < shortest && before[head] === after[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const whole = { start: head, end: before.length - tail, lines: after.slice(head, after.length - tail) };

  const { diffArrays } = await import("diff");
  const parts = diffArrays(before.slice(head, whole.end), whole.lines, { maxEditLength: MOST_EDITS });
  if (!parts) return [whole];
  const hunks: Hunk[] = [];
  let at = head;
  for (const { added, removed, value } of parts) {
    if (added || removed) {
      const hunk = hunks.at(-1)?.end === at ? (hunks.pop() as Hunk) : { start: at, end: at, lines: [] };
      hunks.push(added ? { ...hunk, lines: hunk.lines.concat(value) } : { ...hunk, end: at + value.length });
    }
    if (!added) at += value.length;
  }
  return hunks;
}
