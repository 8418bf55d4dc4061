export type Dict = Record<string, unknown>;

/** True for `{}` and `Object.create(null)`, false for arrays and class instances. */
export function isRecord(value: unknown): value is Dict {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  // The last test admits plain objects from another realm, such as a test runner's sandbox.
  return (
    prototype === Object.prototype ||
    prototype === null ||
    (Object.getPrototypeOf(prototype) === null && prototype.constructor?.name === "Object")
  );
}

/** Reads an own key, so that names such as `constructor` are only data. */
export function getKey<T>(record: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Sets an own key, so that `__proto__` is only data. */
export function setKey(record: Dict, key: string, value: unknown): void {
  if (key !== "__proto__") record[key] = value;
  else Object.defineProperty(record, key, { value, enumerable: true, writable: true, configurable: true });
}

/** `["files", "/a.txt", 0]` as `files["/a.txt"][0]`. */
export function formatPath(keys: readonly PropertyKey[]): string {
  const parts = keys.map((key, index) => {
    if (typeof key !== "string") return `[${String(key)}]`;
    if (!/^[A-Za-z_$][\w$]*$/.test(key)) return `[${JSON.stringify(key)}]`;
    return index === 0 ? key : `.${key}`;
  });
  return parts.join("");
}

/** What a container holds, each with the key that a path shows for it. */
export function childrenOf(value: unknown): [string | number, unknown][] {
  if (Array.isArray(value) || value instanceof Set) return [...[...value].entries()];
  if (value instanceof Map) {
    return [...value].flatMap(([key, item], index): [string | number, unknown][] => [
      [index, key],
      [typeof key === "string" ? key : index, item],
    ]);
  }
  if (value instanceof Error) return Object.entries({ ...value, cause: value.cause });
  return isRecord(value) ? Object.entries(value) : [];
}

/** Where `wanted` lies inside `root`. Only errors need a path, so no hot code keeps one. */
export function pathTo(root: unknown, wanted: unknown, seen = new Set()): PropertyKey[] | undefined {
  if (root === wanted) return [];
  if (typeof root !== "object" || seen.has(root)) return undefined;
  seen.add(root);
  for (const [key, child] of childrenOf(root)) {
    const rest = pathTo(child, wanted, seen);
    if (rest) return [key, ...rest];
  }
  return undefined;
}

/** `{ ...record, ...changes }`. V8 gives each such literal a hidden class of its own, which a hot path cannot afford. */
export function changed<T extends object, Changes extends object>(record: T, changes: Changes): T & Changes {
  return Object.assign({}, record, changes);
}
