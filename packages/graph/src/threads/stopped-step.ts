import { START } from "../core/control.js";
import type { Position } from "../core/position.js";
import { type Result, storedResult } from "../core/result.js";
import type { Run } from "../core/run.js";
import { applyWrites, type StateRules, type Values, type Write } from "../core/state.js";
import type { Journal } from "../journal/journal.js";

// A step that stopped short may have tasks that finished. Their writes wait in the journal until it commits.

/** The state as a caller is shown it: with what those tasks wrote. */
export function valuesSoFar(rules: StateRules, journal: Journal | undefined, at: Position): Values {
  return valuesWith(rules, at, finishedIn(journal, at));
}

export function valuesWith(rules: StateRules, at: Position, finished: readonly Result[]): Values {
  try {
    return applyWrites(rules, at.values, finished);
  } catch {
    // Writes that do not fit together fail the step. The thread must stay readable all the same.
    return at.values;
  }
}

/** Applies an update from outside on top of what those tasks wrote, but for the node whose result it `replaces`. */
export function applyUpdate(run: Run, at: Position, update: readonly Write[], replaces?: string | null) {
  const finished = finishedIn(run.journal, at).filter(({ node }) => node !== replaces);
  const writes = [...finished.flatMap((result) => result.writes), ...update];
  const outcomes = new Map(finished.map(({ id, goto, routes }) => [id, { goto, routes }]));
  const next = at.next.map((task) => (outcomes.has(task.id) ? { ...task, applied: outcomes.get(task.id) } : task));
  return { ...at, next, writes, values: applyWrites(run, at.values, [{ node: START, writes }]) };
}

function finishedIn(journal: Journal | undefined, at: Position): Result[] {
  return at.next.flatMap((task) => storedResult(at, task, journal?.tasks.get(task.id)?.result) ?? []);
}
