import { type Checkpoint, type Effect, type Failure, type Journal, START } from "glassgraph/graph";
import type { Branch } from "../../inspect/branches.js";
import { effectsOf, isAbandoned, type Step, stepsTo } from "../../inspect/steps.js";
import { answersOf } from "../../inspect/summary.js";

/** A step in its place in the story. */
export interface Scene extends Step {
  /** What mostly happened in it, which gives it its colour and icon. */
  readonly tone:
    | "input"
    | "model"
    | "tool"
    | "subagent"
    | "node"
    | "edit"
    | "answered"
    | "paused"
    | "failed"
    | "pending";
  readonly lane: Lane;
  /** Its place in `lane.scenes`. */
  readonly index: number;
  readonly effects: readonly Effect[];
  readonly children: Lane[];
}

/** The steps of the root graph, or of one call of a subgraph. */
export interface Lane {
  readonly scenes: Scene[];
  readonly depth: number;
  readonly call?: Effect;
  readonly caller?: Scene;
}

/** One branch of a thread, with its subagents' steps nested inside. */
export class Story {
  readonly root: Lane;
  /** Every step, each before the steps of its subagents. */
  readonly scenes: Scene[] = [];
  /** By a step's id and its first task's, so that a link to unfinished work leads to the step that it became. */
  readonly byId = new Map<number, Scene>();
  /** What each task threw, also in attempts that it got over. */
  readonly errors = new Map<number, Failure[]>();

  constructor(
    readonly journal: Journal,
    readonly branch: Branch,
  ) {
    for (const entry of journal.entries) {
      if (entry.type === "error") this.errors.set(entry.task, [...(this.errors.get(entry.task) ?? []), entry.error]);
    }
    this.root = this.lane(branch.last);
  }

  private lane(last: Checkpoint, call?: Effect, caller?: Scene): Lane {
    const lane: Lane = { scenes: [], depth: caller ? caller.lane.depth + 1 : 0, call, caller };
    for (const step of stepsTo(this.journal, last)) {
      // A step that only takes the input is shown as one with the next, which applies it.
      if (step.kind === "input") continue;
      const effects = effectsOf(this.journal, step);
      const tone = toneOf(this.journal, step, effects);
      const scene: Scene = { ...step, tone, lane, index: lane.scenes.length, effects, children: [] };
      lane.scenes.push(scene);
      this.scenes.push(scene);
      this.byId.set(step.id, scene);
      if (step.tasks[0]) this.byId.set(step.tasks[0].id, scene);
      if (step.before?.entry.source === "input") this.byId.set(step.before.id, scene);
      for (const effect of effects) if (effect.head) scene.children.push(this.lane(effect.head, effect, scene));
    }
    return lane;
  }
}

function toneOf(journal: Journal, step: Step, effects: readonly Effect[]): Scene["tone"] {
  const { kind, tasks } = step;
  if (kind === "unfinished") {
    if (tasks.some(({ id }) => journal.tasks.get(id)?.error)) return "failed";
    return journal.pendingPauses(tasks).length > 0 && !isAbandoned(journal, step) ? "paused" : "pending";
  }
  if (kind !== "loop") return "edit";
  if (tasks[0]?.node === START) return "input";
  const has = (kind: string) => effects.some(({ entry }) => entry.kind === kind);
  if (has("graph")) return "subagent";
  if (answersOf(journal, step).length > 0) return "answered";
  return has("model") ? "model" : has("tool") ? "tool" : "node";
}

export const stateAt = (checkpoint?: Checkpoint): Record<string, unknown> => Object(checkpoint?.state.value);

/** The subagent calls that a step lies inside, outermost first. */
export function lanesAround({ lane }: Scene): Lane[] {
  return lane.caller ? [...lanesAround(lane.caller), lane] : [];
}

/** A line of the step list. */
export type Row = Scene | Lane;

export const isScene = (row: Row | Effect): row is Scene => "tone" in row;

/** The steps in order, with a line for each subagent call, and under it the steps of those that are open. */
export function rowsOf(lane: Lane, isOpen: (lane: Lane) => boolean, rows: Row[] = []): Row[] {
  for (const scene of lane.scenes) {
    rows.push(scene);
    for (const child of scene.children) {
      rows.push(child);
      if (isOpen(child)) rowsOf(child, isOpen, rows);
    }
  }
  return rows;
}
