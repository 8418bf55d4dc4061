import { inheritBytes } from "./bytes.js";
import { freeze, noteOf } from "./mark.js";
import type { Dict } from "./path.js";
import { adopt, seal } from "./seal.js";

/**
 * Lists made from one another by `appendItems` share a lineage: each is a prefix of its `items`.
 * So sealing, diffing and indexing can skip the prefix without looking at it.
 */
export interface Lineage<T> {
  readonly items: readonly T[];
}

/** A sealed list of `list` and then `items`. For reducers: the journal need not compare the prefix. */
export function appendItems<T>(list: readonly T[], items: readonly T[]): T[] {
  const source = seal(list, "list");
  let { lineage } = noteOf(source);
  if (lineage?.items.length !== list.length) lineage = { items: [...source] };
  for (let index = 0; index < items.length; index++) lineage.items.push(seal(items[index], "item"));
  return prefixOf(lineage, lineage.items.length, source) as T[];
}

/** `list` and then `items`, if that is how its lineage goes on. The two can then be compared at a glance. */
export function alongLineage(list: readonly unknown[], items: readonly unknown[]): unknown[] | undefined {
  const { lineage } = noteOf(list);
  const length = list.length + items.length;
  if (!lineage || lineage.items.length < length) return undefined;
  const goesOn = items.every((item, index) => Object.is(item, lineage.items[list.length + index]));
  return goesOn ? prefixOf(lineage, length, list) : undefined;
}

function prefixOf(lineage: { items: unknown[] }, length: number, shorter: readonly unknown[]): unknown[] {
  const list = freeze(lineage.items.slice(0, length));
  noteOf(list).lineage = lineage;
  inheritBytes(list, shorter);
  return list;
}

/** The lineage of a sealed list, which may run on past the list's own end. */
export function lineageOf<T>(list: readonly T[]): Lineage<T> {
  const note = noteOf(list);
  note.lineage ??= { items: [...list] };
  return note.lineage as Lineage<T>;
}

/** How many leading items two lists share by identity. */
export function sharedPrefix(a: readonly unknown[], b: readonly unknown[]): number {
  const most = Math.min(a.length, b.length);
  const { lineage } = noteOf(a);
  if (lineage && lineage === noteOf(b).lineage) return most;
  let count = 0;
  while (count < most && Object.is(a[count], b[count])) count++;
  return count;
}

/** A sealed `record` with `changes` set, and deleted where null. For reducers, like `appendItems`. */
export function mergeEntries<T>(
  record: Readonly<Record<string, T>>,
  changes: Readonly<Record<string, T | null>>,
): Record<string, T> {
  const source = seal(record, "record");
  const note = noteOf(source);
  const entries = note.entries ?? new Map(Object.entries(source));
  note.entries = undefined;
  note.token ??= {};
  const keys = Object.keys(changes);
  for (const key of keys) {
    if (changes[key] === null) entries.delete(key);
    else entries.set(key, seal(changes[key], key));
  }
  // Filled while it has no prototype, so that V8 treats it as a table and any key is only data.
  const merged: Dict = Object.create(null);
  entries.forEach((value, key) => {
    merged[key] = value;
  });
  const made = noteOf(adopt(Object.setPrototypeOf(merged, Object.prototype)));
  made.merge = { source: note.token, keys };
  made.entries = entries;
  return merged as Record<string, T>;
}

/** The only keys in which two records can differ, if `mergeEntries` made one from the other. */
export function touchedKeys(before: object, after: object): readonly string[] | undefined {
  const { merge } = noteOf(after);
  return merge && merge.source === noteOf(before).token ? merge.keys : undefined;
}
