import { type Message, textOf } from "glassgraph/agent";
import { type Effect, isRecord, type Journal } from "glassgraph/graph";
import { addedMessages } from "../../inspect/changes.js";
import { labelOf, summarizeStep } from "../../inspect/summary.js";
import { count, preview } from "../../inspect/text.js";
import { safe } from "../../terminal.js";
import type { Lane, Scene } from "./story.js";

export const titleOf = (scene: Scene) =>
  scene.tone === "input" ? "input" : scene.tone === "edit" ? scene.kind : labelOf(scene);

/** What a step did, in the few words that fit beside its name. */
export function gistOf(journal: Journal, scene: Scene): string {
  if (scene.kind === "loop" && scene.tone !== "answered") {
    const calls = scene.effects.filter(({ entry }) => entry.kind === "tool");
    if (scene.tone === "subagent")
      return `called ${count(scene.children.length, calls.length > 0 ? "subagent" : "subgraph")}`;
    if (calls.length > 0) return calls.slice(0, 4).map(gistOfEffect).join(" · ");
    const last = addedMessages(scene).at(-1);
    if (last) return gistOfMessage(last);
  }
  return summarizeStep(journal, scene).text;
}

function gistOfMessage(message: Message): string {
  const calls = message.role === "assistant" ? (message.tool_calls ?? []) : [];
  return preview(textOf(message.content)) || `→ ${[...new Set(calls.map(({ name }) => name))].join(", ")}`;
}

export function gistOfEffect({ entry, input }: Effect): string {
  return entry.kind === "tool" ? `${entry.name} ${mainArgument(input.value)}`.trim() : entry.name;
}

/** A call's first text argument, which is nearly always its path, query or command. */
export function mainArgument(args: unknown): string {
  return preview(Object.values(isRecord(args) ? args : {}).find((value) => typeof value === "string") ?? "");
}

export const nameOf = ({ call }: Lane) => call?.entry.name ?? "main";

/** What a subagent was asked to do. */
export function briefOf({ scenes: [first] }: Lane): string {
  const asked = first && addedMessages(first).findLast(({ role }) => role === "user");
  return asked ? preview(textOf(asked.content), 200) : "";
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const shortNumber = (number: number) => compact.format(number).replace("K", "k");

const dated = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const dateAndTime = (time: number) => dated.format(time);

/** Control codes and changes of direction, which would hide or disguise text, are written out. A CRLF is a line's end. */
export const visible = (text: unknown) => safe(String(text).replace(/\r(?=\n|$)/g, ""));
