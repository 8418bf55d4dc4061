import { type BaseStore, checkOptions, equal, InvalidOptionError } from "glassgraph/graph";
import type { Backend, BackendScope, FileContent, FileStat } from "./backend.js";
import { entriesOf, prefixOf } from "./paths.js";
import { type FileData, toFileData, writtenNow } from "./state.js";

export interface StoreBackendOptions {
  /** By default, the store of the run. */
  store?: BaseStore;
  /** By default `["users", id, "filesystem"]` in a run that has a user, and else `["filesystem"]`. */
  namespace?: readonly string[] | ((scope: BackendScope) => readonly string[]);
}

/** Keeps files in a store, an item for each, so that they outlive threads. */
export class StoreBackend implements Backend {
  private readonly options: StoreBackendOptions;

  /** Takes options, or a factory's argument and then options. */
  constructor(first: StoreBackendOptions | BackendScope = {}, options: StoreBackendOptions = {}) {
    if (!("state" in first)) checkOptions("StoreBackend", first, ["store", "namespace"]);
    checkOptions("StoreBackend", options, ["store", "namespace"]);
    this.options = { ...first, ...options };
  }

  async stat(path: string, scope: BackendScope): Promise<FileStat | undefined> {
    const file = await this.read(path, scope);
    if (file) return { kind: "file", size: Buffer.byteLength(file.content) };
    return path === "/" || (await this.walk(path, scope)).length > 0 ? { kind: "folder" } : undefined;
  }

  async read(path: string, scope: BackendScope) {
    const { store, namespace } = this.place(scope);
    const item = await store.get<FileData>(namespace, path);
    return item ? { content: toFileData(path, item.value).content, version: item.version } : undefined;
  }

  async write(path: string, content: FileContent, version: unknown, scope: BackendScope) {
    const { store, namespace } = this.place(scope);
    const old = version === null ? null : await store.get<FileData>(namespace, path);
    const file = writtenNow(path, content, old?.value);
    if (version !== undefined) return store.swap(namespace, path, version as string | null, file);
    await store.put(namespace, path, file);
    return true;
  }

  async delete(path: string, scope: BackendScope) {
    const { store, namespace } = this.place(scope);
    await Promise.all([path, ...(await this.walk(path, scope))].map((key) => store.delete(namespace, key)));
  }

  async list(folder: string, scope: BackendScope) {
    return entriesOf(folder, await this.walk(folder, scope));
  }

  async walk(folder: string, scope: BackendScope) {
    const { store, namespace } = this.place(scope);
    return store.listKeys(namespace, prefixOf(folder));
  }

  /** Whether the two are known to hold the very same files. */
  sharesWith({ options }: StoreBackend): boolean {
    const [own, other] = [this.options.namespace, options.namespace];
    const alike = Array.isArray(own) ? JSON.stringify(own) === JSON.stringify(other) : own === other;
    return alike && this.options.store === options.store;
  }

  /** Whether they do in this run. */
  sharesIn(scope: BackendScope, other: StoreBackend): boolean {
    const [own, theirs] = [this.place(scope), other.place(scope)];
    return own.store === theirs.store && equal(own.namespace, theirs.namespace);
  }

  private place(scope: BackendScope): { store: BaseStore; namespace: readonly string[] } {
    const { store = scope.store, namespace = ownNamespace } = this.options;
    if (store) return { store, namespace: typeof namespace === "function" ? namespace(scope) : namespace };
    throw new InvalidOptionError(
      "StoreBackend has no store. Give one to the agent, or as new StoreBackend({ store }).",
    );
  }
}

const ownNamespace = ({ user }: BackendScope) => (user === undefined ? ["filesystem"] : ["users", user, "filesystem"]);
