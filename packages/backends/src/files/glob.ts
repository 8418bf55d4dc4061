import { createRequire } from "node:module";
import type picomatch from "picomatch";

let loaded: typeof picomatch | undefined;

/** Required and not imported, because routers match paths and cannot wait. */
function library(): typeof picomatch {
  loaded ??= createRequire(import.meta.url)("picomatch") as typeof picomatch;
  return loaded;
}

/** Tests paths against a glob. Wildcards match leading dots and line breaks, and `(group)` is a plain name. */
export function globMatcher(pattern: string, anyCase = false): (path: string) => boolean {
  // picomatch takes "/**/a" to need a folder between the slashes, so both sides go without their first one.
  const glob = escapeNames(fromRoot(pattern));
  if (glob === "") return (path) => path === "/";
  const options = { dot: true, nonegate: true, posix: true, keepQuotes: true, windows: false };
  const matches = library()(glob, { ...options, flags: anyCase ? "si" : "s" });
  return (path) => matches(fromRoot(path));
}

/** picomatch reads `(`, `)` and `|` as a regular expression would, and matches nothing after an open `{`. */
function escapeNames(glob: string): string {
  return glob.replace(/\\.|[@!?*+]\(.*?\)+|([()|]|\{(?!.*\}))/gs, (kept, plain) => (plain ? `\\${plain}` : kept));
}

const fromRoot = (path: string) => (path.startsWith("/") ? path.slice(1) : path);

/** The folder that all matches of an absolute glob lie in, or the path itself if it has no wildcard. */
export function globBase(pattern: string): string {
  return pattern.replace(/(^|\/)[^/]*([*?[{]|[@!+]\().*$/s, "") || "/";
}
