import { BaseStore, type StoreDriver, type StoreRow } from "./store.js";

/** A store that lasts as long as this process. */
export class InMemoryStore extends BaseStore {
  constructor() {
    super(new MemoryDriver());
  }
}

class MemoryDriver implements StoreDriver {
  private readonly folders = new Map<string, Map<string, StoreRow>>();

  get(path: string, key: string) {
    return this.folders.get(path)?.get(key);
  }

  put(row: StoreRow, expected?: string | null) {
    const old = this.get(row.path, row.key);
    if (expected !== undefined && expected !== (old?.version ?? null)) return false;
    const folder = this.folders.get(row.path) ?? new Map();
    this.folders.set(row.path, folder.set(row.key, { ...row, createdAt: (old ?? row).createdAt }));
    return true;
  }

  delete(path: string, key: string, expected?: string) {
    const old = this.get(path, key);
    if (!old || (expected !== undefined && expected !== old.version)) return false;
    const folder = this.folders.get(path);
    folder?.delete(key);
    if (folder?.size === 0) this.folders.delete(path);
    return true;
  }

  scan(prefix: string, limit: number, offset: number) {
    const rows = this.paths(prefix).flatMap((path) => this.keys(path, "").flatMap((key) => this.get(path, key) ?? []));
    return rows.slice(offset, offset + limit);
  }

  keys(path: string, prefix: string) {
    return sortedWith(prefix, this.folders.get(path)?.keys() ?? []);
  }

  paths(prefix: string) {
    return sortedWith(prefix, this.folders.keys());
  }

  close() {}
}

function sortedWith(prefix: string, texts: Iterable<string>): string[] {
  const matching = [...texts].filter((text) => text.startsWith(prefix)).sort();
  // Only surrogates make JavaScript's order differ from that of UTF-8.
  if (!matching.some((text) => /[\ud800-\udfff]/.test(text))) return matching;
  return matching.sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
}
