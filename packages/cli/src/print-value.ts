import type { Content, Message } from "glassgraph/agent";
import { isMessage } from "./inspect/changes.js";
import { toJson } from "./inspect/text.js";
import { print } from "./terminal.js";

/** A named value under its heading. */
export function printField(name: string, value: unknown): void {
  print(`\n${name}`, "cyan");
  printValue(value, "  ");
}

export function printValue(value: unknown, indent = ""): void {
  print(indented(readableText(value), indent));
}

/** A value in full, for a person: text as it is, messages as a transcript, and the rest as JSON. */
export function readableText(value: unknown): string {
  if (typeof value === "string") return value;
  const items = [value].flat();
  if (items.length > 0 && items.every(isMessage)) return items.map(transcriptOf).join("\n");
  const line = toJson(value);
  return line.length <= 100 ? line : toJson(value, 2);
}

/** Every line starts with `indent`, so that recorded text cannot pass for a heading. */
export const indented = (text: string, indent: string) => indent + text.replaceAll("\n", `\n${indent}`);

function transcriptOf(message: Message): string {
  const { role, id } = message;
  const about = role === "tool" ? ` ${message.name} (${message.status}, for ${message.tool_call_id})` : "";
  const calls = role === "assistant" ? (message.tool_calls ?? []) : [];
  const body = [
    role === "assistant" && message.reasoning ? `(reasoning) ${message.reasoning}` : "",
    contentText(message.content),
    ...calls.map((call) => `→ ${call.name} ${toJson(call.args)} (${call.id})`),
  ];
  return `${role}${about} [${id}]\n${indented(body.filter(Boolean).join("\n"), "  ")}`;
}

function contentText(content: Content): string {
  if (typeof content === "string") return content;
  return content
    .map((block) => (block.type === "text" ? block.text : `[${block.type} ${block.mimeType ?? block.url}]`))
    .join("\n");
}
