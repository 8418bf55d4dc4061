import { InvalidOptionError } from "glassgraph/graph";
import {
  type Backend,
  type BackendScope,
  type FileContent,
  FileError,
  type FileStat,
  streamFrom,
  walkIn,
} from "./backend.js";
import { FilesystemBackend } from "./disk.js";
import { entriesOf, isWithin, normalizePath, rebase } from "./paths.js";
import { StoreBackend } from "./store.js";

interface Route {
  readonly folder: string;
  readonly backend: Backend;
}

/** Sends each path to the backend of the longest route that holds it, less that route, and the rest to `fallback`. */
export class CompositeBackend implements Backend {
  /** Longest first. */
  readonly routes: readonly Route[];
  readonly execute?: NonNullable<Backend["execute"]>;

  constructor(
    readonly fallback: Backend,
    routes: Readonly<Record<string, Backend>> = {},
  ) {
    this.routes = Object.entries(routes)
      .map(([folder, backend]) => ({ folder: normalizePath(folder), backend }))
      .sort((a, b) => b.folder.length - a.folder.length);
    checkRoutes([...this.routes, { folder: "/", backend: fallback }]);
    this.execute = fallback.execute?.bind(fallback);
  }

  async stat(path: string, scope: BackendScope): Promise<FileStat | undefined> {
    if (this.routesWithin(path).length > 0) return { kind: "folder" };
    return this.send(path, scope, (backend, ...at) => backend.stat(...at));
  }

  read(path: string, scope: BackendScope) {
    return this.send(path, scope, (backend, ...at) => backend.read(...at));
  }

  write(path: string, content: FileContent, version: unknown, scope: BackendScope) {
    return this.send(path, scope, (backend, inner, mounted) => backend.write(inner, content, version, mounted));
  }

  async delete(path: string, scope: BackendScope) {
    const [route] = this.routesWithin(path);
    if (route) throw new FileError("FILE_DENIED", `${route.folder} cannot be deleted, only what is in it.`);
    return this.send(path, scope, (backend, ...at) => backend.delete(...at));
  }

  async list(folder: string, scope: BackendScope) {
    const below = this.routesWithin(folder).filter((route) => route.folder !== folder);
    const mounts = entriesOf(
      folder,
      below.map((route) => `${route.folder}/`),
    );
    const own = await this.send(folder, scope, (backend, ...at) => backend.list(...at));
    return [...own.filter(({ name }) => !mounts.some((mount) => mount.name === name)), ...mounts];
  }

  stream(path: string, scope: BackendScope) {
    return this.send(path, scope, streamFrom);
  }

  async walk(folder: string, scope: BackendScope, containing?: string) {
    const starts = new Set([folder, ...this.routesWithin(folder).map((route) => route.folder)]);
    const found = [...starts].map(async (start) => {
      const mount = this.routeOf(start).folder;
      const paths = await this.send(start, scope, (backend, ...at) => walkIn(backend, ...at, containing));
      return paths.map((path) => rebase(path, "/", mount)).filter((path) => this.routeOf(path).folder === mount);
    });
    return (await Promise.all(found)).flat();
  }

  async realPath(path: string, scope: BackendScope) {
    const real = await this.send(path, scope, (backend, inner, at) => backend.realPath?.(inner, at) ?? inner);
    return rebase(real, "/", this.routeOf(path).folder);
  }

  resolvePath(typed: string) {
    return this.routeOf(typed).folder === "/" ? (this.fallback.resolvePath?.(typed) ?? typed) : typed;
  }

  private routeOf(path: string): Route {
    return this.routes.find(({ folder }) => isWithin(path, folder)) ?? { folder: "/", backend: this.fallback };
  }

  private routesWithin(path: string): Route[] {
    return this.routes.filter(({ folder }) => isWithin(folder, path));
  }

  private send<T>(path: string, scope: BackendScope, use: (to: Backend, path: string, scope: BackendScope) => T): T {
    const { folder, backend } = this.routeOf(path);
    return use(backend, rebase(path, folder, "/"), { ...scope, mount: rebase(folder, "/", scope.mount ?? "/") });
  }
}

/** Whether `path` leads to a disk or a store. A backend of the user's own may keep its files anywhere, the state too. */
export function leavesState(backend: Backend, path: string): boolean {
  if (!(backend instanceof CompositeBackend))
    return backend instanceof FilesystemBackend || backend instanceof StoreBackend;
  const route = backend.routes.find(({ folder }) => isWithin(path, folder));
  return route ? leavesState(route.backend, rebase(path, route.folder, "/")) : leavesState(backend.fallback, path);
}

function checkRoutes(routes: readonly Route[]): void {
  for (const [index, { folder, backend }] of routes.entries()) {
    checkBackend(backend, `The backend for ${folder}`);
    for (const other of routes.slice(0, index)) {
      if (other.folder === folder) throw new InvalidOptionError(`Two backends are given for ${folder}. Keep one.`);
      if (backend instanceof StoreBackend && other.backend instanceof StoreBackend && backend.sharesWith(other.backend))
        throw new InvalidOptionError(
          `${folder} and ${other.folder} would overwrite each other's files. Give each StoreBackend its own namespace.`,
        );
    }
  }
}

const METHODS = ["stat", "read", "write", "delete", "list"];

export function checkBackend(backend: Backend, what: string): void {
  const missing = METHODS.filter((key) => typeof Object(backend)[key] !== "function");
  if (missing.length === 0) return;
  const why = backend instanceof Promise ? "is a promise. Await it first" : `lacks the methods ${missing.join(", ")}`;
  throw new InvalidOptionError(`${what} ${why}.`);
}
