import { START } from "../core/control.js";
import { Scope } from "../core/scope.js";
import type { Values } from "../core/state.js";
import type { Checkpoint, Effect, Journal } from "../journal/journal.js";

/** How far an effect got before new input abandoned its step. */
export interface AbandonedEffect extends Pick<Effect, "status" | "result"> {
  kind: string;
  name: string;
  key?: string;
  /** If it had called a subgraph: that one's input, the state that it got to, and the effects of its next step. */
  subgraph?: { input: unknown; values: Values; effects: AbandonedEffect[] };
}

/** The effects of the step that this run's input abandoned, so that a node can tell what became of them. */
export function abandonedEffects(): AbandonedEffect[] {
  const scope = Scope.current();
  const journal = scope?.run.journal;
  let at = scope?.at.checkpoint;
  while (at && at.entry.source !== "input") at = at.parent;
  // Earlier inputs may themselves have been abandoned before any node ran.
  while (at && (at.entry.source === "input" || at.entry.ran?.includes(START))) at = at.parent;
  return journal && at ? effectsAfter(journal, at) : [];
}

/** The effects of the step that starts at a checkpoint. */
export function effectsAfter(journal: Journal, at: Checkpoint): AbandonedEffect[] {
  const effects = at.entry.next.flatMap(({ id }) => journal.tasks.get(id)?.effects ?? []);
  const calls = new Map(effects.filter(({ head }) => head).map((call) => [call.entry.within, call]));
  return effects.map(({ entry: { id, kind, name, key }, status, result }) => {
    const call = calls.get(id);
    const subgraph = call?.head && {
      input: call.input.value,
      values: call.head.state.value,
      effects: effectsAfter(journal, call.head),
    };
    return { kind, name, key, status, result, subgraph };
  });
}
