import { Scope } from "../core/scope.js";
import { effect } from "../effects/effect.js";
import type { StoreDriver } from "./store.js";

/** Makes a node's own use of a store a recorded effect, so that a replay neither reads nor writes the store. */
export function recorded(driver: StoreDriver): StoreDriver {
  return {
    get: (path, key) => record("get", [path, key], () => driver.get(path, key)),
    put: (row, expected) => record("put", [row.path, row.key, row.value], () => driver.put(row, expected)),
    delete: (path, key, expected) => record("delete", [path, key], () => driver.delete(path, key, expected)),
    scan: (...range) => record("search", range, () => driver.scan(...range)),
    keys: (...range) => record("listKeys", range, () => driver.keys(...range)),
    paths: (prefix) => record("listNamespaces", [prefix], () => driver.paths(prefix)),
    close: () => driver.close(),
  };
}

/** Inside another effect, such as a tool call, that one's result is all that a replay needs. */
function record<T>(name: string, input: unknown, work: () => T | Promise<T>): T | Promise<T> {
  const scope = Scope.current();
  if (!scope || scope.opaque || scope.run.session.ended) return work();
  return effect({ kind: "store", name: `store.${name}`, input, perAttempt: true }, work);
}
