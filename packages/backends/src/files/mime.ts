import type { FileContent } from "./backend.js";

const TYPES = new Map([
  ["css", "text/css"],
  ["csv", "text/csv"],
  ["gif", "image/gif"],
  ["html", "text/html"],
  ["jpeg", "image/jpeg"],
  ["jpg", "image/jpeg"],
  ["js", "text/javascript"],
  ["json", "application/json"],
  ["md", "text/markdown"],
  ["pdf", "application/pdf"],
  ["png", "image/png"],
  ["svg", "image/svg+xml"],
  ["webp", "image/webp"],
]);

export function mimeTypeOf(path: string, content: FileContent = ""): string {
  const known = TYPES.get(path.slice(path.lastIndexOf(".") + 1).toLowerCase());
  return known ?? (typeof content === "string" ? "text/plain" : "application/octet-stream");
}
