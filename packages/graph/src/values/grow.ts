import { type Dict, setKey } from "./path.js";
import { adopt, seal } from "./seal.js";

/**
 * Lists made from one another by `appendItems` share a lineage: each is a prefix of its `items`.
 * So sealing, diffing and indexing can skip the prefix without looking at it.
 */
export interface Lineage<T> {
  readonly items: readonly T[];
}

const lineages = new WeakMap<readonly unknown[], { items: unknown[] }>();

/** A sealed list of `list` and then `items`. For reducers: the journal need not compare the prefix. */
export function appendItems<T>(list: readonly T[], items: readonly T[]): T[] {
  let lineage = lineages.get(list);
  if (lineage?.items.length !== list.length) lineage = { items: [...seal(list, "list")] };
  for (const item of items) lineage.items.push(seal(item, "item"));
  const longer = adopt(lineage.items.slice());
  lineages.set(longer, lineage);
  return longer as T[];
}

/** The lineage of a sealed list, which may run on past the list's own end. */
export function lineageOf<T>(list: readonly T[]): Lineage<T> {
  let lineage = lineages.get(list);
  if (!lineage) {
    lineage = { items: [...list] };
    lineages.set(list, lineage);
  }
  return lineage as Lineage<T>;
}

/** How many leading items two lists share by identity. */
export function sharedPrefix(a: readonly unknown[], b: readonly unknown[]): number {
  const most = Math.min(a.length, b.length);
  const lineage = lineages.get(a);
  if (lineage && lineage === lineages.get(b)) return most;
  let count = 0;
  while (count < most && Object.is(a[count], b[count])) count++;
  return count;
}

// A record's note names its source by a token, because naming the source itself would keep every
// earlier version alive.
const notes = new WeakMap<object, { token: object; source?: object; keys: readonly string[] }>();

/** A sealed `record` with `changes` set, and deleted where null. For reducers, like `appendItems`. */
export function mergeEntries<T>(
  record: Readonly<Record<string, T>>,
  changes: Readonly<Record<string, T | null>>,
): Record<string, T> {
  const source = seal(record, "record");
  const merged: Dict = {};
  for (const key of Object.keys(source)) if (changes[key] !== null) setKey(merged, key, source[key]);
  for (const [key, value] of Object.entries(changes)) {
    if (value !== null) setKey(merged, key, seal(value, key));
  }
  if (!notes.has(source)) notes.set(source, { token: {}, keys: [] });
  notes.set(merged, { token: {}, source: notes.get(source)?.token, keys: Object.keys(changes) });
  return adopt(merged) as Record<string, T>;
}

/** The only keys in which two records can differ, if `mergeEntries` made one from the other. */
export function touchedKeys(before: object, after: object): readonly string[] | undefined {
  const note = notes.get(after);
  return note?.source && note.source === notes.get(before)?.token ? note.keys : undefined;
}
