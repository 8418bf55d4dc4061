import type { NodeConfig } from "./config.js";
import { END, Send, START } from "./control.js";
import { InvalidGraphError } from "./errors.js";
import { suggest } from "./names.js";
import type { Values } from "./state.js";
import { holds, type Place, placeOf, type Router, type Topology } from "./topology.js";
import { seal } from "./values/seal.js";

/** A request to go to a node. All of it is plain data, so a checkpoint can keep it. */
export interface Route {
  node: string;
  /** From a `Send`: the node's input. */
  send?: { args: unknown };
  /** For an inserted node: the routes that go on once it has run. */
  held?: Route[];
  /** How many of the insertions before `node` this route has been past. */
  passed?: number;
  /** Set if the route does not enter `node` but leaves it, past this many of the insertions after it. */
  leaving?: number;
  /** Set if the route is one arm of a join. */
  join?: { of: readonly string[]; from: string };
  /** The node whose router chose this route. `updateState` asks that router again. */
  chosenBy?: string;
}

/** What is left to do: the next step's work, and the routes that wait at a join or a deferred node. */
export interface Agenda {
  next: Route[];
  waiting: Route[];
}

/** What routing may look at. */
export interface View {
  readonly values: Values;
  readonly config: NodeConfig;
  readonly storable: boolean;
  /** Whether the thread's inbox has unread items. */
  readonly mail?: boolean;
}

/** Turns the routes out of one step, and those still waiting, into the next step. It changes nothing. */
export function planStep(graph: Topology, routes: readonly Route[], view: View): Agenda {
  const nodes = new Map<string, Route>();
  const sends: Route[] = [];
  const crossed = new Set<string>();
  const { ready, waiting } = passJoins(routes);
  let deferred: Route[] = [];

  const arrive = (route: Route): void => {
    const place = placeOf(graph, route.node);
    if (place.defer && !route.send && route.passed === undefined) return void deferred.push(route);
    const detour = detourBefore(place, route, view);
    if (detour) arrive(detour);
    else if (route.send) sends.push(route);
    else if (place.action) nodes.set(place.name, merge(nodes.get(place.name), route));
    else if (!crossed.has(place.name)) {
      crossed.add(place.name);
      for (const onward of crossJunction(graph, place, route, view)) arrive(onward);
    }
  };

  ready.forEach(arrive);
  while (nodes.size + sends.length === 0 && deferred.length > 0) {
    const released = deferred;
    deferred = [];
    for (const route of released) arrive({ ...route, passed: 0 });
  }
  const next = [...nodes.values()].sort((a, b) => (a.node < b.node ? -1 : 1)).concat(sends);
  return { next, waiting: next.length > 0 ? waiting.concat(deferred) : [] };
}

/** Lets through each join that has all its arms, and holds the arms of the others. */
function passJoins(routes: readonly Route[]): { ready: readonly Route[]; waiting: Route[] } {
  if (!routes.some((route) => route.join)) return { ready: routes, waiting: [] };
  const ready = routes.filter((route) => !route.join);
  const joins = new Map<string, Map<string, Route>>();
  for (const route of routes) {
    if (!route.join) continue;
    const key = [route.node, ...route.join.of].join("|");
    joins.set(key, (joins.get(key) ?? new Map()).set(route.join.from, route));
  }
  const waiting: Route[] = [];
  for (const arms of joins.values()) {
    const [first] = arms.values();
    if (first && arms.size === first.join?.of.length) ready.push({ node: first.node });
    else waiting.push(...arms.values());
  }
  return { ready, waiting };
}

function detourBefore(place: Place, route: Route, view: View): Route | undefined {
  for (let index = route.passed ?? 0; index < place.before.length; index++) {
    const insertion = place.before[index];
    if (!insertion || !holds(insertion, view.values, view.mail ?? false)) continue;
    const detour: Route = { node: insertion.node, held: [{ ...route, passed: index + 1 }] };
    return route.chosenBy ? { ...detour, chosenBy: route.chosenBy } : detour;
  }
  return undefined;
}

