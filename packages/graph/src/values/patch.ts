import { itemsOf, type Patch, type Piece } from "./diff.js";
import { alongLineage } from "./grow.js";
import { isSealed } from "./mark.js";
import { type Dict, getKey, setKey } from "./path.js";
import { adopt } from "./seal.js";

/**
 * `base` after all `patches`, sealed. Between patches the changed containers are unsealed drafts
 * that change in place, so a thousand appends copy their list once.
 */
export function applyPatches(base: unknown, patches: readonly (Patch | undefined)[]): unknown {
  let draft = base;
  for (const patch of patches) if (patch) draft = apply(draft, patch, patches.length === 1);
  return settle(draft);
}

/** `alone` says that no other patch follows, so the result need not be a draft. */
function apply(value: unknown, patch: Patch, alone = false): unknown {
  if ("set" in patch) return patch.set;
  if ("append" in patch) return value + patch.append;
  if ("keys" in patch) {
    const record = isSealed(value) ? copyRecord(value as Dict) : (value as Dict);
    for (const key of patch.drop ?? []) delete record[key];
    for (const [key, inner] of patch.keys) setKey(record, key, apply(getKey(record, key), inner, alone));
    return record;
  }
  if ("add" in patch)
    return (
      (alone && alongLineage(value as unknown[], patch.add)) || applyToList(value as unknown[], patch.keep, [patch])
    );
  if ("rest" in patch) return applyToList(value as unknown[], patch.keep, patch.rest);
  const items = apply(itemsOf(value as Set<unknown>), patch.items) as unknown[];
  return adopt(value instanceof Map ? mapOf(items) : new Set(items));
}

function applyToList(value: unknown[], keep: number, rest: readonly Piece[]): unknown[] {
  const list = isSealed(value) ? [...value] : value;
  const pieces = rest.map((piece) => itemsFor(list, piece));
  list.length = keep;
  for (const items of pieces) for (const item of items) list.push(item);
  return list;
}

function itemsFor(list: readonly unknown[], piece: Piece): readonly unknown[] {
  if ("add" in piece) return piece.add;
  if ("count" in piece) return list.slice(piece.from, piece.from + piece.count);
  return [settle(apply(list[piece.from], piece.patch))];
}

function copyRecord(record: Dict): Dict {
  return Object.getPrototypeOf(record) ? { ...record } : Object.assign(Object.create(null), record);
}

/** The `Map` of a flat list of keys and values. */
export function mapOf(items: readonly unknown[]): Map<unknown, unknown> {
  const map = new Map();
  for (let i = 0; i < items.length; i += 2) map.set(items[i], items[i + 1]);
  return map;
}

/** Seals the drafts. A list's items never are drafts. */
function settle(value: unknown): unknown {
  if (typeof value !== "object" || value === null || isSealed(value)) return value;
  if (!Array.isArray(value)) Object.values(value).forEach(settle);
  return adopt(value);
}
