import { FileError } from "glassgraph/backends";
import { linesOf } from "../sources.js";

/** The two fields of a SKILL.md that the model is shown, each as one line. */
export interface SkillHeader {
  name?: string;
  description?: string;
}

const FENCE = /^\s*(-{3,}|\.{3})$/;
const KEY = /^["']?([\w-]+)["']?\s*[:：](?!\/\/)(.*)$/s;
const BLOCK = /^[|>][-+\d]{0,2}(\s+#.*)?$/;
const QUOTED = /^("([^"\\]|\\.)*"|'([^']|'')*')(\s+#.*)?$/s;

/**
 * Reads the front matter of a SKILL.md. People type it as `key: text` more often than as YAML: to a YAML parser
 * `Use when: asked` is an error and `Fixes issue #12` is `Fixes issue`. So each field is read by itself, and as
 * YAML only where it is quoted. Fields that nothing here uses cannot spoil a skill.
 */
export async function parseHeader(text: string): Promise<SkillHeader> {
  const fields = fieldsOf(frontMatterOf(text));
  const name = await textOf(fields.get("name")?.map((line) => line.replace(/\s#.*/, "")));
  return { name, description: await textOf(fields.get("description")) };
}

/** The lines between the two fences. What follows them is not looked at. */
function frontMatterOf(text: string): string[] {
  const lines: string[] = [];
  let open: string | undefined;
  for (const line of linesOf(text)) {
    if (open) {
      if (FENCE.test(line) && indentOf(line) <= indentOf(open)) return lines;
      lines.push(line);
    } else if (FENCE.test(line)) open = line;
    else if (line) break;
  }
  if (open) throw invalid('Its front matter has no closing line "---".');
  throw invalid('It must start with a line "---", then name and description.');
}

/** The lines of each top-level field's value, by its key in lower case. */
function fieldsOf(lines: readonly string[]): Map<string, string[]> {
  const margin = indentOf(lines.find((line) => KEY.test(line.trim())));
  const fields = new Map<string, string[]>();
  let value: string[] = [];
  for (const line of lines) {
    const topLevel = indentOf(line) <= margin;
    if (topLevel && line.trimStart().startsWith("#")) continue;
    const [, written, first = ""] = (topLevel && KEY.exec(line.trim())) || [];
    const key = written?.toLowerCase();
    if (key === undefined) value.push(line.trim());
    else if (fields.has(key) && /^(name|description)$/.test(key)) throw invalid(`It gives ${key} twice. Keep one.`);
    else {
      value = [first.trim()];
      fields.set(key, value);
    }
  }
  return fields;
}

async function textOf([first = "", ...rest]: readonly string[] = []): Promise<string | undefined> {
  const isBlock = BLOCK.test(first);
  const typed = (isBlock ? rest : [first, ...rest]).join("\n").trim();
  const text = !isBlock && QUOTED.test(typed) ? await unquote(typed) : typed;
  return text.replace(/[\s\p{Cc}]+/gu, " ").trim() || undefined;
}

/** A backslash that YAML does not know, as in a Windows path, is meant as itself. */
async function unquote(typed: string): Promise<string> {
  const document = (await import("yaml")).parseDocument(typed);
  return document.errors.length === 0 ? String(document.toJS()) : (QUOTED.exec(typed)?.[1] ?? "").slice(1, -1);
}

const indentOf = (line = "") => line.length - line.trimStart().length;

export const invalid = (reason: string) => new FileError("FILE_INVALID", reason);
