import type { Effect } from "glassgraph/graph";
import type { Scene, Story } from "./story.js";

export interface Hit {
  scene: Scene;
  /** The match, with some of the text on either side. */
  excerpt: string;
}

export const MOST_HITS = 500;

/** What is typed is sought as it stands, in either case. The one group lets `split` keep the matches. */
export function patternOf(query = ""): RegExp | undefined {
  return query.trim() ? new RegExp(`(${query.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "iu") : undefined;
}

/** The steps that brought a match into the thread. It reads patches, so each text is looked at once. */
export function search({ scenes, journal }: Story, pattern: RegExp): Hit[] {
  const hits: Hit[] = [];
  for (const scene of scenes) {
    const records = scene.tasks.map(({ id }) => journal.tasks.get(id));
    const match = firstMatch(pattern, [
      scene.kind !== "unfinished" && scene.after.entry.patch,
      scene.effects.map(broughtBy),
      records.map((record) => [record?.error, record?.pauses?.map(({ value }) => value), record?.answers]),
      scene.tasks.map(({ node }) => node),
    ]);
    if (match && hits.push({ scene, excerpt: excerptOf(match) }) === MOST_HITS) break;
  }
  return hits;
}

/** A request's messages are left out: they were found in the steps that wrote them. */
function broughtBy({ entry: { kind, name, input }, result, error }: Effect): unknown {
  if (kind === "graph") return name;
  if (kind !== "model" || !input) return [name, input, result, error];
  const parts = "keys" in input ? input.keys : "set" in input ? Object.entries(Object(input.set)) : [];
  return [result, error, parts.filter(([key]) => key !== "messages").map(([, part]) => part)];
}

function firstMatch(pattern: RegExp, value: unknown): RegExpExecArray | null {
  if (typeof value === "string") return pattern.exec(value);
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return null;
  const items = Array.isArray(value) || value instanceof Map || value instanceof Set ? value : Object.values(value);
  for (const item of items) {
    const match = firstMatch(pattern, item);
    if (match) return match;
  }
  return null;
}

export function excerptOf({ input, index, 0: match }: RegExpExecArray, before = 14): string {
  return (index > before ? "…" : "") + input.slice(Math.max(0, index - before), index + match.length + 80);
}
