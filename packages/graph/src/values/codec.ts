import { UnstorableValueError } from "../errors.js";
import { guardBytes } from "./bytes.js";
import { itemsOf } from "./diff.js";
import { mapOf } from "./patch.js";
import { type Dict, isRecord, setKey } from "./path.js";
import { adopt, describeType, VALUE_LIMITS } from "./seal.js";

// What JSON cannot say is written { $: tag, v: content }, and a shared value { $: number }.
// A user's record with a "$" key is itself written as a tag, so data is never read as one.

/** Gives the number under which a long string, or a record with a string `id`, is stored once. */
export type Share = (value: string | Dict, depth: number) => number;

/** Shorter strings cost less to repeat than to refer to. */
const SHORTEST_SHARED_TEXT = 64;

/** Room above the limit on one write, for the patches and entries that wrap a value. */
const DEEPEST = VALUE_LIMITS.depth * 5;

/** A value as a tree that `JSON.stringify` writes without loss. `own` is the shared value being written, if any. */
export function encode(value: unknown, share?: Share, depth = 0, own?: unknown): unknown {
  if (typeof value === "string")
    return share && value.length >= SHORTEST_SHARED_TEXT ? { $: share(value, depth) } : value;
  if (typeof value !== "object" || value === null)
    return Number.isInteger(value) && value !== 0 ? value : encodeScalar(value);
  if (depth > DEEPEST) throw new UnstorableValueError("The state has come to nest too deeply to be stored.");
  if (Array.isArray(value)) {
    const list = [];
    for (let i = 0; i < value.length; i++) list.push(encode(value[i], share, depth + 1));
    return list;
  }
  if (!isRecord(value)) return encodeInstance(value, share, depth + 1);
  if (share && typeof value.id === "string" && value !== own) return { $: share(value, depth) };
  const tag = !Object.getPrototypeOf(value) ? "bare" : Object.hasOwn(value, "$") && "record";
  if (tag) return { $: tag, v: encode(Object.entries(value).flat(), share, depth) };
  const tree: Dict = {};
  const keys = Object.keys(value);
  for (let i = 0; i < keys.length; i++) {
    const key = keys[i] as string;
    setKey(tree, key, encode(value[key], share, depth + 1));
  }
  return tree;
}

function encodeScalar(value: unknown): unknown {
  if (value === undefined) return { $: "undefined" };
  if (typeof value === "bigint") return { $: "bigint", v: String(value) };
  if (typeof value === "boolean" || value === null) return value;
  if (typeof value !== "number") return encodeInstance(value);
  if (Object.is(value, -0)) return { $: "number", v: "-0" };
  return Number.isFinite(value) ? value : { $: "number", v: String(value) };
}

function encodeInstance(value: unknown, share?: Share, depth = 0): unknown {
  const inner = (item: unknown) => encode(item, share, depth);
  if (value instanceof Date) return { $: "date", v: inner(value.getTime()) };
  if (value instanceof Map) return { $: "map", v: inner(itemsOf(value)) };
  if (value instanceof Set) return { $: "set", v: inner(itemsOf(value)) };
  if (value instanceof URL) return { $: "url", v: value.href };
  if (value instanceof RegExp) return { $: "regexp", v: [value.source, value.flags] };
  if (value instanceof Uint8Array) {
    const base64 = Buffer.from(value.buffer, value.byteOffset, value.length).toString("base64");
    return { $: Buffer.isBuffer(value) ? "buffer" : "bytes", v: inner(base64) };
  }
  if (value instanceof Error) {
    const hidden = ["name", "message", "stack", "cause", "errors"].filter((key) => key in value);
    return { $: "error", v: inner([hidden.map((key) => [key, Reflect.get(value, key)]), { ...value }]) };
  }
  throw new UnstorableValueError(`${describeType(value)} cannot be stored. Keep plain data in state.`);
}

/** The sealed value of a freshly parsed tree, which it uses up. `shared` holds the values stored once. */
export function decode(tree: unknown, shared: readonly unknown[] = []): unknown {
  if (typeof tree !== "object" || tree === null) return tree;
  if (Array.isArray(tree)) {
    for (let i = 0; i < tree.length; i++) tree[i] = decode(tree[i], shared);
    return adopt(tree);
  }
  const record = tree as Dict;
  if (typeof record.$ === "number") return shared[record.$];
  if (typeof record.$ === "string") {
    const value = REVIVERS[record.$ as Tag](decode(record.v, shared) as never);
    return typeof value === "object" ? adopt(value) : value;
  }
  for (const key of Object.keys(record)) {
    if (typeof record[key] === "object") setKey(record, key, decode(record[key], shared));
  }
  return adopt(record);
}

type Tag = keyof typeof REVIVERS;

const REVIVERS = {
  undefined: () => undefined,
  number: (text: string) => Number(text),
  bigint: (text: string) => BigInt(text),
  date: (time: number) => new Date(time),
  map: mapOf,
  set: (items: unknown[]) => new Set(items),
  url: (href: string) => new URL(href),
  regexp: ([source, flags]: [string, string]) => new RegExp(source, flags),
  buffer: (base64: string) => guardBytes(Buffer.from(base64, "base64")),
  bytes: (base64: string) => guardBytes(new Uint8Array(Buffer.from(base64, "base64"))),
  record: (items: unknown[]): Dict => Object.fromEntries(mapOf(items)),
  bare: (items: unknown[]): Dict => Object.setPrototypeOf(Object.fromEntries(mapOf(items)), null),
  error: reviveError,
};

const ERROR_CLASSES = [TypeError, RangeError, SyntaxError, ReferenceError, EvalError, URIError, AggregateError];

function reviveError([hidden, fields]: [[string, unknown][], Dict]): Error {
  const error = new Error();
  for (const [key, value] of hidden) {
    if (!Object.hasOwn(fields, key)) Object.defineProperty(error, key, { value, configurable: true });
  }
  Object.defineProperties(error, Object.getOwnPropertyDescriptors(fields));
  const builtIn = ERROR_CLASSES.find(({ name }) => name === error.name) ?? Error;
  return Object.setPrototypeOf(error, builtIn.prototype);
}
