import { noteOf } from "./mark.js";
import { childrenOf, type Dict, isRecord, setKey } from "./path.js";

// JavaScript cannot freeze bytes. So each sealed array has a pristine twin to be checked against.
const twins = new WeakMap<Uint8Array, Uint8Array>();
const NONE: readonly Uint8Array[] = [];
let anyGuarded = false;

/** A copy of `bytes` whose changes `restoreBytes` will notice. */
export function guardBytes(bytes: Uint8Array): Uint8Array {
  const copy = copyBytes(bytes);
  twins.set(copy, new Uint8Array(bytes));
  anyGuarded = true;
  return copy;
}

/** Undoes changes made in place to the bytes inside a sealed value. True if there were any. */
export function restoreBytes(value: unknown): boolean {
  if (!anyGuarded) return false;
  let changed = false;
  for (const bytes of bytesIn(value)) {
    const twin = twins.get(bytes);
    if (!twin || Buffer.compare(bytes, twin) === 0) continue;
    bytes.set(twin);
    changed = true;
  }
  return changed;
}

/** Notes the bytes in a list that starts with `prefix`, without looking through that again. */
export function inheritBytes(list: readonly unknown[], prefix: readonly unknown[]): void {
  if (!anyGuarded) return;
  const held = [...bytesIn(prefix)];
  for (let index = prefix.length; index < list.length; index++) held.push(...bytesIn(list[index]));
  noteOf(list).bytes = held;
}

/** A caller's copy of a sealed value: its top level, and any bytes inside, are free to change. */
export function thaw(value: unknown): unknown {
  const inner = (item: unknown) => (bytesIn(item).length > 0 ? thaw(item) : item);
  if (value instanceof Uint8Array) return copyBytes(value);
  if (Array.isArray(value)) return anyGuarded ? value.map(inner) : [...value];
  if (value instanceof Date) return new Date(value);
  if (value instanceof Set) return new Set([...value].map(inner));
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, inner(item)]));
  if (!isRecord(value)) return value;
  const copy: Dict = Object.create(Object.getPrototypeOf(value));
  for (const key of Object.keys(value)) setKey(copy, key, inner(value[key]));
  return copy;
}

function copyBytes(bytes: Uint8Array): Uint8Array {
  const copy = new Uint8Array(bytes);
  return Buffer.isBuffer(bytes) ? Buffer.from(copy.buffer) : copy;
}

function bytesIn(value: unknown): readonly Uint8Array[] {
  if (!anyGuarded || typeof value !== "object" || value === null) return NONE;
  if (value instanceof Uint8Array) return [value];
  const note = noteOf(value);
  note.bytes ??= (Array.isArray(value) ? value : childrenOf(value).map(([, child]) => child)).flatMap(bytesIn);
  return note.bytes;
}
