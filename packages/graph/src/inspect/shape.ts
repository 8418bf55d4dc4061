import { END, START } from "../core/control.js";
import { type Insertion, type Place, pathsOf, placeOf, type Topology } from "../core/topology.js";

export interface ShapeNode {
  id: string;
  name: string;
  kind: "node" | "junction" | "start" | "end";
  /** With `xray`, the graph inside the node. */
  subgraph?: Shape;
}

export interface ShapeEdge {
  source: string;
  target: string;
  conditional: boolean;
  /** The router's answer that takes this edge, where that is not the target's name. */
  label?: string;
}

/** A graph's nodes and edges as plain data. The journal keeps it, so a run can be drawn without its code. */
export interface Shape {
  nodes: Record<string, ShapeNode>;
  edges: ShapeEdge[];
}

export interface DrawableGraph extends Shape {
  drawMermaid(): string;
}

type Arrow = Omit<ShapeEdge, "source">;

/** The shape of a graph, with insertions as real edges and subgraphs opened `depth` levels deep. */
export function shapeOf(graph: Topology, depth = 0): Shape {
  const ordered = [...graph.places.values()].sort((a, b) => Number(a.name === END) - Number(b.name === END));
  const arrows = new Map(ordered.map((place): [string, Arrow[]] => [place.name, []]));
  for (const place of ordered) {
    const exits = exitsOf(graph, place).flatMap((exit) => arrivals(graph, exit));
    const after = (from: number) => chain(graph, place.after.slice(from), exits);
    const before = (from: number) =>
      chain(graph, place.before.slice(from), [{ target: place.name, conditional: false }]);
    arrows.get(place.name)?.push(...after(0));
    for (const [index, { node }] of place.after.entries()) arrows.get(node)?.push(...after(index + 1));
    for (const [index, { node }] of place.before.entries()) arrows.get(node)?.push(...before(index + 1));
  }
  skipPlainJunctions(ordered, arrows);
  const drawn = ordered.filter((place) => arrows.has(place.name));
  const edges = [...arrows].flatMap(([source, out]) => out.map((arrow) => ({ source, ...arrow })));
  return {
    nodes: Object.fromEntries(drawn.map((place) => [place.name, nodeOf(place, depth)])),
    edges: [...new Map(edges.map((edge) => [`${edge.source}|${edge.target}|${edge.label}`, edge])).values()],
  };
}

function exitsOf(graph: Topology, place: Place): Arrow[] {
  const routed = place.routers.flatMap((router) =>
    [...pathsOf(graph, router)].filter(([, target]) => router.paths || target !== place.name),
  );
  return [
    ...place.edges.map(({ to }) => ({ target: to, conditional: false })),
    ...routed.map(([label, target]) => ({ target, conditional: true, ...(label !== target && { label }) })),
    ...place.ends.map((target) => ({ target, conditional: true })),
  ];
}

/** Where an arrow may really land, given the insertions before its target. */
function arrivals(graph: Topology, arrow: Arrow): Arrow[] {
  const landings = chain(graph, placeOf(graph, arrow.target).before, [arrow]);
  return landings.map((landing) => ({ ...arrow, ...landing, conditional: arrow.conditional || landing.conditional }));
}

/** The arrows into a chain of insertions: one to each that can come first, and `last` if all can be skipped. */
function chain(graph: Topology, [first, ...rest]: readonly Insertion[], last: Arrow[]): Arrow[] {
  if (!first) return last;
  const into = arrivals(graph, { target: first.node, conditional: false });
  if (!first.when) return into;
  return [...into, ...chain(graph, rest, last)].map((arrow) => ({ ...arrow, conditional: true }));
}

/** A junction that decides nothing is drawn as the edge that it is. */
function skipPlainJunctions(places: readonly Place[], arrows: Map<string, Arrow[]>): void {
  for (const { name, action, routers } of places) {
    const onward = arrows.get(name) ?? [];
    if (action || name === START || name === END || (routers.length > 0 && onward.length > 1)) continue;
    arrows.delete(name);
    const through = (arrow: Arrow) =>
      onward.map(({ target }) => ({ ...arrow, target, conditional: arrow.conditional || onward.length > 1 }));
    for (const [source, out] of arrows) {
      arrows.set(
        source,
        out.flatMap((arrow) => (arrow.target === name ? through(arrow) : arrow)),
      );
    }
  }
}

function nodeOf({ name, action, subgraphs: [inner] }: Place, depth: number): ShapeNode {
  const kind = name === START ? "start" : name === END ? "end" : action ? "node" : "junction";
  return { id: name, name, kind, ...(inner && depth > 0 && { subgraph: shapeOf(inner.topology, depth - 1) }) };
}
