import { InvalidGraphError } from "../errors.js";
import { suggest } from "../names.js";
import { mapped } from "../values/mapped.js";
import { changed } from "../values/path.js";
import { seal } from "../values/seal.js";
import type { NodeConfig } from "./config.js";
import { END, Send, START } from "./control.js";
import type { Values } from "./state.js";
import { holds, type Insertion, type Place, placeOf, type Router, type Topology } from "./topology.js";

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
  next: readonly Route[];
  waiting: readonly Route[];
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
  if (routes.length === 1 && isDirect(graph, routes[0] as Route)) return { next: routes, waiting: [] };
  const plan = new Plan(graph, view);
  plan.follow(routes.some(isArm) ? plan.passJoins(routes) : routes);
  return plan.close();
}

/** Whether nothing stands between a route and a node that can run. */
function isDirect(graph: Topology, { node, join }: Route): boolean {
  const { action, before, defer } = placeOf(graph, node);
  return action !== undefined && before.length === 0 && !defer && !join;
}

const isArm = (route: Route) => route.join !== undefined;

/** The next step, while its routes come in. */
class Plan {
  private readonly nodes: Route[] = [];
  private readonly sends: Route[] = [];
  private readonly arms: Route[] = [];
  private readonly crossed: Place[] = [];
  private deferred: Route[] = [];

  constructor(
    private readonly graph: Topology,
    private readonly view: View,
  ) {}

  /** Lets through each join that has all its arms, and holds the arms of the others. */
  passJoins(routes: readonly Route[]): Route[] {
    const ready = routes.filter((route) => !route.join);
    const joins = new Map<string, Map<string, Route>>();
    for (const route of routes) {
      if (!route.join) continue;
      const key = [route.node, ...route.join.of].join("|");
      joins.set(key, (joins.get(key) ?? new Map()).set(route.join.from, route));
    }
    for (const arms of joins.values()) {
      const [first] = arms.values();
      if (first && arms.size === first.join?.of.length) ready.push({ node: first.node });
      else this.arms.push(...arms.values());
    }
    return ready;
  }

  follow(routes: readonly Route[]): void {
    routes.forEach(this.arrive, this);
  }

  /** Deferred places are let through only when nothing else is left to run. */
  close(): Agenda {
    const { nodes, sends } = this;
    while (nodes.length + sends.length === 0 && this.deferred.length > 0) {
      const released = this.deferred;
      this.deferred = [];
      released.forEach(this.enter, this);
    }
    if (nodes.length > 1) nodes.sort((a, b) => (a.node < b.node ? -1 : 1));
    const next = sends.length > 0 ? nodes.concat(sends) : nodes;
    return { next, waiting: next.length > 0 ? this.arms.concat(this.deferred) : [] };
  }

  private arrive(route: Route): void {
    const waits = placeOf(this.graph, route.node).defer && !route.send && route.passed === undefined;
    if (waits) this.deferred.push(route);
    else this.enter(route);
  }

  private enter(route: Route): void {
    const place = placeOf(this.graph, route.node);
    const detour = detourBefore(place, route, this.view);
    if (detour) this.arrive(detour);
    else if (route.send) this.sends.push(route);
    else if (place.action) schedule(this.nodes, route);
    else if (!this.crossed.includes(place)) {
      this.crossed.push(place);
      this.follow(crossJunction(this.graph, place, route, this.view));
    }
  }
}

/** The route to the next insertion before `place` whose `when` holds, if there is one. */
function detourBefore(place: Place, route: Route, view: View): Route | undefined {
  for (let index = route.passed ?? 0; index < place.before.length; index++) {
    const insertion = place.before[index];
    if (!insertion || !holds(insertion, view.values, view.mail ?? false)) continue;
    return routeTo(insertion.node, route.chosenBy, [changed(route, { passed: index + 1 })]);
  }
  return undefined;
}

/** A node runs once however many routes arrive, and then all that they held goes on. */
function schedule(nodes: Route[], second: Route): void {
  let index = 0;
  while (index < nodes.length && nodes[index]?.node !== second.node) index++;
  nodes[index] = index < nodes.length ? merged(nodes[index] as Route, second) : second;
}

function merged(first: Route, second: Route): Route {
  const held = (first.held || second.held) && [...(first.held ?? []), ...(second.held ?? [])];
  return routeTo(first.node, first.chosenBy === second.chosenBy ? first.chosenBy : undefined, held);
}

function crossJunction(graph: Topology, place: Place, { chosenBy }: Route, view: View): Route[] {
  const onward = leave(graph, { node: place.name }, view, chosenBy);
  if (Array.isArray(onward)) return onward;
  onward.catch(() => {});
  throw new InvalidGraphError(`The router of the junction "${place.name}" must not be async.`);
}

/** Routes, or a promise of them where a router is async. */
type Answer = Route[] | Promise<Route[]>;

/**
 * The routes out of a node that has run: its edges, its routers' answers, and all that it held.
 * Those out of a junction count as the choice of `chooser`, whose router led there.
 */
export function leave(graph: Topology, from: Route, view: View, chooser?: string): Answer {
  const place = placeOf(graph, from.node);
  const { held, leaving = 0 } = from;
  const { after, routers } = place;
  for (let index = leaving; index < after.length; index++) {
    const insertion = after[index] as Insertion;
    if (!holds(insertion, view.values, false)) continue;
    return [routeTo(insertion.node, chooser, [{ node: place.name, leaving: index + 1, held: held ?? [] }])];
  }
  let routes: Answer = place.edges.length > 0 ? alongEdges(place, chooser) : [];
  for (let index = 0; index < routers.length; index++) {
    routes = both(routes, ask(graph, place, routers[index] as Router, view, chooser));
  }
  return held ? goOn(graph, routes, held, view) : routes;
}

function alongEdges({ name, edges }: Place, chooser?: string): Route[] {
  return mapped(edges, ({ to, join }) => (join ? { node: to, join: { of: join, from: name } } : routeTo(to, chooser)));
}

/** `routes`, and after them those that a node `held`. */
function goOn(graph: Topology, routes: Answer, held: readonly Route[], view: View): Answer {
  return held.reduce(
    (all, route) => both(all, route.leaving === undefined ? [route] : leave(graph, route, view)),
    routes,
  );
}

/** Both lists of routes. It makes a promise only if one of them is one. */
function both(first: Answer, second: Answer): Answer {
  if (Array.isArray(first) && Array.isArray(second)) return first.length > 0 ? first.concat(second) : second;
  return Promise.all([first, second]).then((parts) => parts.flat());
}

function routeTo(node: string, chosenBy?: string, held?: Route[]): Route {
  const route: Route = { node };
  if (held) route.held = held;
  if (chosenBy) route.chosenBy = chosenBy;
  return route;
}

/** Calls a router, and turns its answer into routes. */
export function ask(graph: Topology, { name, action }: Place, router: Router, view: View, chooser?: string): Answer {
  const chosenBy = action || name === START ? name : chooser;
  const toChosen = (choice: unknown) => {
    const target = choice instanceof Send ? choice : followPath(name, router, String(choice));
    const route = toRoute(graph, target, name, view.storable);
    if (chosenBy) route.chosenBy = chosenBy;
    return route;
  };
  const toRoutes = (answer: unknown) => (Array.isArray(answer) ? mapped(answer, toChosen) : [toChosen(answer)]);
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
