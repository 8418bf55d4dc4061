import { InvalidOptionError } from "../errors.js";
import { checkOptions, isStorableName } from "../names.js";
import { thaw } from "../values/bytes.js";
import { decode, encode } from "../values/codec.js";
import type { Dict } from "../values/path.js";
import { seal } from "../values/seal.js";
import type { Awaitable } from "../waiting.js";
import { matches } from "./filter.js";
import { recorded } from "./recorded.js";

export interface Item<Value = Dict> {
  namespace: string[];
  key: string;
  value: Value;
  /** New with each write. `swap` compares it. */
  version: string;
  createdAt: Date;
  updatedAt: Date;
}

/** An item as a driver keeps it. `path` is the namespace as ASCII text, each label followed by `/`. */
export interface StoreRow {
  path: string;
  key: string;
  value: string;
  version: string;
  createdAt: number;
  updatedAt: number;
}

/** Where a store keeps rows. Each method is atomic and durable. Text sorts by its UTF-8 bytes. */
export interface StoreDriver {
  get(path: string, key: string): Awaitable<StoreRow | undefined>;
  /** Writes a row, keeping an earlier `createdAt`. With `expected`, only over that version (null: only if absent). */
  put(row: StoreRow, expected?: string | null): Awaitable<boolean>;
  delete(path: string, key: string, expected?: string): Awaitable<boolean>;
  /** Up to `limit` rows whose path starts with `prefix`, ordered by path and key, from the `offset`th on. */
  scan(prefix: string, limit: number, offset: number): Awaitable<StoreRow[]>;
  /** The sorted keys at one path that start with `prefix`. */
  keys(path: string, prefix: string): Awaitable<string[]>;
  /** The sorted, distinct paths that start with `prefix`. */
  paths(prefix: string): Awaitable<string[]>;
  close(): Awaitable<void>;
}

interface Page {
  limit?: number;
  offset?: number;
}

const FILTER_BATCH = 2000;

/** Values that outlive threads, by namespace and key. All the logic is here; a driver only stores rows. */
export class BaseStore {
  readonly driver: StoreDriver;

  constructor(driver: StoreDriver) {
    this.driver = recorded(driver);
  }

  async get<Value = Dict>(namespace: readonly string[], key: string): Promise<Item<Value> | null> {
    const row = await this.driver.get(pathOf(namespace), checkText(key, "key"));
    return row ? (toItem(row) as Item<Value>) : null;
  }

  /** Writes a value. `null` deletes. */
  async put(namespace: readonly string[], key: string, value: object | null): Promise<void> {
    if (value === null) return this.delete(namespace, key);
    await this.driver.put(toRow(namespace, key, value));
  }

  async delete(namespace: readonly string[], key: string): Promise<void> {
    await this.driver.delete(pathOf(namespace), checkText(key, "key"));
  }

  /** Writes (or with `null` deletes) only if the item still has `version` (`null`: does not exist). Says if it did. */
  async swap(
    namespace: readonly string[],
    key: string,
    version: string | null,
    value: object | null,
  ): Promise<boolean> {
    if (value !== null) return this.driver.put(toRow(namespace, key, value), version);
    if (version === null) return (await this.get(namespace, key)) === null;
    return this.driver.delete(pathOf(namespace), checkText(key, "key"), version);
  }

  /** The items in and below a namespace, by namespace and key, ten at a time by default. */
  async search(prefix: readonly string[], options: Page & { filter?: Dict } = {}): Promise<Item[]> {
    checkOptions("search", options, ["filter", "limit", "offset"]);
    const { limit, offset } = checkPage(options, 10);
    if (!options.filter) return (await this.driver.scan(pathOf(prefix), limit, offset)).map(toItem);
    const found: Item[] = [];
    for (let scanned = 0; found.length < offset + limit; scanned += FILTER_BATCH) {
      const rows = await this.driver.scan(pathOf(prefix), FILTER_BATCH, scanned);
      found.push(...rows.map(toItem).filter(({ value }) => matches(value, options.filter)));
      if (rows.length < FILTER_BATCH) break;
    }
    return found.slice(offset, offset + limit);
  }

  /** The sorted keys of one namespace that start with `prefix`, without their values. */
  async listKeys(namespace: readonly string[], prefix = ""): Promise<string[]> {
    return [...(await this.driver.keys(pathOf(namespace), prefix && checkText(prefix, "key")))];
  }

  /** The namespaces in use, a hundred at a time by default. In `prefix` and `suffix`, `"*"` is any label. */
  async listNamespaces(
    options: Page & { prefix?: readonly string[]; suffix?: readonly string[]; maxDepth?: number } = {},
  ): Promise<string[][]> {
    checkOptions("listNamespaces", options, ["prefix", "suffix", "maxDepth", "limit", "offset"]);
    const { prefix = [], suffix = [], maxDepth } = options;
    const { limit, offset } = checkPage(options, 100);
    const fits = (labels: readonly string[], pattern: readonly string[]) =>
      labels.length === pattern.length && pattern.every((label, index) => label === "*" || label === labels[index]);
    const isWanted = (labels: readonly string[]) =>
      fits(labels.slice(0, prefix.length), prefix) && fits(labels.slice(labels.length - suffix.length), suffix);
    const fixed = prefix.includes("*") ? prefix.slice(0, prefix.indexOf("*")) : prefix;
    const namespaces = (await this.driver.paths(pathOf(fixed))).map(namespaceOf);
    const paths = namespaces.filter(isWanted).map((labels) => pathOf(labels.slice(0, maxDepth)));
    return [...new Set(paths)].slice(offset, offset + limit).map(namespaceOf);
  }

  close(): void | Promise<void> {
    return this.driver.close();
  }
}

function pathOf(namespace: readonly string[]): string {
  if (!Array.isArray(namespace))
    throw new InvalidOptionError('A namespace is a list of labels, such as ["users", id].');
  return namespace.map((label) => `${encodeURIComponent(checkText(label, "namespace label"))}/`).join("");
}

const namespaceOf = (path: string) => path.split("/").slice(0, -1).map(decodeURIComponent);

function checkText(text: string, what: string): string {
  if (isStorableName(text, 1024)) return text;
  throw new InvalidOptionError(`A store's ${what} must be 1 to 1,024 characters of well-formed text, without NUL.`);
}

function checkPage({ limit: given, offset = 0 }: Page, fallback: number): Required<Page> {
  const limit = Math.min(given ?? fallback, Number.MAX_SAFE_INTEGER);
  if ([limit, offset].every((count) => Number.isInteger(count) && count >= 0)) return { limit, offset };
  throw new InvalidOptionError("limit and offset must be whole numbers, and not negative.");
}

function toRow(namespace: readonly string[], key: string, value: object): StoreRow {
  const path = pathOf(namespace);
  if (path === "") throw new InvalidOptionError("An item needs a namespace of at least one label.");
  const text = JSON.stringify(encode(seal(value, "value", true)));
  const now = Date.now();
  return {
    path,
    key: checkText(key, "key"),
    value: text,
    version: crypto.randomUUID(),
    createdAt: now,
    updatedAt: now,
  };
}

function toItem({ path, key, value, version, createdAt, updatedAt }: StoreRow): Item {
  const times = { createdAt: new Date(createdAt), updatedAt: new Date(updatedAt) };
  return { namespace: namespaceOf(path), key, value: thaw(decode(JSON.parse(value))) as Dict, version, ...times };
}
