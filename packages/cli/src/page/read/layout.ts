import dagre, { type Point } from "@dagrejs/dagre";
import type { Shape, ShapeEdge, ShapeNode } from "glassgraph/graph";
import { preview } from "../../inspect/text.js";
import { edgeKey } from "./trail.js";
import { visible } from "./words.js";

/** Laying out more than this would hold the page up for seconds. */
export const MOST_EDGES = 400;

export type PlacedNode = ShapeNode & Point & { label: string; row: number; width: number; height: number };

interface Drawing {
  shape: Shape;
  box: [left: number, top: number, width: number, height: number];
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

const ROW_HEIGHT = 26;
const GAP = { node: 7, row: 22, rail: 9 };

/**
 * Rows of nodes, each centred. An edge to the next row is a curve. Any other runs along a rail
 * beside the rows, on the left going down and on the right going back, with one rail for each target.
 */
function layOut(shape: Shape): Drawing {
  const nodes = placeNodes(shape);
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const links = [...new Map(shape.edges.map((edge) => [edgeKey(edge), edge]))].flatMap(([key, edge]) => {
    const [from, to] = [byId.get(edge.source), byId.get(edge.target)];
    return from && to ? { ...edge, key, from, to } : [];
  });
  const rails = placeRails(nodes, links);
  const xs = [...nodes.flatMap(({ x, width }) => [x - width / 2, x + width / 2]), ...rails.values(), 0];
  const [left, right] = [Math.min(...xs) - 6, Math.max(...xs) + 6];
  const height = Math.max(0, ...nodes.map(({ y }) => y)) + ROW_HEIGHT;
  const edges = links.map((link) => {
    const rail = rails.get(link);
    return { ...link, path: rail === undefined ? curve(link) : rounded(alongRail(link, rail, nodes)) };
  });
  return { shape, box: [left, 0, right - left, height], nodes, edges };
}

/** Dagre chooses each node's row and its place in the row. */
function placeNodes(shape: Shape): PlacedNode[] {
  const graph = new dagre.graphlib.Graph().setGraph({});
  // Dagre keeps nodes in plain objects, where a name such as `constructor` would not be only a name.
  const keyOf = (id: string) => `node ${id}`;
  const nodes = Object.values(shape.nodes).map((node) => ({ ...node, ...sizeOf(node), x: 0, y: 0 }));
  for (const node of nodes) graph.setNode(keyOf(node.id), node);
  for (const { source, target } of shape.edges) graph.setEdge(keyOf(source), keyOf(target), {});
  dagre.layout(graph);
  const levels = [...new Set(nodes.map(({ y }) => y))].sort((a, b) => a - b);
  return levels.flatMap((level, row) => {
    const mates = nodes.filter(({ y }) => y === level).sort((a, b) => a.x - b.x);
    let edge = -mates.reduce((sum, { width }) => sum + width + GAP.node, GAP.node) / 2;
    return mates.map((node) => {
      edge += GAP.node + node.width;
      return { ...node, row, x: edge - node.width / 2, y: (row + 0.4) * (ROW_HEIGHT + GAP.row) };
    });
  });
}

function sizeOf({ kind, name }: ShapeNode) {
  const label = kind === "start" || kind === "end" ? kind : visible(preview(name, 24));
  if (!label) return { label, width: 9, height: 9 };
  return { label, width: label.length * 6.4 + 18, height: kind === "node" ? ROW_HEIGHT : 20 };
}

interface Link {
  from: PlacedNode;
  to: PlacedNode;
}

/** The `x` of each long edge's rail. Short rails lie inside long ones. */
function placeRails(nodes: readonly PlacedNode[], links: readonly Link[]): Map<Link, number> {
  const spans = nodes.flatMap((to) =>
    [-1, 1].flatMap((side) => {
      const riders = links.filter(
        (link) => link.to === to && (side < 0 ? link.from.row < to.row - 1 : link.from.row >= to.row),
      );
      const rows = [to.row, ...riders.map(({ from }) => from.row)];
      return riders.length > 0 ? { side, riders, top: Math.min(...rows), bottom: Math.max(...rows), x: 0 } : [];
    }),
  );
  for (const span of spans.sort((a, b) => a.bottom - a.top - (b.bottom - b.top))) {
    const { side, top, bottom } = span;
    const passed = nodes
      .filter(({ row }) => row >= top && row <= bottom)
      .map(({ x, width }) => x * side + width / 2 + 8);
    const beside = spans.filter((other) => other.side === side && other.top <= bottom && other.bottom >= top);
    span.x = Math.max(...passed, ...beside.map(({ x }) => x)) + GAP.rail;
  }
  return new Map(spans.flatMap(({ riders, side, x }) => riders.map((link) => [link, x * side])));
}

function curve({ from, to }: Link): string {
  const [start, end] = [from.y + from.height / 2, to.y - to.height / 2];
  return `M${from.x} ${start}C${from.x} ${end - 4} ${to.x} ${start} ${to.x} ${end - 5}V${end}`;
}

/** A node meets a rail from its side if nothing is in the way, and otherwise through the gap between two rows. */
function alongRail({ from, to }: Link, rail: number, nodes: readonly PlacedNode[]): Point[] {
  const side = Math.sign(rail);
  const wayOut = ({ x, y, row, width, height, label }: PlacedNode, below: number): Point[] => {
    const free = !nodes.some((other) => other.row === row && (other.x - x) * side > 0);
    const level = y + below * (free ? (label ? 4 : 0) : ROW_HEIGHT / 2 + 8);
    const port = free
      ? [{ x: x + (side * width) / 2, y: level }]
      : [
          { x, y: y + (below * height) / 2 },
          { x, y: level },
        ];
    return [...port, { x: rail, y: level }];
  };
  return [...wayOut(from, 1), ...wayOut(to, -1).reverse()];
}

/** A line through points that lie at right angles, with its corners rounded. */
function rounded(points: readonly Point[]): string {
  const parts = points.map((corner, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    if (!before || !after) return `${before ? "L" : "M"}${corner.x} ${corner.y}`;
    const near = ({ x, y }: Point) => {
      const share = Math.min(0.5, 8 / Math.hypot(x - corner.x, y - corner.y));
      return `${corner.x + (x - corner.x) * share} ${corner.y + (y - corner.y) * share}`;
    };
    return `L${near(before)}Q${corner.x} ${corner.y} ${near(after)}`;
  });
  return parts.join("");
}
