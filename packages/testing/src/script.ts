import { InvalidOptionError } from "glassgraph/graph";

export function checkScript(script: unknown): void {
  if (typeof script === "function" || Array.isArray(script)) return;
  throw new InvalidOptionError("A script is a list of replies, or a function.");
}

/** A reply's text in the pieces that it is streamed in. */
export const words = (text = "") => text.match(/\s*\S+\s*|\s+/g) ?? [];
