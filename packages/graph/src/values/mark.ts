/** What is known of how a sealed container was made, so that nobody has to look through it again. */
export interface Note {
  /** For a list: the items of it and of the lists made from it by appending. */
  lineage?: { items: unknown[] };
  /** For a record: the token of the one it was made from, and the keys that were set or dropped. */
  merge?: { source: object; keys: readonly string[] };
  /** For the latest of such records: its entries, which are quicker to copy from. */
  entries?: Map<string, unknown>;
  /** Stands for this record in a `merge`, since naming the record would keep every earlier version alive. */
  token?: object;
  /** The byte arrays anywhere inside it. */
  bytes?: readonly Uint8Array[];
}

class Identity {
  constructor(target: object) {
    // biome-ignore lint/correctness/noConstructorReturn: this is how Mark's field gets onto another object
    return target;
  }
}

/** A private field on each sealed container. Nobody else can see it, and it is many times quicker than a WeakMap. */
class Mark extends Identity {
  #note?: Note;

  static has(value: unknown): boolean {
    return typeof value === "object" && value !== null && #note in value;
  }

  static noteOf(value: object): Note {
    if (!(#note in value)) return {};
    value.#note ??= { lineage: undefined, merge: undefined, entries: undefined, token: undefined, bytes: undefined };
    return value.#note;
  }
}

export function markSealed(fresh: object): void {
  if (!Mark.has(fresh)) new Mark(fresh);
}

/** `adopt` without its checks, for what is known to be a list or a record that nobody has sealed. */
export function freeze<T extends object>(fresh: T): T {
  return Object.freeze(new Mark(fresh)) as object as T;
}

export const isSealed = Mark.has;

/** The note of a sealed container. What is written on that of any other is forgotten. */
export const noteOf = Mark.noteOf;
