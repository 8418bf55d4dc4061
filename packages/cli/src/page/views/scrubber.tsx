import { useMemo } from "preact/hooks";
import { Button } from "../parts/basics.js";
import type { Clock } from "../read/clock.js";
import type { Scene } from "../read/story.js";
import { titleOf } from "../read/words.js";
import { useReading } from "../reading.js";

const MOST_BARS = 240;

export function Scrubber({ live }: { live: boolean }) {
  const { stops, scene, clock, following, go, move } = useReading();
  const at = stops.indexOf(scene);
  const bars = useMemo(() => <Bars stops={stops} clock={clock} />, [stops, clock]);
  return (
    <footer class="scrubber">
      <Button look="quiet" icon="left" label="Previous step" disabled={at === 0} onClick={() => go(stops[at - 1])} />
      <Button look="quiet" icon="right" label="Next step" disabled={!stops[at + 1]} onClick={() => go(stops[at + 1])} />
      <div class="track" style={{ "--stops": stops.length }}>
        {bars}
        <div class="ahead" style={{ left: `${((at + 1) / stops.length) * 100}%` }} />
        <input
          type="range"
          aria-label="Step"
          aria-valuetext={`Step ${scene.number}, ${titleOf(scene)}`}
          min={0}
          max={stops.length - 1}
          value={at}
          onInput={(event) => go(stops[event.currentTarget.valueAsNumber])}
        />
      </div>
      <span class="place">
        {(at + 1).toLocaleString("en")} / {stops.length.toLocaleString("en")}
      </span>
      {live && (
        <Button icon="play" pressed={following} onClick={() => (following ? go(scene) : move({ step: undefined }))}>
          Follow
        </Button>
      )}
    </footer>
  );
}

/** A bar for each step, as tall as it was slow. In a long run a bar stands for the most telling of several steps. */
function Bars({ stops, clock }: { stops: readonly Scene[]; clock: Clock }) {
  const count = Math.min(stops.length, MOST_BARS);
  const bars: { tone: Scene["tone"]; ms: number; weight: number }[] = [];
  for (const [index, scene] of stops.entries()) {
    const slot = Math.floor((index * count) / stops.length);
    const ms = clock.duration(scene);
    const weight = scene.kind === "unfinished" ? Infinity : ms;
    if (weight > (bars[slot]?.weight ?? -1)) bars[slot] = { tone: scene.tone, ms, weight };
  }
  const slowest = Math.max(1, ...bars.map(({ ms }) => ms));
  return (
    <svg viewBox={`0 0 ${count} 1`} preserveAspectRatio="none" aria-hidden="true">
      {bars.map(({ tone, ms }, index) => {
        const height = 0.18 + 0.82 * Math.sqrt(ms / slowest);
        return <rect key={index} class={tone} x={index + 0.04} width={0.92} y={1 - height} height={height} />;
      })}
    </svg>
  );
}
