import { type Effect, START, unpackRoutes } from "glassgraph/graph";
import { useMemo } from "preact/hooks";
import { changesOf } from "../../inspect/changes.js";
import { count, duration } from "../../inspect/text.js";
import { Card, Copy, Section, Some } from "../parts/basics.js";
import { Changes } from "../parts/changes.js";
import { Badge, Icon } from "../parts/icon.js";
import { Text, Value } from "../parts/value.js";
import { linkTo } from "../place.js";
import { lanesAround, stateAt } from "../read/story.js";
import { dateAndTime, nameOf, titleOf, visible } from "../read/words.js";
import { useReading } from "../reading.js";
import { CARDS, OtherEffect } from "./effects.js";
import { ForkState } from "./fork.js";
import { Questions, Unfinished } from "./questions.js";

export function StepHeading() {
  const { scene, clock, place, story, go } = useReading();
  const link = () => linkTo({ ...place, branch: story.branch.name, step: `${scene.id}` });
  return (
    <div class="heading">
      <Badge tone={scene.tone} />
      <h1>
        {lanesAround(scene).map((lane) => (
          <button
            type="button"
            class="crumb"
            key={lane}
            title="Go to the step that called it"
            onClick={() => go(lane.caller)}
          >
            {visible(nameOf(lane))}
            <Icon name="right" />
          </button>
        ))}
        {visible(titleOf(scene))}
      </h1>
      <span class="facts">
        <span>step {scene.number}</span>
        <span>{duration(clock.duration(scene))}</span>
        <span class="roomy">{dateAndTime(scene.after.entry.at)}</span>
      </span>
      <Copy icon="link" label="Copy a link to this step" text={link} />
      <ForkState />
    </div>
  );
}

/** All that one step did: what it asked of people, models and tools, and how that changed the state. */
export function StepView() {
  const { journal, story, scene } = useReading();
  const failures = scene.tasks.flatMap(({ id, node }) =>
    (story.errors.get(id) ?? []).map((error) => ({ node, error, last: error === journal.tasks.get(id)?.error })),
  );
  const others = scene.effects.filter(({ entry }) => !CARDS.has(entry.kind));
  const sent = unpackRoutes(scene.tasks, stateAt(scene.before)).filter(({ node, send }) => send && node !== START);
  const changes = useMemo(() => changesOf(scene), [scene]);
  // A subagent is shown on the card of the tool call that started it.
  const shown = scene.effects.filter(({ entry }) =>
    entry.kind === "graph" ? !callerOf(scene.effects, entry.within) : CARDS.has(entry.kind),
  );
  return (
    <div class="sheet" key={scene.tasks[0]?.id ?? scene.id}>
      <Questions />
      <Some items={failures} size={20}>
        {({ node, error, last }, index) => (
          <Card
            key={index}
            tone="failed"
            title={`${node} threw ${error.name}`}
            facts={last ? visible(error.code ?? "") : "tried again"}
          >
            <Text text={error.message} code />
          </Card>
        )}
      </Some>
      {scene.kind === "unfinished" && <Unfinished />}
      <Some items={shown} size={20}>
        {(effect) => {
          const View = CARDS.get(effect.entry.kind);
          return View && <View key={effect.entry.id} effect={effect} />;
        }}
      </Some>
      {scene.kind !== "unfinished" && (
        <Section title="State diff" aside={changes.length > 0 ? count(changes.length, "change") : "no change"}>
          <Changes changes={changes} />
        </Section>
      )}
      {sent.length > 0 && (
        <Section title="Sent to its tasks" aside={count(sent.length, "Send")}>
          <Value value={sent.map(({ node, send }) => ({ node, args: send?.args }))} depth={3} />
        </Section>
      )}
      {others.length > 0 && (
        <Section title="Other recorded effects" aside={count(others.length, "effect")}>
          <div class="parts">
            <Some items={others} size={10}>
              {(effect) => <OtherEffect key={effect.entry.id} effect={effect} />}
            </Some>
          </div>
        </Section>
      )}
    </div>
  );
}

const callerOf = (effects: readonly Effect[], id?: number) =>
  effects.find(({ entry }) => entry.id === id && entry.kind === "tool");
