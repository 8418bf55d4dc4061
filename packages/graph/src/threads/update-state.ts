import { START } from "../core/control.js";
import { ask, leave, planStep, type Route, type View } from "../core/plan.js";
import { blankPosition, type Move, moveTo, type Position, positionAt } from "../core/position.js";
import type { Run } from "../core/run.js";
import { toWrites, withDefaults } from "../core/state.js";
import { placeOf, type Topology } from "../core/topology.js";
import { InvalidUpdateError } from "../errors.js";
import type { Task } from "../journal/entries.js";
import type { Checkpoint } from "../journal/journal.js";
import { equal } from "../values/compare.js";
import { isUnderWay } from "./branch.js";
import { applyUpdate } from "./stopped-step.js";

type Agenda = Pick<Move, "next" | "waiting">;

/** Adds a checkpoint after `from` with `update` applied, as if the node `asNode` had returned it, or with `null` none. */
export async function updateState(
  run: Run,
  from: Checkpoint | undefined,
  update: unknown,
  asNode?: string | null,
): Promise<Position> {
  if (asNode && asNode !== START && !placeOf(run.graph.topology, asNode, "updateState names").action) {
    throw new InvalidUpdateError(`"${asNode}" is not a node that writes, so an update cannot come from it.`);
  }
  if (from?.ns && run.journal && !isUnderWay(run.journal, from)) {
    throw new InvalidUpdateError(
      `The thread has moved on from the subgraph of checkpoint ${from.id}. Go back to it with fork(config, { values }).`,
    );
  }
  const stored = from ? positionAt(from, from.state.hold()) : blankPosition(run);
  const forks = from !== undefined && from !== (from.call?.head ?? run.journal?.head);
  const next = forks ? stored.next.map((task) => ({ ...task, id: run.journal?.newId() ?? 0 })) : stored.next;
  const author = asNode ?? (from ? undefined : START);
  const base = { ...stored, values: withDefaults(run, stored.values), next };
  const at = applyUpdate(run, base, toWrites(run, update, "updateState"), author);
  const view = run.view(at.values);
  const writers = from?.entry.ran ?? [];
  // Either the update amends what the last step wrote, or it stands for a node that has yet to run.
  const rewrites = author === undefined || (writers.includes(author) && !next.some(({ node }) => node === author));
  const askers = asNode === null ? [] : author ? [author] : writers;
  const { topology } = run.graph;
  const agenda = await (rewrites ? askAgain(topology, at, askers, view) : finishAs(topology, at, author, view));
  return moveTo(run, from, {
    source: "update",
    step: at.step + 1,
    values: at.values,
    ...agenda,
    ran: rewrites ? writers : [author],
    writes: run.call && at.writes,
    forks,
  });
}

/** The last writers' routers decide again on the new state. Whatever else was pending stays. */
async function askAgain(graph: Topology, at: Position, writers: readonly string[], view: View): Promise<Agenda> {
  const askers = writers.flatMap((name) => graph.places.get(name) ?? []);
  const answers = askers.flatMap((place) => place.routers.map((router) => ask(graph, place, router, view)));
  const routes = (await Promise.all(answers)).flat();
  const stands = ({ chosenBy }: Route) => !askers.some(({ name }) => name === chosenBy);
  const waiting = at.waiting.filter(stands);
  // Only `finishAs` makes a plain route wait. Then the last writer belongs to the step that is still under way.
  const midStep = at.waiting.some(({ node, join }) => !join && !graph.places.get(node)?.defer);
  if (midStep || (routes.length === 0 && at.next.length > 0 && at.next.every(stands))) {
    return { next: at.next, waiting: [...waiting, ...routes] };
  }
  const kept = at.next.filter(stands).map((task) => ({ ...task, passed: placeOf(graph, task.node).before.length }));
  return plan(graph, at.next, [...waiting, ...kept, ...routes], view);
}

/** `node` counts as having run. If it was pending, what follows it waits for its siblings; if not, the run jumps there. */
async function finishAs(graph: Topology, at: Position, node: string, view: View): Promise<Agenda> {
  const own = at.next.filter((task) => task.node === node);
  const held = own.some((task) => task.held) ? own.flatMap((task) => task.held ?? []) : graph.onward.get(node);
  const waiting = [...at.waiting, ...(await leave(graph, { node, held }, view))];
  if (own.length === 0) return plan(graph, at.next, waiting, view);
  const siblings = at.next.filter((task) => task.node !== node);
  if (siblings.some(({ applied }) => !applied?.routes)) return { next: siblings, waiting };
  return plan(graph, [], [...waiting, ...siblings.flatMap(({ applied }) => applied?.routes ?? [])], view);
}

/** One of the `earlier` tasks that is planned again stays the same task, with its pauses and finished effects. */
function plan(graph: Topology, earlier: readonly Task[], routes: readonly Route[], view: View): Agenda {
  const known = routes.filter(({ node }) => graph.places.has(node));
  const { next, waiting } = planStep(graph, known, view);
  const unclaimed = new Set(earlier);
  const asEarlier = (route: Route) => {
    for (const task of unclaimed) {
      if (task.node === route.node && equal(task.send, route.send) && unclaimed.delete(task))
        return { ...route, id: task.id, ...(task.applied && { applied: task.applied }) };
    }
    return route;
  };
  return { next: next.map(asEarlier), waiting };
}
