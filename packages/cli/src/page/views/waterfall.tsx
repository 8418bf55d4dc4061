import type { Effect } from "glassgraph/graph";
import { useMemo } from "preact/hooks";
import { tokensOf } from "../../inspect/summary.js";
import { duration } from "../../inspect/text.js";
import { Rows } from "../parts/rows.js";
import type { Span } from "../read/clock.js";
import { isScene, type Row, rowsOf, type Scene } from "../read/story.js";
import { gistOfEffect, nameOf, shortNumber, titleOf, visible } from "../read/words.js";
import { useReading } from "../reading.js";

/** A step, a subagent call, or one of several calls that a step made. */
interface Line {
  item: Row | Effect;
  /** Where a click on it leads. */
  scene?: Scene;
  depth: number;
}

const MOST_AT_ONE_SCALE = 80;

/** Time and tokens, with every subagent open. In a long run the scale fits the lines in sight. */
export function Waterfall() {
  const { story, scene } = useReading();
  const lines = useMemo(() => rowsOf(story.root, () => true).flatMap(linesOf), [story]);
  return (
    <div class="waterfall">
      <Rows items={lines} height={26} current={lines.findIndex(({ item }) => item === scene)}>
        {(shown) => <Lines lines={shown} zoomed={lines.length > MOST_AT_ONE_SCALE} />}
      </Rows>
    </div>
  );
}

function linesOf(row: Row): Line[] {
  if (!isScene(row)) return [{ item: row, scene: row.scenes[0], depth: row.depth * 2 - 1 }];
  const depth = row.lane.depth * 2;
  const calls = row.effects.filter(({ entry }) => entry.kind === "model" || entry.kind === "tool");
  const own = calls.filter(({ entry }) => !row.children.some(({ call }) => call?.entry.within === entry.id));
  const parts = own.length + row.children.length > 1 ? own : [];
  return [{ item: row, scene: row, depth }, ...parts.map((item) => ({ item, scene: row, depth: depth + 1 }))];
}

function Lines({ lines, zoomed }: { lines: readonly Line[]; zoomed: boolean }) {
  const { journal, clock, scene, go } = useReading();
  const measured = lines.map((line) => {
    const { item } = line;
    const effects = "entry" in item ? [item] : isScene(item) ? item.effects : item.call ? [item.call] : [];
    return { ...line, span: clock.span(item), tokens: tokensOf(journal, effects) };
  });
  const start = Math.min(zoomed ? Infinity : 0, ...measured.map(({ span }) => span[0]));
  const length = Math.max(1, zoomed ? 0 : clock.total, ...measured.map(({ span }) => span[1] - start));
  const mostTokens = Math.max(1, ...measured.map(({ tokens }) => tokens.input + tokens.output));
  const extent = ([from, to]: Span) => ({
    left: percent((from - start) / length),
    width: percent((to - from) / length),
  });
  return (
    <>
      <div class="line axis">
        <span>Step</span>
        <span class="scale">
          <span>{duration(start)}</span>
          <span>{duration(start + Math.round(length / 2))}</span>
          <span>{duration(start + length)}</span>
        </span>
        <span>Time</span>
        <span>Tokens in / out</span>
      </div>
      {measured.map(({ item, scene: target, depth, span, tokens: { input, output } }, index) => (
        <button
          type="button"
          key={index}
          class={`line ${toneOf(item)}`}
          aria-current={item === scene}
          onClick={() => go(target)}
        >
          <span class="name" style={{ "--depth": depth }}>
            {visible(nameOfLine(item))}
          </span>
          <span class="scale">
            <i style={extent(span)} />
          </span>
          <span>{duration(span[1] - span[0])}</span>
          <span class="tokens" style={{ "--share": percent((input + output) / mostTokens) }}>
            {input + output > 0 && `${shortNumber(input)} / ${shortNumber(output)}`}
          </span>
        </button>
      ))}
    </>
  );
}

const percent = (share: number) => `${share * 100}%`;

function toneOf(item: Line["item"]): string {
  return "entry" in item ? item.entry.kind : isScene(item) ? item.tone : "subagent";
}

function nameOfLine(item: Line["item"]): string {
  if ("entry" in item) return gistOfEffect(item);
  if (!isScene(item)) return nameOf(item);
  const [only, another] = item.effects.filter(({ entry }) => entry.kind === "tool");
  return only && !another && item.tone === "tool" ? gistOfEffect(only) : titleOf(item);
}
