import { ancestry, type Effect, equal, isRecord, type Journal, type Task } from "glassgraph/graph";
import { isMessage, type Patch, type Path, patchesOf, piecesIn } from "./changes.js";
import { effectsOf, type NestedStep, type Step, stepInto, stepsTo, withSubgraphs } from "./steps.js";

/** The step that last changed a state key, and each item or field directly inside it. */
export interface Blame {
  step: Step;
  /** The step that last replaced it whole, which stands for each part that `parts` lacks. */
  since: Step;
  parts: Map<string | number, Step>;
}

/** Who last changed each key of the state after `last`. It reads each patch once. */
export function blameState(last: Step): Map<string, Blame> {
  const blames = new Map<string, Blame>();
  for (const step of ancestry(last.after).map(stepInto)) {
    for (const [key, patch] of ownPatches(step)) {
      const known = blames.get(key);
      if (!patch) blames.delete(key);
      else if (known) follow(known, patch, step, key);
      else blames.set(key, { step, since: step, parts: new Map() });
    }
  }
  return blames;
}

export const blameOfPart = ({ parts, since }: Blame, part: string | number): Step => parts.get(part) ?? since;

/** A subgraph's first step is stored as a change to its parent graph's state, so it is compared by value. */
function ownPatches(step: Step): [string, Patch | undefined][] {
  if (!step.after.entry.base) return patchesOf(step);
  const before = Object(step.before?.state.value);
  const fields = Object.entries(Object(step.after.state.value));
  return fields.filter(([key, value]) => !equal(before[key], value)).map(([key, set]) => [key, { set }]);
}

function follow(blame: Blame, patch: Patch, step: Step, key: string): void {
  const { parts } = blame;
  blame.step = step;
  if ("keys" in patch) for (const [field] of patch.keys) parts.set(field, step);
  else if ("keep" in patch) {
    const moved = piecesIn(patch).flatMap((piece) => {
      if ("count" in piece) return Array.from({ length: piece.count }, (_, i) => blameOfPart(blame, piece.from + i));
      return "add" in piece ? piece.add.map(() => step) : step;
    });
    for (const [index, author] of moved.entries()) parts.set(patch.keep + index, author);
  } else {
    // A record whose keys changed order is stored whole, though its fields may be as they were.
    const after = "set" in patch && isRecord(patch.set) ? patch.set : {};
    const before = Object.keys(after).length > 0 ? Object(Object(step.before?.state.value)[key]) : {};
    const same = Object.keys(after).filter(
      (field) => Object.hasOwn(before, field) && equal(before[field], after[field]),
    );
    blame.parts = new Map(same.map((field) => [field, blameOfPart(blame, field)]));
    blame.since = step;
  }
}

/** `step` with only those of its parallel tasks that wrote the value at `path`, as far as their writes tell. */
export function writersOf(journal: Journal, step: Step, [key, part]: Path, value: unknown): Step {
  const writes = ({ id }: Task) => journal.tasks.get(id)?.result?.writes.filter((write) => write.key === key) ?? [];
  const holdsPart = ({ patch }: { patch?: Patch }) => {
    const written = patch && "set" in patch ? patch.set : undefined;
    if (typeof part === "string") return Object.hasOwn(Object(written), part);
    return [written].flat().some((item) => equal(item, value) || (isMessage(value) && Object(item).id === value.id));
  };
  const ofKey = step.tasks.filter((task) => !journal.tasks.get(task.id)?.result || writes(task).length > 0);
  const ofPart = part === undefined ? [] : ofKey.filter((task) => writes(task).some(holdsPart));
  return { ...step, tasks: [ofPart, ofKey].find((tasks) => tasks.length > 0) ?? step.tasks };
}

export const EDITING_TOOLS = ["write_file", "edit_file", "delete"];

export interface FileEdit extends NestedStep {
  call: Effect;
}

/**
 * The last call of a file tool that changed each path, in subagents too. It finds the files that are not in the state.
 * `folder` is the agent's folder on its host, by whose path a call may also name a file.
 */
export function blameFiles(journal: Journal, last: Step, folder?: string): Map<string, FileEdit> {
  const steps = stepsTo(journal, last.after).filter((step) => step.number <= last.number);
  const all = [...withSubgraphs(journal, steps)].flatMap((nested) =>
    effectsOf(journal, nested.step)
      .filter(isEdit)
      .map((call) => ({ ...nested, call })),
  );
  const edits = new Map<string, FileEdit>();
  for (const edit of all.sort((a, b) => a.call.entry.id - b.call.entry.id)) {
    const path = rootedPath(String(Object(edit.call.input.value).file_path), folder);
    const inside =
      edit.call.entry.name === "delete" ? [...edits.keys()].filter((known) => known.startsWith(`${path}/`)) : [];
    for (const changed of [path, ...inside]) edits.set(changed, edit);
  }
  return edits;
}

function isEdit({ entry, result }: Effect): boolean {
  return entry.kind === "tool" && EDITING_TOOLS.includes(entry.name) && Object(result).message?.status === "success";
}

/** `./src//a.ts` as `/src/a.ts`, the way that the file tools name it. */
export function rootedPath(path: string, folder?: string): string {
  const names: string[] = [];
  const inner = folder && path.startsWith(`${folder}/`) ? path.slice(folder.length) : path;
  for (const name of inner.split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return `/${names.join("/")}`;
}
