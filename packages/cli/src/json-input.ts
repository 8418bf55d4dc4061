import { readFileSync } from "node:fs";
import { InvalidOptionError, messageOf } from "glassgraph/graph";

/** JSON that a person gave, as text or as UTF-8 with or without a BOM. `source` names it in an error. */
export function parseJson(given: string | Uint8Array, source: string): unknown {
  try {
    return JSON.parse(typeof given === "string" ? given : new TextDecoder("utf-8", { fatal: true }).decode(given));
  } catch (cause) {
    const wanted = cause instanceof SyntaxError ? "JSON" : "UTF-8";
    throw new InvalidOptionError(`${source} is not valid ${wanted}: ${messageOf(cause)}.`, { cause });
  }
}

/** The value of a JSON option: the text itself, or after `@` the name of a file that holds it. */
export function jsonOption(text: string | undefined, flag: string): unknown {
  if (text === undefined) return undefined;
  return text.startsWith("@") ? parseJson(readFileSync(text.slice(1)), text.slice(1)) : parseJson(text, flag);
}
