import { type Checkpoint, type Effect, type Journal, NotFoundError, type Task } from "glassgraph/graph";

/** One step of one graph: the tasks that ran, and the state before and after them. */
export interface Step {
  /** Unique in the thread: its checkpoint's id, or for an unfinished step its first task's. */
  readonly id: number;
  /** Its place on its branch, as `metadata.step` and a divergence give it. */
  readonly number: number;
  /** An `unfinished` step has no checkpoint: it runs, waits, failed, or was abandoned for new input. */
  readonly kind: Checkpoint["entry"]["source"] | "unfinished";
  readonly tasks: readonly Task[];
  readonly before?: Checkpoint;
  /** For an unfinished step, the same as `before`. */
  readonly after: Checkpoint;
}

/** The steps that led to `last`, and the unfinished one after it. For a subgraph, those of that one call. */
export function stepsTo(journal: Journal, last = journal.head): Step[] {
  if (!last) return [];
  const line: Checkpoint[] = [];
  for (let at: Checkpoint | undefined = last; at; at = at.ns && at.entry.source === "input" ? undefined : at.parent) {
    line.push(at);
  }
  const fates = fatesOf(journal);
  return line.reverse().flatMap((checkpoint) => {
    const unfinished = checkpoint.entry.next.length > 0 && fates.get(checkpoint) !== "continued";
    const shown = checkpoint === last || checkpoint.entry.next.some(({ id }) => journal.tasks.has(id));
    return unfinished && shown ? [stepInto(checkpoint), stepAfter(checkpoint)] : stepInto(checkpoint);
  });
}

/** The step that made a checkpoint. */
export function stepInto(after: Checkpoint): Step {
  const { id, parent, entry } = after;
  const tasks = entry.source === "loop" ? (parent?.entry.next ?? []) : [];
  return { id, number: entry.step, kind: entry.source, tasks, before: parent, after };
}

/** The work that waits at a checkpoint, as an unfinished step. */
export function stepAfter(before: Checkpoint): Step {
  const { next, step } = before.entry;
  return { id: next[0]?.id ?? before.id, number: step + 1, kind: "unfinished", tasks: next, before, after: before };
}

type Fate = "continued" | "abandoned";
const readings = new WeakMap<Journal, { entries: number; fates: Map<Checkpoint, Fate> }>();

/** What became of each checkpoint's tasks: a later one committed or took them over, or new input dropped them. */
function fatesOf(journal: Journal): ReadonlyMap<Checkpoint, Fate> {
  const { entries = 0, fates = new Map<Checkpoint, Fate>() } = readings.get(journal) ?? {};
  for (const entry of journal.entries.slice(entries)) {
    if (entry.type !== "checkpoint" || !entry.parent) continue;
    const parent = journal.checkpoint(entry.parent);
    if (entry.source === "loop" || entry.next.some(({ id }) => id < entry.id)) fates.set(parent, "continued");
    else if (entry.source !== "fork" && !fates.has(parent)) fates.set(parent, "abandoned");
  }
  readings.set(journal, { entries: journal.entries.length, fates });
  return fates;
}

export function isAbandoned(journal: Journal, { kind, after }: Step): boolean {
  return kind === "unfinished" && fatesOf(journal).get(after) === "abandoned";
}

/** The step with an id, in any graph and on any branch. */
export function stepById(journal: Journal, id: number): Step {
  const made = journal.checkpoints.get(id);
  if (made) return stepInto(made);
  const waiting = [...journal.checkpoints.values()].findLast(({ entry }) => entry.next[0]?.id === id);
  if (waiting) return stepAfter(waiting);
  throw new NotFoundError(`The thread "${journal.threadId}" has no step @${id}. glassgraph history lists them.`);
}

/** The step that a person means: `12` on the branch that ends at `last`, `@57` anywhere, or else the latest. */
export function findStep(journal: Journal, name: string | undefined, last = journal.head): Step {
  const [, at, digits] = /^\s*(@?)(-?\d+)\s*$/.exec(name ?? "") ?? [];
  if (at) return stepById(journal, Number(digits));
  const steps = stepsTo(journal, last);
  const found = steps.findLast(({ number }) => name === undefined || number === Number(digits));
  if (found) return found;
  const range = `${steps[0]?.number} to ${steps.at(-1)?.number}`;
  throw new NotFoundError(`There is no step "${name}". Give a number from ${range}, or an id such as @${last?.id}.`);
}

/** Every effect of a step's tasks, in the order that each task began them. */
export function effectsOf(journal: Journal, { tasks }: Step): Effect[] {
  return tasks.flatMap(({ id }) => journal.tasks.get(id)?.effects ?? []);
}

/** A step and the subgraph calls that it lies in, outermost first. */
export interface NestedStep {
  step: Step;
  calls: readonly Effect[];
}

/** Each of `steps`, followed by the steps of the subgraphs that it called. */
export function* withSubgraphs(
  journal: Journal,
  steps: readonly Step[],
  calls: readonly Effect[] = [],
): Generator<NestedStep> {
  for (const step of steps) {
    yield { step, calls };
    for (const call of effectsOf(journal, step)) {
      if (call.head) yield* withSubgraphs(journal, stepsTo(journal, call.head), [...calls, call]);
    }
  }
}
