import type { Effect } from "glassgraph/graph";
import { rootedPath } from "../../inspect/blame.js";
import type { Scene, Story } from "./story.js";

/** A file tool's change, as far as its arguments tell. It is all that the journal has of a file outside the state. */
export interface Edit {
  path: string;
  verb: "written" | "edited" | "deleted";
  before: string;
  after: string;
}

/** The change that a call asks for, if it is to one of the file tools. */
export function editIn(name: string, args: unknown): Edit | undefined {
  const { file_path, content = "", old_string = "", new_string = "" } = Object(args);
  if (![file_path, content, old_string, new_string].every((arg) => typeof arg === "string")) return undefined;
  const path = rootedPath(file_path);
  if (name === "write_file") return { path, verb: "written", before: "", after: content };
  if (name === "edit_file") return { path, verb: "edited", before: old_string, after: new_string };
  return name === "delete" ? { path, verb: "deleted", before: "", after: "" } : undefined;
}

export interface MadeEdit extends Edit {
  scene: Scene;
  effect: Effect;
}

/** The changes made to files outside the state, by path and in order. */
export function outsideEdits({ scenes }: Story): Map<string, MadeEdit[]> {
  const byPath = new Map<string, MadeEdit[]>();
  for (const scene of scenes) {
    for (const effect of scene.effects) {
      const { message, command } = Object(effect.result);
      if (effect.entry.kind !== "tool" || message?.status !== "success" || command?.update.files) continue;
      const edit = editIn(effect.entry.name, effect.input.value);
      if (!edit) continue;
      const edits = byPath.get(edit.path) ?? [];
      edits.push({ ...edit, scene, effect });
      byPath.set(edit.path, edits);
    }
  }
  for (const edits of byPath.values()) edits.sort((a, b) => a.effect.entry.id - b.effect.entry.id);
  return byPath;
}
