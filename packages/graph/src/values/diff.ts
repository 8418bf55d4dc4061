import { sharedPrefix, touchedKeys } from "./grow.js";
import { type Dict, isRecord } from "./path.js";

/** How to get from one value to the next. It is plain data, and needs no user code to apply. */
export type Patch =
  | { set: unknown }
  /** Text added to the end of a string. */
  | { append: string }
  /** Keys of a record changed or added, and keys dropped. */
  | { keys: [string, Patch][]; drop?: string[] }
  /** Items added to the end of a list of `keep`. */
  | { keep: number; add: unknown[] }
  /** The first `keep` items of a list, followed by `rest`. */
  | { keep: number; rest: Piece[] }
  /** A `Set` as the list of its items, or a `Map` as a flat list of keys and values. */
  | { items: Patch };

/** New items, a run of old ones, or one old item changed. */
export type Piece = { add: unknown[] } | { from: number; count: number } | { from: number; patch: Patch };

const SHORTEST_GROWING_TEXT = 64;

/** What changed between two sealed values, or undefined. Parts that are identical are not opened. */
export function diff(before: unknown, after: unknown): Patch | undefined {
  if (Object.is(before, after)) return undefined;
  if (Array.isArray(before) && Array.isArray(after)) return diffList(before, after);
  if (isRecord(before) && isRecord(after)) return diffRecord(before, after);
  if (typeof before === "string" && typeof after === "string") {
    const grew = before.length >= SHORTEST_GROWING_TEXT && after.startsWith(before);
    if (grew) return { append: after.slice(before.length) };
  }
  if ((before instanceof Map && after instanceof Map) || (before instanceof Set && after instanceof Set)) {
    const items = diffList(itemsOf(before), itemsOf(after));
    return items && ("set" in items ? { set: after } : { items });
  }
  return { set: after };
}

export function itemsOf(collection: Map<unknown, unknown> | Set<unknown>): unknown[] {
  return collection instanceof Map ? [...collection].flat() : [...collection];
}

function diffRecord(before: Dict, after: Dict): Patch | undefined {
  const touched = touchedKeys(before, after);
  const [old, now] = [touched ?? Object.keys(before), touched ?? Object.keys(after)];
  const sameKeys = !touched && old.length === now.length && sharedPrefix(old, now) === now.length;
  if (Object.getPrototypeOf(before) !== Object.getPrototypeOf(after)) return { set: after };
  if (!touched && !sameKeys && !keepsOrder(before, after)) return { set: after };
  const keys: [string, Patch][] = [];
  for (const key of now) {
    if (sameKeys ? Object.is(before[key], after[key]) : !Object.hasOwn(after, key)) continue;
    const patch = Object.hasOwn(before, key) ? diff(before[key], after[key]) : { set: after[key] };
    if (patch) keys.push([key, patch]);
  }
  const drop = sameKeys ? [] : old.filter((key) => !Object.hasOwn(after, key));
  if (drop.length > 0) return { keys, drop };
  return keys.length > 0 ? { keys } : undefined;
}

/** True if dropping keys from `before` and adding others at its end gives the key order of `after`. */
function keepsOrder(before: Dict, after: Dict): boolean {
  const kept = Object.keys(before).filter((key) => Object.hasOwn(after, key));
  let next = 0;
  for (const key of Object.keys(after)) {
    if (next === kept.length) break;
    if (key === kept[next]) next++;
    // JavaScript sorts integer keys by itself, so a new one may come anywhere.
    else if (Object.hasOwn(before, key) || String(Number(key) >>> 0) !== key) return false;
  }
  return kept.length > 0 || Object.keys(before).length === 0;
}

function diffList(before: readonly unknown[], after: readonly unknown[]): Patch | undefined {
  const keep = sharedPrefix(before, after);
  if (keep === before.length && keep === after.length) return undefined;
  if (keep === before.length) return keep === 0 ? { set: after } : { keep, add: itemsFrom(after, keep) };
  const rest = piecesOf(before, after, keep);
  return keep === 0 && rest.every((piece) => "add" in piece) ? { set: after } : { keep, rest };
}

/** Not `slice`, which is slow on a frozen list. */
function itemsFrom(list: readonly unknown[], from: number): unknown[] {
  const items = [];
  for (let index = from; index < list.length; index++) items.push(list[index]);
  return items;
}

function piecesOf(before: readonly unknown[], after: readonly unknown[], keep: number): Piece[] {
  const places = new Map<unknown, number>();
  for (let from = before.length - 1; from >= keep; from--) places.set(before[from], from);
  const pieces: Piece[] = [];
  for (let index = keep; index < after.length; index++) {
    const item = after[index];
    const last = pieces.at(-1);
    const following = last && "count" in last ? last.from + last.count : before.length;
    const goesOn = following < before.length && Object.is(before[following], item);
    const piece = goesOn ? { from: following, count: 1 } : pieceFor(before, item, index, places.get(item));
    if (last && "add" in last && "add" in piece) last.add.push(item);
    else if (last && "count" in last && "count" in piece && piece.from === following) last.count++;
    else pieces.push(piece);
  }
  return pieces;
}

function pieceFor(before: readonly unknown[], item: unknown, index: number, place?: number): Piece {
  if (place !== undefined && Object.is(before[place], item)) return { from: place, count: 1 };
  if (index >= before.length || identityOf(before[index]) !== identityOf(item)) return { add: [item] };
  const patch = diff(before[index], item);
  if (!patch) return { from: index, count: 1 };
  return "set" in patch ? { add: [item] } : { from: index, patch };
}

/** Records with different ids, such as two messages, are different things and not an edit. */
const identityOf = (item: unknown) => (isRecord(item) ? item.id : undefined);
