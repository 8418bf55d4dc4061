import type { Message } from "glassgraph/agent";
import { type CheckpointEntry, equal, isRecord, sharedPrefix } from "glassgraph/graph";
import type { Step } from "./steps.js";

export type Patch = NonNullable<CheckpointEntry["patch"]>;
export type Path = readonly (string | number)[];

/** One difference between two values. An index counts in the later list, or for a removal in the earlier one. */
export interface Change {
  kind: "added" | "removed" | "changed";
  path: Path;
  before?: unknown;
  after?: unknown;
}

/** What a step did to the state. */
export function changesOf({ before, after }: Step): Change[] {
  return changesBetween(before?.state.value ?? {}, after.state.value);
}

/** The differences between two states or two requests. List items that have an id are matched by it. */
export function changesBetween(before: unknown, after: unknown, path: Path = []): Change[] {
  if (Object.is(before, after)) return [];
  if (Array.isArray(before) && Array.isArray(after)) {
    const start = sharedPrefix(before, after);
    return changesIn(itemsOf(before, start), itemsOf(after, start), path);
  }
  if (isRecord(before) && isRecord(after)) return changesIn(fieldsOf(before), fieldsOf(after), path);
  return equal(before, after) ? [] : [{ kind: "changed", path, before, after }];
}

/** A container's parts by what identifies them, each with its place in a path. */
type Parts = Map<string | number, [place: string | number, value: unknown]>;

function fieldsOf(record: Record<string, unknown>): Parts {
  return new Map(Object.entries(record).map((field) => [field[0], field]));
}

function itemsOf(list: readonly unknown[], start: number): Parts {
  const parts: Parts = new Map();
  for (let index = start; index < list.length; index++) {
    const item = list[index];
    const id = isRecord(item) && typeof item.id === "string" && !parts.has(item.id) ? item.id : index;
    parts.set(id, [index, item]);
  }
  return parts;
}

function changesIn(before: Parts, after: Parts, path: Path): Change[] {
  const removed = [...before].flatMap(([key, [place, value]]): Change[] =>
    after.has(key) ? [] : [{ kind: "removed", path: [...path, place], before: value }],
  );
  const rest = [...after].flatMap(([key, [place, value]]): Change[] => {
    const old = before.get(key);
    if (!old) return [{ kind: "added", path: [...path, place], after: value }];
    return old[1] === value ? [] : changesBetween(old[1], value, [...path, place]);
  });
  return [...removed, ...reordering(before, after, path), ...rest];
}

/** A list whose items changed places, as a change of their ids. */
function reordering(before: Parts, after: Parts, path: Path): Change[] {
  const kept = (from: Parts, other: Parts) =>
    [...from].flatMap(([id, [place]]) => (typeof place === "number" && other.has(id) ? id : []));
  const [was, is] = [kept(before, after), kept(after, before)];
  return equal(was, is) ? [] : [{ kind: "changed", path, before: was, after: is }];
}

/** The patches that a step made to each state key, as they are stored. */
export function patchesOf({ kind, after }: Step): [string, Patch | undefined][] {
  const { patch } = after.entry;
  if (!patch || kind === "unfinished") return [];
  if ("keys" in patch)
    return [...patch.keys, ...(patch.drop ?? []).map((key): [string, undefined] => [key, undefined])];
  return Object.entries("set" in patch ? Object(patch.set) : {}).map(([key, set]) => [key, { set }]);
}

/** What follows the items that a list's patch keeps. */
export const piecesIn = (patch: Extract<Patch, { keep: number }>) => ("rest" in patch ? patch.rest : [patch]);

/** The state keys that a step changed. It rebuilds no state but for a subgraph's first step. */
export function changedKeys(step: Step): string[] {
  if (step.kind === "unfinished" || !step.after.entry.base) return patchesOf(step).map(([key]) => key);
  return [...new Set(changesOf(step).map(({ path }) => String(path[0])))];
}

/** The messages that a step added to `messages`. It rebuilds no state. */
export function addedMessages(step: Step): Message[] {
  const patch = patchesOf(step).find(([key]) => key === "messages")?.[1];
  if (patch && "keep" in patch)
    return piecesIn(patch)
      .flatMap((piece) => ("add" in piece ? piece.add : []))
      .filter(isMessage);
  return patch && "set" in patch && Array.isArray(patch.set) ? patch.set.filter(isMessage) : [];
}

export function isMessage(value: unknown): value is Message {
  if (!isRecord(value) || typeof value.role !== "string") return false;
  return typeof value.content === "string" || (Array.isArray(value.content) && value.content.every(isRecord));
}

/** Two texts as the hunks of a unified diff. Texts too unlike to compare quickly are shown whole. */
export async function lineDiff(before: string, after: string): Promise<string> {
  const { structuredPatch } = await import("diff");
  const hunks = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: 2000 })?.hunks;
  if (!hunks) return [...signed("-", before), ...signed("+", after)].join("\n");
  return hunks
    .flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
      ...lines,
    ])
    .join("\n");
}

const signed = (sign: string, text: string) => (text === "" ? [] : text.split("\n").map((line) => sign + line));
