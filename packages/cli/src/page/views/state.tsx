import { toJson } from "../../inspect/text.js";
import { Copy, Section } from "../parts/basics.js";
import { Value } from "../parts/value.js";
import { stateAt } from "../read/story.js";
import { useReading } from "../reading.js";

export function State() {
  const { scene } = useReading();
  const values = stateAt(scene.after);
  const { next, metadata } = scene.after.entry;
  const checkpoint = { id: scene.after.id, namespace: scene.after.ns, next: next.map(({ node }) => node), metadata };
  return (
    <div class="sheet">
      <Section
        title={`State ${scene.kind === "unfinished" ? "before" : "after"} step ${scene.number}`}
        aside={<Copy label="Copy the state as JSON" text={() => toJson(values, 2)} />}
      >
        <Value value={values} />
      </Section>
      <Section title="Checkpoint">
        <Value value={Object.fromEntries(Object.entries(checkpoint).filter(([, value]) => value))} />
      </Section>
    </div>
  );
}
