import { START } from "../control.js";
import { InvalidUpdateError } from "../errors.js";
import type { Checkpoint } from "../journal/journal.js";
import { ask, leave, planStep, type Route, type View } from "../plan.js";
import { applyWrites, startOfRun, toWrites, type Values, withDefaults } from "../state.js";
import { placeOf } from "../topology.js";
import { equal } from "../values/compare.js";
import { moveTo, type Position, positionAt } from "./position.js";
import type { Run } from "./run.js";

type Pending = Route & { id?: number };

/** Adds a checkpoint after `from` with `update` applied, as if the node `asNode` had returned it, or with `null` none. */
export async function updateState(
  run: Run,
  from: Checkpoint | undefined,
  update: unknown,
  asNode?: string | null,
): Promise<Position> {
  const { topology } = run.graph;
  if (asNode && asNode !== START && !placeOf(topology, asNode, "updateState names").action) {
    throw new InvalidUpdateError(`"${asNode}" is not a node that writes, so an update cannot come from it.`);
  }
  const at: Position = from
    ? positionAt(from, from.state.hold() as Values)
    : { values: startOfRun(run, {}), step: -1, next: [], waiting: [] };
  const writes = toWrites(run, update, "updateState");
  const values = applyWrites(run, withDefaults(run, at.values), [{ node: START, writes }]);
  const view = { values, config: run.config, storable: run.storable };
  const forks = from !== undefined && from !== (from.call?.head ?? run.journal?.head);
  const pending: Pending[] = forks ? at.next.map(({ id: _, ...route }) => route) : [...at.next];
  const author = asNode ?? (from ? undefined : START);
  const writers = from?.entry.ran ?? [];
  const rewrites = author === undefined || (writers.includes(author) && !pending.some(({ node }) => node === author));
  const { kept, routes } = rewrites
    ? await askAgain(run, asNode === null ? [] : author ? [author] : writers, pending, view)
    : await finishAs(run, author, pending, view);

  const planned = planStep(topology, [...at.waiting.filter(({ node }) => topology.places.has(node)), ...routes], view);
  const unchanged = new Set(pending.filter((task) => !kept.includes(task) && task.node !== author));
  const added = planned.next
    .filter(({ node, send }) => send || !kept.some((task) => task.node === node && !task.send))
    .map((route) => takeSame(unchanged, route));
  // With work still pending, what waited goes on waiting.
  const holdsOn = kept.length > 0 && routes.length === 0;
  const agenda = holdsOn
    ? { next: kept, waiting: at.waiting }
    : { next: [...kept, ...added], waiting: planned.waiting };
  return moveTo(run, from, {
    source: "update",
    step: at.step + 1,
    values,
    ...agenda,
    ran: rewrites ? writers : [author],
    writes: run.call && writes,
    forks,
  });
}

/** The last writers' routers decide again on the new state. Whatever else was pending stays. */
async function askAgain(run: Run, writers: readonly string[], pending: Pending[], view: View) {
  const { topology } = run.graph;
  const askers = writers.filter((name) => topology.places.has(name));
  const answers = askers
    .map((name) => placeOf(topology, name))
    .flatMap((place) => place.routers.map((router) => ask(topology, place, router, view)));
  const kept = pending.filter(({ chosenBy }) => chosenBy === undefined || !askers.includes(chosenBy));
  return { kept, routes: (await Promise.all(answers)).flat() };
}

/** `node` counts as having run. If it was pending its siblings stay; if not, the run jumps to what follows it. */
async function finishAs(run: Run, node: string, pending: Pending[], view: View) {
  const { topology } = run.graph;
  const own = pending.filter((task) => task.node === node);
  const held = own.some((task) => task.held) ? own.flatMap((task) => task.held ?? []) : topology.onward.get(node);
  const routes = await leave(topology, { node, held }, view);
  return { kept: own.length > 0 ? pending.filter((task) => task.node !== node) : [], routes };
}

/** A task that is planned again stays the same task, with its pauses and finished effects. */
function takeSame(tasks: Set<Pending>, route: Route): Pending {
  for (const task of tasks) {
    if (task.node === route.node && equal(task.send, route.send) && tasks.delete(task))
      return { ...route, id: task.id };
  }
  return route;
}
