import { END, type Shape, type ShapeEdge } from "glassgraph/graph";
import type { Lane, Scene } from "./story.js";

/** The way that one graph's run took through its shape. Nodes go by name and edges by `edgeKey`. */
export interface Trail {
  /** For each node and junction, the indexes of the steps that passed it, in order. */
  nodes: Map<string, number[]>;
  edges: Map<string, number[]>;
}

export const edgeKey = ({ source, target }: Pick<ShapeEdge, "source" | "target">) => JSON.stringify([source, target]);

export const nodesOf = (step: Scene) => [...new Set(step.tasks.map(({ node }) => node))];

/** Junctions take no step, so the edges between two steps are found in the shape. */
export function trailOf(lane: Lane, shape: Shape): Trail {
  const trail: Trail = { nodes: new Map(), edges: new Map() };
  const note = (visits: Map<string, number[]>, key: string, index: number) => {
    const indexes = visits.get(key) ?? [];
    if (indexes.at(-1) !== index) indexes.push(index);
    visits.set(key, indexes);
  };
  const ways = new Map<string, (ShapeEdge & { key: string })[]>();
  const follow = (sources: readonly string[], targets: readonly string[], index: number) => {
    const pair = `${sources.join("\0")}\0\0${targets.join("\0")}`;
    const way =
      ways.get(pair) ??
      sources
        .flatMap((source) => targets.flatMap((target) => wayBetween(shape, source, target)))
        .map((edge) => ({ ...edge, key: edgeKey(edge) }));
    ways.set(pair, way);
    for (const { key, target } of way) {
      note(trail.edges, key, index);
      note(trail.nodes, target, index);
    }
  };
  for (const step of lane.scenes) {
    const nodes = nodesOf(step);
    if (step.tone !== "input") follow(step.before?.entry.ran ?? [], nodes, step.index);
    for (const node of nodes) note(trail.nodes, node, step.index);
    if (step.after.entry.next.length === 0) follow(nodes, [END], step.index);
  }
  return trail;
}

/** The shortest way from one node to another that passes only junctions. */
function wayBetween({ nodes, edges }: Shape, source: string, target: string): ShapeEdge[] {
  const ways = new Map<string, ShapeEdge[]>([[source, []]]);
  for (const [at, way] of ways) {
    for (const edge of edges) {
      if (edge.source !== at) continue;
      if (edge.target === target) return [...way, edge];
      if (nodes[edge.target]?.kind === "junction" && !ways.has(edge.target)) ways.set(edge.target, [...way, edge]);
    }
  }
  return [];
}
