import type { Message, Usage } from "glassgraph/agent";
import { type FileOperation, FilePolicy, filesField, HISTORY_FOLDER, inStateFolder } from "glassgraph/backends";
import { ejectable, equal, Overwrite, type RunnableGraph } from "glassgraph/graph";
import type { Handover } from "../collect/collect.js";
import { changedFiles, type Files } from "../collect/merge.js";
import { writeBehind } from "../collect/merge-value.js";
import type { PermissionLists } from "../files/policy.js";

/** What of the parent's state a subagent works on. */
export interface Sharing {
  /** The fields that it is given and may change, besides `files`. */
  fields?: readonly string[];
  /** Those of `fields` that have a reducer in the parent, which its changes then go through. */
  reduced?: readonly string[];
  /** Those of `fields` that both sides parse alike, so that a value crosses without being parsed again. */
  parsed?: readonly string[];
  /** Which of the state's files it is given, and which it may change. Default: all. */
  allows?(operation: FileOperation, path: string): boolean;
}

/** As `allows`: keeps the parent's offloaded results and summarized history from the subagent. */
export function hidesContextFiles(operation: FileOperation, path: string): boolean {
  return operation === "write" || !inStateFolder(path);
}

/** As `allows`: only what every one of the lists of rules allows. */
export const permittedBy = ejectable(function permittedBy(lists: PermissionLists) {
  const policy = new FilePolicy(...lists);
  return (operation: FileOperation, path: string) => policy.modeOf(operation, path) === "allow";
});

export type State = Readonly<Record<string, unknown>> & {
  messages?: readonly Message[];
  files?: Files;
  usage?: Usage;
  handovers?: Readonly<Record<string, Handover>>;
};

/** The part of its parent's state that a subagent starts with. */
export function sharedWith({ topology }: RunnableGraph, state: State, { fields = [], allows }: Sharing): State {
  const takes = (key: string) => topology.fields.has(key) && (topology.inputKeys?.includes(key) ?? true);
  const keys = ["files", ...fields].filter((key) => takes(key) && state[key] !== undefined);
  const given: State = Object.fromEntries(keys.map((key) => [key, state[key]]));
  const hidden = Object.keys(given.files ?? {}).filter((path) => isHistory(path) || allows?.("read", path) === false);
  if (!given.files || hidden.length === 0) return given;
  // What the reducer has made is not checked again as the subagent's input.
  return { ...given, files: filesField.reducer?.(given.files, Object.fromEntries(hidden.map((path) => [path, null]))) };
}

/** `input` with its shared fields marked, so that the subagent neither adds them to its defaults nor parses them twice. */
export function asOverwrites({ topology }: RunnableGraph, input: State, { fields = [], parsed = [] }: Sharing): State {
  const marked = fields.filter(
    (key) => input[key] !== undefined && (topology.fields.get(key)?.reducer || parsed.includes(key)),
  );
  const values = marked.map((key) => [key, new Overwrite(input[key], { parsed: parsed.includes(key) })]);
  return { ...input, ...Object.fromEntries(values) };
}

/** What an agent has summarized is part of its transcript, which neither side sees of the other. */
const isHistory = (path: string) => path.startsWith(`${HISTORY_FOLDER}/`);

/** What a subagent changed between the state it was `given` and the one it `left`, and the paths that it had no right to. */
export function handoverOf(
  child: RunnableGraph,
  given: State,
  left: State,
  { fields = [], reduced = [], parsed = [], allows }: Sharing,
): { handover?: Handover; refused: string[] } {
  const changes = Object.entries(
    given.files ? changedFiles(given.files, filesLeft(child, given.files, left.files)) : {},
  );
  // A child with a `view` keeps its summarized history to itself. Any other meant its file there to come back.
  const misplaced = (path: string) => isHistory(path) && !child.topology.fields.has("view");
  const refused = changes.flatMap(([path]) => (allows?.("write", path) === false || misplaced(path) ? path : []));
  const files = changes.filter(([path]) => !isHistory(path) && allows?.("write", path) !== false);
  const values = fields
    .filter((key) => Object.hasOwn(left, key) && !equal(given[key], left[key]))
    .map((key) => {
      const change = { base: given[key], next: left[key], ...(parsed.includes(key) && { parsed: true }) };
      return [key, reduced.includes(key) ? { ...change, update: writeBehind(key, change) } : change];
    });
  if (files.length + values.length === 0) return { refused };
  return { refused, handover: { files: Object.fromEntries(files), values: Object.fromEntries(values) } };
}

/** A `files` field of a graph's own making may hold plain text, or only what was written. There, only `null` deletes. */
function filesLeft({ topology }: RunnableGraph, given: Files, left = given): Files {
  if (left === given || topology.fields.get("files") === filesField) return left;
  return filesField.reducer?.(given, filesField.parse?.(left) ?? {}) ?? given;
}
