import type { RetryPolicy } from "../effects/retry.js";
import { InvalidGraphError } from "../errors.js";
import { suggest } from "../names.js";
import type { Schema } from "../schema.js";
import type { Fields } from "./annotation.js";
import type { RunnableGraph } from "./compiled.js";
import type { NodeConfig } from "./config.js";
import { END, START } from "./control.js";
import type { Route } from "./plan.js";
import type { Values } from "./state.js";

/** A graph as plain tables, the form that the loop reads. The builder fills it. */
export interface Topology {
  readonly fields: Fields;
  /** The keys that input is filtered to, if there is an input schema. */
  readonly inputKeys?: readonly string[];
  readonly inputSchema?: Schema;
  readonly outputKeys?: readonly string[];
  readonly contextSchema?: Schema;
  /** Nodes and junctions, with `START` and `END`. */
  readonly places: ReadonlyMap<string, Place>;
  /** Where each inserted node leads when it was reached directly: on to the place it was inserted at. */
  readonly onward: ReadonlyMap<string, Route[]>;
}

export interface Place extends Wiring {
  readonly name: string;
  /** Absent on a junction, which only routes and takes no step. */
  readonly action?: Action;
  /** What `addNode` was given, which may be an object with `invoke`. */
  readonly given?: object;
  /** Whether it only computes, apart from its recorded effects. An action says so with a `pure` of its own. */
  readonly pure?: boolean;
  readonly defer?: boolean;
  readonly retryPolicy?: RetryPolicy;
  /** The keys of the state that the node is shown, if not all. */
  readonly inputKeys?: readonly string[];
  /** Where the node's `Command`s may go. */
  readonly ends: readonly string[];
  /** The graphs that the node is, or is declared to invoke. */
  readonly subgraphs: readonly RunnableGraph[];
}

export type Action = ((input: never, config: NodeConfig) => unknown) | RunnableGraph;

export interface Wiring {
  readonly edges: Edge[];
  readonly routers: Router[];
  readonly before: Insertion[];
  readonly after: Insertion[];
}

export interface Edge {
  readonly to: string;
  /** All the sources that a join waits for, this one included. */
  readonly join?: readonly string[];
}

export interface Router {
  readonly route: (state: never, config: NodeConfig) => unknown;
  /** What the router may return, and where each answer leads. Without it, any node. */
  readonly paths?: ReadonlyMap<string, string>;
}

export interface Insertion {
  readonly node: string;
  /** `"mail"` holds while the thread's inbox has unread items. */
  readonly when?: ((state: never) => unknown) | "mail";
}

/** Whether an insertion applies to this state. */
export function holds({ when }: Insertion, values: Values, mail: boolean): boolean {
  return when === "mail" ? mail : !when || Boolean(when(values as never));
}

/** The place called `name`. `usage` starts the error's sentence if there is none. */
export function placeOf({ places }: Pick<Topology, "places">, name: string, usage = "The run reached"): Place {
  const place = places.get(name);
  if (place) return place;
  const known = [...places.keys()].filter((key) => key !== START);
  throw new InvalidGraphError(`${usage} the unknown node "${name}". ${suggest(String(name), known)}`);
}

export function onwardRoutes(places: Topology["places"]): Topology["onward"] {
  const routes = [...places.values()].flatMap(({ name, before, after }): [string, Route[]][] => [
    ...before.map(({ node }, index): [string, Route[]] => [node, [{ node: name, passed: index + 1 }]]),
    ...after.map(({ node }, index): [string, Route[]] => [node, [{ node: name, leaving: index + 1 }]]),
  ]);
  return new Map(routes.reverse());
}

/** Refuses a graph that names a node it lacks, or has a node that nothing leads to. */
export function checkTopology(graph: Topology): void {
  const reached = new Set<string>([START, END]);
  for (const place of graph.places.values()) {
    for (const name of neighboursOf(graph, place)) placeOf(graph, name, `"${place.name}" leads to`);
  }
  const start = placeOf(graph, START);
  if (start.edges.length + start.routers.length === 0) {
    throw new InvalidGraphError('The graph has no entry. Add one with addEdge(START, "first node").');
  }
  for (const name of reached) for (const next of neighboursOf(graph, placeOf(graph, name))) reached.add(next);
  const stranded = [...graph.places.keys()].filter((name) => !reached.has(name));
  if (stranded.length === 0) return;
  throw new InvalidGraphError(
    `Nothing leads to ${stranded.map((name) => `"${name}"`).join(", ")}. Add an edge, or list it in ` +
      "the `ends` of the node whose Command goes there.",
  );
}

function neighboursOf(graph: Topology, place: Place): string[] {
  return [
    ...place.edges.map((edge) => edge.to),
    ...place.routers.flatMap((router) => [...pathsOf(graph, router).values()]),
    ...place.ends,
    ...[...place.before, ...place.after].map((insertion) => insertion.node),
  ];
}

/** Where a router may lead, by the answer that leads there. */
export function pathsOf(graph: Topology, router: Router): ReadonlyMap<string, string> {
  return router.paths ?? new Map([...graph.places.keys()].filter((name) => name !== START).map((name) => [name, name]));
}