/** A node runs once however many routes arrive, and then all that they held goes on. */
function merge(first: Route | undefined, second: Route): Route {
  if (!first) return second;
  const merged: Route = { node: first.node };
  if (first.held || second.held) merged.held = [...(first.held ?? []), ...(second.held ?? [])];
  if (first.chosenBy && first.chosenBy === second.chosenBy) merged.chosenBy = first.chosenBy;
  return merged;
}

function crossJunction(graph: Topology, place: Place, { chosenBy }: Route, view: View): Route[] {
  const onward = leave(graph, { node: place.name }, view).flatMap((routes) => {
    if (Array.isArray(routes)) return routes;
    routes.catch(() => {});
    throw new InvalidGraphError(`The router of the junction "${place.name}" must not be async.`);
  });
  return onward.map(({ chosenBy: _, ...route }) => (chosenBy ? { ...route, chosenBy } : route));
}

/** The routes out of a node that has run: its edges, its routers' answers, and all that it held. */
export function leave(graph: Topology, from: Route, view: View): (Route[] | Promise<Route[]>)[] {
  const place = placeOf(graph, from.node);
  const { held = [], leaving = 0 } = from;
  const index = place.after.findIndex((insertion, i) => i >= leaving && holds(insertion, view.values, false));
  const inserted = place.after[index];
  if (inserted) return [[{ node: inserted.node, held: [{ node: place.name, leaving: index + 1, held }] }]];
  return [
    place.edges.map(({ to, join }) => (join ? { node: to, join: { of: join, from: place.name } } : { node: to })),
    ...place.routers.map((router) => ask(graph, place.name, router, view)),
    ...held.flatMap((route) => (route.leaving === undefined ? [[route]] : leave(graph, route, view))),
  ];
}

export function ask(graph: Topology, source: string, router: Router, view: View): Route[] | Promise<Route[]> {
  const toRoutes = (answer: unknown) =>
    (Array.isArray(answer) ? answer : [answer]).map((choice) => {
      const target = choice instanceof Send ? choice : followPath(source, router, String(choice));
      const route = toRoute(graph, target, source, view.storable);
      route.chosenBy = source;
      return route;
    });
  const answer = router.route(view.values as never, view.config);
  return answer instanceof Promise ? answer.then(toRoutes) : toRoutes(answer);
}

function followPath(source: string, { paths }: Router, choice: string): string {
  const target = paths ? paths.get(choice) : choice;
  if (target !== undefined || choice === END) return target ?? END;
  const hint = suggest(choice, paths?.keys() ?? []);
  throw new InvalidGraphError(`The router after "${source}" chose "${choice}", which is not among its paths. ${hint}`);
}

/** Checks a name or a `Send` that came from `source`. */
export function toRoute(graph: Topology, target: string | Send, source: string, storable: boolean): Route {
  const name = target instanceof Send ? target.node : target;
  const place = graph.places.get(name) ?? placeOf(graph, name, `"${source}" routed to`);
  if (name === START || (target instanceof Send && !place.action)) {
    throw new InvalidGraphError(`"${source}" routed to "${name}", which is not a node that can run.`);
  }
  return target instanceof Send ? { node: name, send: { args: seal(target.args, "args", storable) } } : { node: name };
}

/** Where an inserted node leads when it was reached directly: on to the place it was inserted at. */
export function onwardFrom(graph: Topology, node: string): Route[] {
  for (const place of graph.places.values()) {
    const before = place.before.findIndex((insertion) => insertion.node === node);
    if (before >= 0) return [{ node: place.name, passed: before + 1 }];
    const after = place.after.findIndex((insertion) => insertion.node === node);
    if (after >= 0) return [{ node: place.name, leaving: after + 1 }];
  }
  return [];
}
