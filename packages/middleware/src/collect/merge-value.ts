import { currentTask, equal, isRecord } from "glassgraph/graph";
import type { Change } from "./merge.js";

/** A subagent's change to a field of the state. */
export interface ValueChange extends Change<unknown> {
  /** For a field with a reducer: one write that turns `base` into `next`, and so can be made on any other value. */
  update?: unknown;
  /** The subagent has parsed `next` as its parent would. */
  parsed?: boolean;
}

/** A subagent leaves a value and no list of writes, so the write is worked out, and kept only if the reducer confirms it. */
export function writeBehind(key: string, { base, next }: Change<unknown>): unknown {
  const confirmed = (update: unknown) => {
    try {
      return equal(reduce(key, base, update), next);
    } catch {
      return false;
    }
  };
  // A field without a default starts as its first write.
  return base === undefined ? next : writesBetween(base, next).find(confirmed);
}

/** What a field of the running graph's state would be after a write. */
export function reduce(key: string, value: unknown, update: unknown): unknown {
  return currentTask()?.preview({ [key]: value }, { [key]: update })[key];
}

/** The writes that might have led from `base` to `next`, the smallest first: what was added, or else what was set. */
function writesBetween(base: unknown, next: unknown): unknown[] {
  if (typeof base === "number" && typeof next === "number") return [next - base, next];
  if (typeof base === "string" && typeof next === "string") return [next.slice(base.length), next];
  if (Array.isArray(base) && Array.isArray(next)) {
    const grew = equal(next.slice(0, base.length), base);
    return [grew ? next.slice(base.length) : next.filter((item) => !base.some((old) => equal(old, item)))];
  }
  if (!isRecord(base) || !isRecord(next)) return [next];
  const set = Object.entries(next).filter(([key, value]) => !equal(base[key], value));
  const added = set.map(([key, value]) => [key, writesBetween(base[key], value)[0]]);
  return [added, set].map((entries) => Object.fromEntries(entries));
}

/** A field of the state with a subagent's change merged in, or undefined for a conflict. Lists grow, and records merge by key. */
export function mergeValue(current: unknown, { base, next }: Change<unknown>): { value: unknown } | undefined {
  if (equal(base, next)) return { value: current };
  if (equal(current, base)) return { value: next };
  if (Array.isArray(current) && Array.isArray(next)) {
    const was = Array.isArray(base) ? base : [];
    if (equal(next.slice(0, was.length), was)) return { value: [...current, ...next.slice(was.length)] };
  }
  if (!isRecord(current) || !isRecord(next)) return equal(current, next) ? { value: current } : undefined;
  const [ours, was, theirs] = [current, Object(base), next].map((record) => new Map(Object.entries(record)));
  const entries: [string, unknown][] = [];
  for (const key of Object.keys({ ...current, ...next })) {
    const merged = mergeValue(ours?.get(key), { base: was?.get(key), next: theirs?.get(key) });
    if (!merged) return undefined;
    if (merged.value !== undefined) entries.push([key, merged.value]);
  }
  return { value: Object.fromEntries(entries) };
}
