/** Leaves room for the indentation and the key that will stand before a group. */
const WIDTH = 100;

/** Items between brackets: on one line if they fit, and else one to a line. */
export function group(open: string, items: readonly string[], close: string): string {
  const pad = open === "{" && items.length > 0 ? " " : "";
  const line = `${open}${pad}${items.join(", ")}${pad}${close}`;
  return fits(line) ? line : `${open}\n${indent(items.map((item) => `${item},`).join("\n"))}\n${close}`;
}

/** A call. Its last argument may run over several lines while the others stay on the first. */
export function call(callee: string, args: readonly string[]): string {
  const head = `${callee}(${args.join(", ")})`;
  const [first = ""] = head.split("\n");
  const hugs = args.slice(0, -1).every(fits) && /^[[{]\n/.test(args.at(-1) ?? "") && fits(first);
  return hugs ? head : group(`${callee}(`, args, ")");
}

const fits = (text: string) => text.length <= WIDTH && !text.includes("\n");

export function indent(text: string): string {
  return text.replace(/(^|\n)(?=[^\n])/g, "$1  ");
}

export function property(key: string, value: string): string {
  // Written any other way, this key would set the object's prototype.
  if (key === "__proto__") return `["__proto__"]: ${value}`;
  if (!/^[A-Za-z_$][\w$]*$/.test(key)) return `${JSON.stringify(key)}: ${value}`;
  return key === value && !/^(true|false|null|undefined)$/.test(key) ? key : `${key}: ${value}`;
}

/** Long text as a template literal, so that its lines stay lines. */
export function template(text: string): string {
  const escaped = text.replace(/[\\`]|\$\{/g, "\\$&");
  return `\`${escaped.replace(/[\r\p{Cs}]/gu, (char) => JSON.stringify(char).slice(1, -1))}\``;
}

/** Text that cannot end the comment it stands in. */
export function comment(text: string): string {
  return text.replace(/\s+/g, " ").replaceAll("*/", "* /");
}

/** `general-purpose tools` as `generalPurposeTools`. */
export function camelCase(phrase: string): string {
  const [first = "part", ...rest] = wordsOf(phrase);
  return first + rest.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("");
}

/** `todos prompt` as `TODOS_PROMPT`. */
export function upperCase(phrase: string): string {
  return wordsOf(phrase).join("_").toUpperCase() || "TEXT";
}

function wordsOf(phrase: string): string[] {
  const spaced = phrase.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").replace(/^\P{ID_Start}+/u, "");
  return spaced.toLowerCase().match(/(?:(?!_)\p{ID_Continue})+/gu) ?? [];
}
