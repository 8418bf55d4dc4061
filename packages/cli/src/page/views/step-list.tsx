import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { tokensOf } from "../../inspect/summary.js";
import { count, duration } from "../../inspect/text.js";
import { Button, Empty } from "../parts/basics.js";
import { Badge, Icon } from "../parts/icon.js";
import { Rows } from "../parts/rows.js";
import { Marked } from "../parts/value.js";
import { MOST_HITS, patternOf, search } from "../read/search.js";
import { isScene, type Lane, type Scene } from "../read/story.js";
import { briefOf, gistOf, nameOf, shortNumber, titleOf, visible } from "../read/words.js";
import { useReading } from "../reading.js";

const ROW_HEIGHT = 46;

/** The steps of the open branch, or those that match the search. */
export function StepList() {
  const { story, rows, scene, place, go, move, isOpen, setOpen } = useReading();
  const pattern = useMemo(() => patternOf(place.search), [place.search]);
  const hits = useMemo(() => pattern && search(story, pattern), [story, pattern]);
  const lanes = useMemo(() => story.scenes.flatMap(({ children }) => children), [story]);
  const allOpen = useMemo(() => lanes.every(isOpen), [rows]);
  const current = hits ? hits.findIndex((hit) => hit.scene === scene) : rows.indexOf(scene);
  const onKeyDown = ({ key, shiftKey, currentTarget }: KeyboardEvent & { currentTarget: HTMLElement }) => {
    if (key === "Escape") currentTarget.blur();
    if (key === "Enter") go(hits?.at((shiftKey ? Math.max(current, 0) - 1 : current + 1) % hits.length)?.scene);
  };
  return (
    <div class="steps">
      <search>
        <label>
          <Icon name="search" />
          <input
            id="search"
            type="search"
            placeholder="Search this run"
            aria-label="Search this run"
            value={place.search ?? ""}
            onInput={(event) => move({ search: event.currentTarget.value || undefined })}
            onKeyDown={onKeyDown}
          />
          {hits && (
            <span class="hint">{hits.length < MOST_HITS ? count(hits.length, "step") : `first ${MOST_HITS}`}</span>
          )}
        </label>
        {!hits && lanes.length > 0 && (
          <Button
            look="quiet"
            icon="subagent"
            label="Open all subagents"
            pressed={allOpen}
            onClick={() => setOpen(lanes, !allOpen)}
          />
        )}
      </search>
      {hits?.length === 0 && <Empty>Nothing on this branch matches.</Empty>}
      {hits ? (
        <Rows key="hits" items={hits} height={ROW_HEIGHT} current={current}>
          {(shown) =>
            shown.map(({ scene, excerpt }) => (
              <SceneRow key={scene.id} scene={scene} flat>
                <Marked text={excerpt} pattern={pattern} />
              </SceneRow>
            ))
          }
        </Rows>
      ) : (
        <Rows key="all" items={rows} height={ROW_HEIGHT} current={current}>
          {(shown) =>
            shown.map((row) =>
              isScene(row) ? <SceneRow key={row.id} scene={row} /> : <LaneRow key={row.call?.entry.id} lane={row} />,
            )
          }
        </Rows>
      )}
    </div>
  );
}

/** A `flat` row stands apart from its subagent, so it names it. */
function SceneRow({ scene, flat, children }: { scene: Scene; flat?: boolean; children?: ComponentChildren }) {
  const reading = useReading();
  const gist = useMemo(() => visible(gistOf(reading.journal, scene)), [scene]);
  const { lane } = scene;
  return (
    <button
      type="button"
      class="row"
      style={{ "--depth": flat ? 0 : lane.depth }}
      aria-current={scene === reading.scene}
      onClick={() => reading.go(scene)}
    >
      <span class="number">{scene.number}</span>
      <Badge tone={scene.tone} />
      <b>{visible(flat && lane.call ? `${nameOf(lane)} › ${titleOf(scene)}` : titleOf(scene))}</b>
      <Cost row={scene} />
      <span class="gist">{children ?? gist}</span>
    </button>
  );
}

function LaneRow({ lane }: { lane: Lane }) {
  const { isOpen, setOpen } = useReading();
  const open = isOpen(lane);
  const last = lane.scenes.at(-1);
  return (
    <button
      type="button"
      class="row lane"
      style={{ "--depth": lane.depth }}
      aria-expanded={open}
      onClick={() => setOpen([lane], !open)}
    >
      <Icon name={open ? "down" : "right"} />
      <Badge tone={last?.kind === "unfinished" ? last.tone : "subagent"} icon="subagent" />
      <b>{visible(nameOf(lane))}</b>
      <Cost row={lane} />
      <span class="gist">{visible(briefOf(lane))}</span>
    </button>
  );
}

function Cost({ row }: { row: Scene | Lane }) {
  const { journal, clock } = useReading();
  const { input, output } = useMemo(
    () => tokensOf(journal, isScene(row) ? row.effects : row.call ? [row.call] : []),
    [row],
  );
  return (
    <span class="facts">
      {input + output > 0 && <span>{shortNumber(input + output)} tok</span>}
      <span>{duration(clock.duration(row))}</span>
    </span>
  );
}
