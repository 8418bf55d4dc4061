import { sharedPrefix } from "./grow.js";
import { childrenOf, type Dict, getKey, isRecord } from "./path.js";

/** Says that two unequal values count as equal. `key` and `owner` tell where they sit. */
export type Tolerance = (a: unknown, b: unknown, key?: PropertyKey, owner?: unknown) => boolean;

export interface Difference {
  path: PropertyKey[];
  a: unknown;
  b: unknown;
}

/** Equality of content. The order of a record's keys does not count. */
export function equal(a: unknown, b: unknown, tolerate?: Tolerance): boolean {
  return firstDifference(a, b, tolerate) === undefined;
}

/** The first place where two values differ in content. */
export function firstDifference(
  a: unknown,
  b: unknown,
  tolerate?: Tolerance,
  key?: PropertyKey,
  owner?: unknown,
): Difference | undefined {
  if (Object.is(a, b) || tolerate?.(a, b, key, owner)) return undefined;
  const pairs = pairsOf(a, b);
  if (!pairs) return sameLeaf(a, b) ? undefined : { path: [], a, b };
  for (const [inner, left, right] of pairs) {
    const found = firstDifference(left, right, tolerate, inner, a);
    if (found) return { ...found, path: [inner, ...found.path] };
  }
  return Array.isArray(a) && Array.isArray(b) && a.length !== b.length ? { path: [], a, b } : undefined;
}

type Pair = [key: PropertyKey, a: unknown, b: unknown];

function pairsOf(a: unknown, b: unknown): Pair[] | undefined {
  if (Array.isArray(a) && Array.isArray(b)) {
    const pairs: Pair[] = [];
    const length = Math.max(a.length, b.length);
    for (let i = sharedPrefix(a, b); i < length; i++) pairs.push([i, a[i], b[i]]);
    return pairs;
  }
  if (isRecord(a) && isRecord(b)) return fieldPairs(a, b);
  if (a instanceof Error && b instanceof Error) return fieldPairs(errorFields(a), errorFields(b));
  const collections = (a instanceof Map && b instanceof Map) || (a instanceof Set && b instanceof Set);
  return collections ? pairsOf([...a], [...b]) : undefined;
}

function fieldPairs(a: Dict, b: Dict): Pair[] {
  const keys = new Set([...Object.keys(a), ...Object.keys(b)]);
  return [...keys].map((key) => [key, getKey(a, key), getKey(b, key)]);
}

function errorFields(error: Error): Dict {
  return { ...Object.fromEntries(childrenOf(error)), name: error.name, message: error.message };
}

function sameLeaf(a: unknown, b: unknown): boolean {
  if (a instanceof Date && b instanceof Date) return Object.is(a.getTime(), b.getTime());
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b) === 0;
  const printable = (a instanceof URL && b instanceof URL) || (a instanceof RegExp && b instanceof RegExp);
  return printable && String(a) === String(b);
}
