import type { RunnableGraph } from "../core/compiled.js";
import { START } from "../core/control.js";
import type { Position } from "../core/position.js";
import type { Run } from "../core/run.js";
import { placeOf } from "../core/topology.js";
import { InvalidOptionError } from "../errors.js";

export type Breakpoints = readonly string[] | "*" | undefined;

export function checkBreakpoints(graph: RunnableGraph, names: Breakpoints = []): void {
  if (names === "*") return;
  if (!Array.isArray(names)) throw new InvalidOptionError('A breakpoint option takes a list of node names, or "*".');
  for (const name of names) {
    if (placeOf(graph.topology, name, "A breakpoint names").action) continue;
    throw new InvalidOptionError(`"${name}" takes no step, so a run cannot be held there. Name a node.`);
  }
}

/**
 * Whether a breakpoint holds the run before its next step. The journal notes each hold, so that a run
 * which an abort or a crash stopped just short of one is held when it goes on.
 */
export function holdsAt({ interruptBefore, interruptAfter, journal, session }: Run, at: Position): boolean {
  if (!journal || !(interruptBefore || interruptAfter) || at.checkpoint?.entry.source !== "loop") return false;
  const next = at.next.map(({ node }) => node);
  if (!includesAny(interruptBefore, next) && !includesAny(interruptAfter, at.checkpoint.entry.ran)) return false;
  const records = at.next.flatMap(({ id }) => journal.tasks.get(id) ?? []);
  // A call that brings answers has come for another subgraph's question.
  if (records.length > 0) return session.answers !== undefined && records.every(({ held }) => held);
  for (const { id } of at.next) session.writer?.add({ type: "pause", task: id, pauses: [], held: true });
  return true;
}

function includesAny(names: Breakpoints, nodes: readonly string[] = []): boolean {
  return nodes.some((node) => node !== START && (names === "*" || names?.includes(node)));
}
