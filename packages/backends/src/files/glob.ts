import { createRequire } from "node:module";
import type picomatch from "picomatch";

let loaded: typeof picomatch | undefined;

/** Required and not imported, because routers match paths and cannot wait. */
function library(): typeof picomatch {
  loaded ??= createRequire(import.meta.url)("picomatch") as typeof picomatch;
  return loaded;
}

/** Tests paths against a glob. Wildcards match leading dots and line breaks, and `(group)` is a plain name. */
export function globMatcher(pattern: string): (path: string) => boolean {
  const plain = pattern.replace(/(?<![@!?*+\\])\(([^()|]*)\)/g, "\\($1\\)");
  const matches = library()(plain, { dot: true, nonegate: true, posix: true, flags: "s", windows: false });
  return (path) => matches(path);
}

/** The folder that all matches of an absolute glob lie in, or the path itself if it has no wildcard. */
export function globBase(pattern: string): string {
  return pattern.replace(/(^|\/)[^/]*([*?[{]|[@!+]\().*$/s, "") || "/";
}
