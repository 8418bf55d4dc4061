import dagre, { type Point } from "@dagrejs/dagre";
import { type Shape, type ShapeEdge, type ShapeNode, START } from "glassgraph/graph";
import { preview } from "../../inspect/text.js";
import { edgeKey } from "./trail.js";
import { visible } from "./words.js";

/** Laying out more than this would hold the page up for seconds. */
export const MOST_EDGES = 400;

export type PlacedNode = ShapeNode & Point & { label: string; width: number; height: number };

interface Drawing {
  shape: Shape;
  width: number;
  height: number;
  nodes: PlacedNode[];
  edges: (ShapeEdge & { key: string; path: string })[];
}

/** A thread has few shapes, and a scrub through subagents comes back to each again and again. */
const drawings = new Map<string, Drawing | undefined>();

export function drawingOf(stored = '{"nodes":{},"edges":[]}'): Drawing | undefined {
  if (!drawings.has(stored)) {
    const shape = bundled(JSON.parse(stored));
    drawings.set(stored, shape.edges.length > MOST_EDGES ? undefined : layOut(shape));
  }
  return drawings.get(stored);
}

/** Where several nodes all lead to the same several others, as an agent's tool nodes do, their edges meet in one dot. */
function bundled({ nodes, edges }: Shape): Shape {
  const exitsOf = (id: string) => edges.filter(({ source }) => source === id);
  const alike = new Map<string, string[]>();
  for (const id of Object.keys(nodes)) {
    const key = JSON.stringify(exitsOf(id).map(({ source: _, ...exit }) => exit));
    alike.set(key, [...(alike.get(key) ?? []), id]);
  }
  let shape = { nodes, edges };
  for (const sources of alike.values()) {
    const [first = ""] = sources;
    const exits = exitsOf(first);
    if (sources.length * exits.length <= sources.length + exits.length) continue;
    const id = `\0${first}`;
    shape = {
      nodes: { ...shape.nodes, [id]: { id, name: "", kind: "junction" } },
      edges: [
        ...shape.edges.filter(({ source }) => !sources.includes(source)),
        ...sources.map((source) => ({ source, target: id, conditional: false })),
        ...exits.map((exit) => ({ ...exit, source: id })),
      ],
    };
  }
  return shape;
}

function layOut(shape: Shape): Drawing {
  const graph = new dagre.graphlib.Graph().setGraph({ nodesep: 8, edgesep: 8, ranksep: 26, marginx: 4, marginy: 4 });
  const nodes = Object.values(shape.nodes).map((node): PlacedNode => {
    const label = node.kind === "start" || node.kind === "end" ? node.kind : visible(preview(node.name, 24));
    const [width, height] = label ? [label.length * 6.4 + 18, node.kind === "node" ? 26 : 20] : [9, 9];
    return { ...node, label, x: 0, y: 0, width, height };
  });
  // The layout keeps nodes in plain objects, where a name such as `constructor` would not be only a name.
  const keyOf = (id: string) => `node ${id}`;
  for (const node of nodes) graph.setNode(keyOf(node.id), node);
  const edges = [...new Map(shape.edges.map((edge) => [edgeKey(edge), edge]))];
  const spine = firstWaysIn(shape);
  for (const [, { source, target }] of edges) {
    graph.setEdge(keyOf(source), keyOf(target), { weight: spine.get(target) === source ? 8 : 1 });
  }
  dagre.layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const pathOf = ({ source, target }: ShapeEdge) => curveThrough(graph.edge(keyOf(source), keyOf(target)).points);
  return { shape, width, height, nodes, edges: edges.map(([key, edge]) => ({ ...edge, key, path: pathOf(edge) })) };
}

/** For each node, the one before it on a shortest way from the start. Those edges are kept short and straight. */
function firstWaysIn({ edges }: Shape): Map<string, string | undefined> {
  const before = new Map<string, string | undefined>([[START, undefined]]);
  for (const at of before.keys()) {
    for (const { source, target } of edges) if (source === at && !before.has(target)) before.set(target, at);
  }
  return before;
}

/** A smooth line from the first point to the last, pulled towards those between. */
function curveThrough([first, ...rest]: readonly Point[]): string {
  const curves = rest.slice(0, -1).map((point, index) => {
    const next = rest[index + 1] ?? point;
    const end = index === rest.length - 2 ? next : { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${point.x} ${point.y} ${end.x} ${end.y}`;
  });
  return `M${first?.x} ${first?.y}${curves.join("")}`;
}
