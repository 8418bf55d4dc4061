import type { Backend, BackendScope } from "./backend.js";
import { CompositeBackend } from "./composite.js";
import { FilesystemBackend } from "./disk.js";
import { folderHolds, follow, pathIn } from "./host-paths.js";
import { rebase } from "./paths.js";
import { StoreBackend } from "./store.js";

/** One folder of files, by its path in one backend and in another. */
export interface Alias {
  here: string;
  there: string;
}

/** The folders that two backends both reach, on one disk or in one store, under different paths. */
export function aliasesOf(backend: Backend, other: Backend, scope: BackendScope): Alias[] {
  const aliases = mountsOf(backend).flatMap((here) =>
    mountsOf(other).flatMap((there) => {
      const shared = overlapOf(here.backend, there.backend, scope);
      return shared
        ? { here: rebase(shared.here, "/", here.folder), there: rebase(shared.there, "/", there.folder) }
        : [];
    }),
  );
  return aliases.filter(({ here, there }) => here !== there);
}

function mountsOf(backend: Backend, folder = "/"): { folder: string; backend: Backend }[] {
  if (!(backend instanceof CompositeBackend)) return [{ folder, backend }];
  const routed = backend.routes.flatMap((route) => mountsOf(route.backend, rebase(route.folder, "/", folder)));
  return [...routed, ...mountsOf(backend.fallback, folder)];
}

function overlapOf(a: Backend, b: Backend, scope: BackendScope): Alias | undefined {
  if (a instanceof StoreBackend && b instanceof StoreBackend && a.sharesIn(scope, b)) return { here: "/", there: "/" };
  if (!(a instanceof FilesystemBackend && b instanceof FilesystemBackend)) return undefined;
  const [own, other] = [follow(a.rootDir), follow(b.rootDir)];
  if (folderHolds(own, other)) return { here: pathIn(own, other), there: "/" };
  return folderHolds(other, own) ? { here: "/", there: pathIn(other, own) } : undefined;
}
