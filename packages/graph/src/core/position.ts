import { shapeOf } from "../inspect/shape.js";
import type { CheckpointEntry, Task } from "../journal/entries.js";
import { ancestry } from "../journal/excerpt.js";
import type { Checkpoint } from "../journal/journal.js";
import { packRoutes, unpackRoutes } from "../journal/packed-routes.js";
import type { JournalWriter } from "../journal/writer.js";
import { movedMembers } from "../subgraphs/members.js";
import { diff } from "../values/diff.js";
import { mapped } from "../values/mapped.js";
import { changed } from "../values/path.js";
import type { Route } from "./plan.js";
import type { Run } from "./run.js";
import { type StateRules, startOfRun, type Values, type Write } from "./state.js";
import type { Topology } from "./topology.js";

/** Where a run stands between two steps. */
export interface Position {
  readonly values: Values;
  readonly step: number;
  readonly next: readonly Task[];
  readonly waiting: readonly Route[];
  /** Absent without a checkpointer. */
  readonly checkpoint?: Checkpoint;
}

/** A position to be. A route in `next` that has an id is a task carried over, with all it has done. */
export interface Move extends Pick<CheckpointEntry, "source" | "step" | "ran" | "writes" | "mail"> {
  values: Values;
  next: readonly (Route & { id?: number })[];
  waiting: readonly Route[];
  /** Whether `from` is not the head, so that what its tasks did belongs to another branch. */
  forks?: boolean;
}

/** Moves on from `from`, and adds the checkpoint to the journal. The caller flushes it. */
export function moveTo(run: Run, from: Checkpoint | undefined, move: Move): Position {
  const { journal, session } = run;
  const { values, step, waiting } = move;
  const id = journal?.newId() ?? 0;
  const next = mapped(move.next, (route) =>
    changed(route, { id: route.id ?? journal?.newId() ?? ++session.lastTaskId }),
  );
  const checkpoint = journal && session.writer && addCheckpoint(run, session.writer, from, move, id, next);
  return { values, step, next, waiting, checkpoint };
}

function addCheckpoint(
  run: Run,
  writer: JournalWriter,
  from: Checkpoint | undefined,
  move: Move,
  id: number,
  next: Task[],
) {
  const { journal } = writer;
  const { values, step, waiting } = move;
  // A subgraph's input is mostly its parent's state, so its first step is stored as a change to that.
  const opening = from && !from.parent && run.caller?.at.checkpoint;
  const base = opening || from;
  const shape = shapeText(run.graph.topology);
  const entersCall = run.call !== undefined && from?.call !== run.call;
  const notes = run.caller ? undefined : run.session.takeNotes(move.source);
  writer.add({
    type: "checkpoint",
    id,
    parent: from?.id,
    base: opening ? opening.id : undefined,
    patch: base ? diff(base.state.value, values) : { set: values },
    source: move.source,
    step,
    at: Date.now(),
    ran: move.ran,
    next: packRoutes(next, values),
    waiting: waiting.length > 0 ? packRoutes(waiting, values) : undefined,
    call: entersCall ? run.call?.entry.id : undefined,
    ns: from ? undefined : run.namespace.join("|") || undefined,
    shape: shape === from?.shape ? undefined : shape,
    writes: move.writes,
    members: from && !move.forks ? movedMembers(journal, from) : undefined,
    mail: move.mail,
    metadata: notes?.metadata,
    inbox: notes?.inbox,
  });
  const checkpoint = journal.checkpoint(id);
  checkpoint.state.hold(values);
  from?.state.release();
  return checkpoint;
}

/** The position that a checkpoint stands for. */
export function positionAt(checkpoint: Checkpoint, values = checkpoint.state.value): Position {
  const { step, next, waiting = [] } = checkpoint.entry;
  return { values, step, next: unpackRoutes(next, values), waiting: unpackRoutes(waiting, values), checkpoint };
}

/** Where a thread stands before its first checkpoint. */
export function blankPosition(rules: StateRules): Position {
  return { values: startOfRun(rules, {}), step: -1, next: [], waiting: [] };
}

/** All that a graph used as a node has written in this call. */
export function writesUpTo(last: Checkpoint): Write[] {
  return ancestry(last, ({ call }) => call === last.call).flatMap(({ entry }) => entry.writes ?? []);
}

const shapes = new WeakMap<Topology, string>();

function shapeText(graph: Topology): string {
  const text = shapes.get(graph) ?? JSON.stringify(shapeOf(graph));
  shapes.set(graph, text);
  return text;
}
