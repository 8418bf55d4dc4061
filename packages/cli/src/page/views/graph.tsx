import dagre, { type Point } from "@dagrejs/dagre";
import type { Shape, ShapeEdge, ShapeNode } from "glassgraph/graph";
import { useMemo } from "preact/hooks";
import { preview } from "../../inspect/text.js";
import { Empty } from "../parts/basics.js";
import type { Lane } from "../read/story.js";
import { edgeKey, nodesOf, type Trail, trailOf } from "../read/trail.js";
import { visible } from "../read/words.js";
import { useReading } from "../reading.js";

/** Laying out more than this would hold the page up for seconds. */
const MOST_EDGES = 600;

const trails = new WeakMap<Lane, { shape: Shape; trail: Trail }>();

/** The step's graph, with the path taken up to the step, and its own nodes filled. */
export function Graph() {
  const { scene, go } = useReading();
  const { lane, index } = scene;
  const drawing = useMemo(() => drawingOf(scene.after.shape), [scene.after.shape]);
  if (!drawing) return <Empty>This graph has more than {MOST_EDGES} edges, too many to draw.</Empty>;
  const { shape, width, height, nodes, edges } = drawing;
  const known = trails.get(lane);
  const trail = known?.shape === shape ? known.trail : trailOf(lane, shape);
  trails.set(lane, { shape, trail });

  const passes = (visits: readonly number[] = []) => visits.findLastIndex((visit) => visit <= index) + 1;
  const stateOf = (visits: readonly number[] = []) =>
    visits[passes(visits) - 1] === index ? "now" : passes(visits) > 0 ? "taken" : "untaken";
  const drawn = edges.map((edge) => ({ ...edge, state: stateOf(trail.edges.get(edge.key)) }));
  return (
    <svg class={`graph ${scene.tone}`} viewBox={`0 0 ${width} ${height}`} style={{ maxWidth: `${width * 1.1}px` }}>
      <title>The graph, and the path taken</title>
      {EDGE_STATES.map((state) => (
        <g key={state} class={`edges ${state}`}>
          <marker
            id={`tip-${state}`}
            viewBox="0 0 6 6"
            refX="5"
            refY="3"
            markerUnits="userSpaceOnUse"
            markerWidth="6.5"
            markerHeight="6.5"
            orient="auto"
          >
            <path d="M0 0 6 3 0 6z" />
          </marker>
          {drawn
            .filter((edge) => edge.state === state)
            .map(({ key, path, conditional, source, target, label }) => (
              <path
                key={key}
                d={path}
                class={conditional ? "conditional" : undefined}
                marker-end={`url(#tip-${state})`}
              >
                <title>{`${source} → ${target}${label ? ` (${label})` : ""}`}</title>
              </path>
            ))}
        </g>
      ))}
      {nodes.map((node) => {
        const visits = trail.nodes.get(node.id) ?? [];
        const times = passes(visits);
        const state = nodesOf(scene).includes(node.id) ? "now" : times > 0 ? "taken" : "untaken";
        const onClick = () => go(lane.scenes[visits[times] ?? visits[0] ?? -1]);
        return <Box key={node.id} {...{ node, state, times, onClick }} />;
      })}
    </svg>
  );
}

/** In the order of painting. */
const EDGE_STATES = ["untaken", "taken", "now"];

function Box({ node, state, times, onClick }: { node: PlacedNode; state: string; times: number; onClick(): void }) {
  const { x, y, width, height, kind, name, label } = node;
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: a short cut to steps that the list and the keys reach too.
    <g
      class={`box is-${kind} ${state}`}
      transform={`translate(${x} ${y})`}
      aria-current={state === "now"}
      onClick={onClick}
    >
      <title>{name}</title>
      <rect x={-width / 2} y={-height / 2} width={width} height={height} rx={kind === "node" ? 6 : height / 2} />
      <text>{label}</text>
      {kind === "node" && times > 1 && (
        <text class="times" x={width / 2 + 1} y={-height / 2 - 1}>
          ×{times}
        </text>
      )}
    </g>
  );
}

type PlacedNode = ShapeNode & Point & { label: string; width: number; height: number };

interface Drawing {
  shape: Shape;
  width: number;
  height: number;
  nodes: PlacedNode[];
  edges: (ShapeEdge & { key: string; path: string })[];
}

/** A thread has few shapes, and a scrub through subagents comes back to each again and again. */
const drawings = new Map<string, Drawing | undefined>();

function drawingOf(stored = '{"nodes":{},"edges":[]}'): Drawing | undefined {
  if (!drawings.has(stored)) {
    const shape: Shape = JSON.parse(stored);
    drawings.set(stored, shape.edges.length > MOST_EDGES ? undefined : layOut(shape));
  }
  return drawings.get(stored);
}

function layOut(shape: Shape): Drawing {
  const graph = new dagre.graphlib.Graph().setGraph({ nodesep: 10, edgesep: 7, ranksep: 26, marginx: 14, marginy: 4 });
  const nodes = Object.values(shape.nodes).map((node): PlacedNode => {
    const label = node.kind === "start" || node.kind === "end" ? node.kind : visible(preview(node.name, 24));
    return { ...node, label, x: 0, y: 0, width: label.length * 6.6 + 18, height: node.kind === "node" ? 26 : 20 };
  });
  // The layout keeps nodes in plain objects, where a name such as `constructor` would not be only a name.
  const keyOf = (id: string) => `node ${id}`;
  for (const node of nodes) graph.setNode(keyOf(node.id), node);
  const edges = [...new Map(shape.edges.map((edge) => [edgeKey(edge), edge]))];
  for (const [, { source, target }] of edges) graph.setEdge(keyOf(source), keyOf(target), {});
  dagre.layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const pathOf = ({ source, target }: ShapeEdge) => curveThrough(graph.edge(keyOf(source), keyOf(target)).points);
  return { shape, width, height, nodes, edges: edges.map(([key, edge]) => ({ ...edge, key, path: pathOf(edge) })) };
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
