import type { Shape } from "glassgraph/graph";
import { useMemo } from "preact/hooks";
import { Empty } from "../parts/basics.js";
import { drawingOf, MOST_EDGES, type PlacedNode } from "../read/layout.js";
import type { Lane } from "../read/story.js";
import { nodesOf, type Trail, trailOf } from "../read/trail.js";
import { visible } from "../read/words.js";
import { useReading } from "../reading.js";

const trails = new WeakMap<Lane, { shape: Shape; trail: Trail }>();

/** The step's graph, with the path taken up to the step, and its own nodes filled. */
export function Graph() {
  const { scene, go } = useReading();
  const { lane, index } = scene;
  const drawing = useMemo(() => drawingOf(scene.after.shape), [scene.after.shape]);
  if (!drawing) return <Empty>This graph has more than {MOST_EDGES} edges, too many to draw.</Empty>;
  const { shape, box, nodes, edges } = drawing;
  const known = trails.get(lane);
  const trail = known?.shape === shape ? known.trail : trailOf(lane, shape);
  trails.set(lane, { shape, trail });

  const passes = (visits: readonly number[] = []) => visits.findLastIndex((visit) => visit <= index) + 1;
  const stateOf = (visits: readonly number[] = []) =>
    visits[passes(visits) - 1] === index ? "now" : passes(visits) > 0 ? "taken" : "untaken";
  const drawn = edges.map((edge) => ({ ...edge, state: stateOf(trail.edges.get(edge.key)) }));
  return (
    <svg
      role="img"
      aria-label="The graph, and the path taken"
      class={`graph ${scene.tone}`}
      viewBox={box.join(" ")}
      style={{ maxWidth: `${box[2]}px` }}
    >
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
            .map(({ key, path, conditional, label }) => (
              <path
                key={key}
                d={path}
                class={conditional ? "conditional" : undefined}
                marker-end={`url(#tip-${state})`}
              >
                {label && <title>{visible(label)}</title>}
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
      <title>{visible(name)}</title>
      <rect x={-width / 2} y={-height / 2} width={width} height={height} rx={kind === "node" ? 6 : height / 2} />
      <text>{label}</text>
      {kind === "node" && times > 1 && (
        <text class="times" x={width / 2 - 4} y={-height / 2 - 1}>
          {/* As two text nodes, the number's halo would cover the sign. */}
          {`×${times}`}
        </text>
      )}
    </g>
  );
}
