import { decode, encode, type Share } from "../values/codec.js";
import type { Dict } from "../values/path.js";
import type { Entry } from "./entries.js";

/** V8 hashes longer strings by their length alone, so those are looked up by a digest. */
const LONGEST_HASHED_TEXT = 16_000;

/**
 * Turns a thread's entries into frames and back. A frame is the unit that a driver stores: a JSON
 * list of entries and of shared values, the latter each wrapped in a list. Long strings (by content)
 * and records with a string `id` (by identity) are shared: written once, and then named by number.
 */
export class Frames {
  /** How many frames have been parsed or taken. */
  count = 0;
  bytes = 0;
  private readonly shared: unknown[] = [];
  private readonly numbers = new Map<unknown, number>();
  private indexed = 0;
  private unwritten: unknown[] = [];

  get dirty(): boolean {
    return this.unwritten.length > 0;
  }

  parse(frame: string): Entry[] {
    const entries: Entry[] = [];
    for (const item of JSON.parse(frame)) {
      if (Array.isArray(item)) this.shared.push(decode(item[0], this.shared));
      else entries.push(decode(item, this.shared) as Entry);
    }
    this.count++;
    this.bytes += frame.length;
    return entries;
  }

  add(entry: Entry): void {
    for (; this.indexed < this.shared.length; this.indexed++) {
      this.numbers.set(lookupKey(this.shared[this.indexed]), this.indexed);
    }
    const tree: Dict = {};
    for (const key in entry) {
      const value = entry[key as keyof Entry];
      if (value !== undefined) tree[key] = encode(value, this.share);
    }
    this.unwritten.push(tree);
  }

  /** The frame of all that was added since the last one. */
  take(): string {
    const frame = JSON.stringify(this.unwritten);
    this.unwritten = [];
    this.count++;
    this.bytes += frame.length;
    return frame;
  }

  private readonly share: Share = (value, depth) => {
    const key = lookupKey(value);
    const known = this.numbers.get(key);
    if (known !== undefined && this.shared[known] === value) return known;
    const tree = typeof value === "string" ? value : encode(value, this.share, depth, value);
    this.unwritten.push([tree]);
    this.numbers.set(key, this.shared.length);
    this.indexed = this.shared.push(value);
    return this.indexed - 1;
  };
}

function lookupKey(value: unknown): unknown {
  if (typeof value !== "string" || value.length <= LONGEST_HASHED_TEXT) return value;
  return process.getBuiltinModule("node:crypto").createHash("sha1").update(value).digest("base64");
}
