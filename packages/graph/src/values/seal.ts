import { UnstorableValueError } from "../errors.js";
import { guardBytes } from "./bytes.js";
import { freeze, isSealed, markSealed } from "./mark.js";
import { type Dict, formatPath, isRecord, pathTo, setKey } from "./path.js";
import { readOnly } from "./read-only.js";

/** The most that one write may add, and the deepest it may nest. */
export const VALUE_LIMITS = { bytes: 128 * 1024 * 1024, depth: 200 } as const;

/** What each list or record counts towards the size limit, besides its content. */
const CONTAINER_BYTES = 48;

/**
 * A deeply read-only copy of `value` that shares every part already sealed. The original is never
 * changed. With `storable`, a function or class instance is refused; without, it passes as it is.
 */
export function seal<T>(value: T, name: string, storable = false): T {
  if (typeof value === "number" || isSealed(value)) return value;
  return new Sealer(value, name, storable).copy(value, 0) as T;
}

/** Seals, in place, a new container whose content is sealed already. */
export function adopt<T extends object>(fresh: T): T {
  markSealed(fresh);
  return Array.isArray(fresh) || isRecord(fresh) ? Object.freeze(fresh) : readOnly(fresh);
}

export function describeType(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value !== "object") return `a ${typeof value}`;
  if (Array.isArray(value)) return "a list";
  return isRecord(value) ? "an object" : `an instance of ${value.constructor?.name || "a class"}`;
}

class Sealer {
  private room: number = VALUE_LIMITS.bytes;

  constructor(
    private readonly root: unknown,
    private readonly name: string,
    private readonly storable: boolean,
  ) {}

  copy(value: unknown, depth: number): unknown {
    if (typeof value === "string") this.spend(value.length, value);
    if (typeof value === "function" || typeof value === "symbol") return this.foreign(value);
    if (typeof value !== "object" || value === null || isSealed(value)) return value;
    if (depth > VALUE_LIMITS.depth) {
      this.refuse(value, `contains itself or nests deeper than ${VALUE_LIMITS.depth} levels`);
    }
    this.spend(CONTAINER_BYTES, value);
    if (Array.isArray(value)) return freeze(this.list(value, depth + 1));
    if (isRecord(value))
      return freeze(this.fill(Object.getPrototypeOf(value) ? {} : Object.create(null), value, depth + 1));
    const copy = this.instance(value, depth + 1);
    return copy ? adopt(copy) : this.foreign(value);
  }

  private instance(value: object, depth: number): object | undefined {
    if (value instanceof Error) return this.error(value, depth);
    // By name, because a test's fake clock puts another class in the place of the global one.
    if (value instanceof Date && value.constructor.name === "Date") return new Date(value);
    switch (value.constructor) {
      case Set:
        return new Set(this.list([...(value as Set<unknown>)], depth));
      case Map:
        return new Map(this.list([...(value as Map<unknown, unknown>)], depth) as [unknown, unknown][]);
      case Buffer:
      case Uint8Array:
        this.spend((value as Uint8Array).length, value);
        return guardBytes(value as Uint8Array);
      case URL:
        return new URL((value as URL).href);
      case RegExp:
        return new RegExp(value as RegExp);
      default:
        return undefined;
    }
  }

  private list(items: readonly unknown[], depth: number): unknown[] {
    this.spend(items.length * 4, items);
    const copy = [...items];
    for (let i = 0; i < copy.length; i++) copy[i] = this.copy(copy[i], depth);
    return copy;
  }

  private fill<T extends object>(copy: T, source: object, depth: number): T {
    const keys = Object.keys(source);
    for (let i = 0; i < keys.length; i++) {
      const key = keys[i] as string;
      setKey(copy as Dict, key, this.copy((source as Dict)[key], depth));
    }
    const symbols = Object.getOwnPropertySymbols(source);
    if (symbols.length > 0) this.fillSymbols(copy, source, symbols);
    return copy;
  }

  private fillSymbols(copy: object, source: object, symbols: readonly symbol[]): void {
    for (const symbol of symbols) {
      if (!Object.prototype.propertyIsEnumerable.call(source, symbol)) continue;
      if (this.storable) this.refuse(source, `has the key ${String(symbol)}, which cannot be stored`);
      Reflect.set(copy, symbol, Reflect.get(source, symbol));
    }
  }

  private error(source: Error, depth: number): Error {
    const copy = Object.setPrototypeOf(new Error(), Object.getPrototypeOf(source));
    for (const key of ["name", "message", "stack", "cause", "errors"]) {
      if (!(key in source) || Object.keys(source).includes(key)) continue;
      const value = this.copy(Reflect.get(source, key), depth);
      Object.defineProperty(copy, key, { value, configurable: true });
    }
    return this.fill(copy, source, depth);
  }

  private spend(bytes: number, value: unknown): void {
    this.room -= bytes;
    if (this.room >= 0) return;
    this.refuse(value, `takes this write past the limit of ${VALUE_LIMITS.bytes / 2 ** 20} MiB`);
  }

  private foreign(value: unknown): unknown {
    if (!this.storable) return value;
    const fix = "Keep plain data in state, and pass live objects in `context`";
    return this.refuse(value, `is ${describeType(value)}, which cannot be stored. ${fix}`);
  }

  private refuse(value: unknown, reason: string): never {
    const path = pathTo(this.root, value) ?? [];
    const where = formatPath([this.name, ...path.slice(0, 12)]) + (path.length > 12 ? "…" : "");
    throw new UnstorableValueError(`The value at ${where} ${reason}.`);
  }
}
