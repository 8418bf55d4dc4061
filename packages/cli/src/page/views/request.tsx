import { sharedPrefix } from "glassgraph/graph";
import { useMemo } from "preact/hooks";
import { changesBetween } from "../../inspect/changes.js";
import { type ModelCall, modelCallsOf } from "../../inspect/requests.js";
import { count, preview, toJson } from "../../inspect/text.js";
import { Button, Copy, Empty, Fold, Notice, Section, Some } from "../parts/basics.js";
import { Changes } from "../parts/changes.js";
import { Messages } from "../parts/message.js";
import { Text, Value } from "../parts/value.js";
import type { Scene } from "../read/story.js";
import { visible } from "../read/words.js";
import { useReading } from "../reading.js";

/** Exactly what the model was shown at this step, or at the nearest before it, and how that differs from the last time. */
export function Request() {
  const { journal, scene, go } = useReading();
  const asking = lastAsking(scene, scene.index);
  if (!asking) return <Empty>No model has been called in this graph yet.</Empty>;
  const calls = modelCallsOf(journal, asking);
  return (
    <div class="sheet">
      {asking !== scene && (
        <Notice tone="node">
          This step called no model. This is the request of step {asking.number}.
          <Button onClick={() => go(asking)}>Go there</Button>
        </Notice>
      )}
      <Some items={calls} size={3}>
        {(call, index) => {
          const earlier = index > 0 ? asking : lastAsking(asking, asking.index - 1, call.node);
          const last = calls[index - 1] ?? (earlier && modelCallsOf(journal, earlier).at(-1));
          return <Call key={index} call={call} last={last} lastStep={earlier?.number} />;
        }}
      </Some>
    </div>
  );
}

/** A request is compared with the last of its own node, since a summary's has little in common with the agent's. */
function lastAsking({ lane }: Scene, from: number, node?: string): Scene | undefined {
  for (let index = from; index >= 0; index--) {
    const scene = lane.scenes[index];
    if (node !== undefined && !scene?.tasks.some((task) => task.node === node)) continue;
    if (scene?.effects.some(({ entry }) => entry.kind === "model")) return scene;
  }
  return undefined;
}

function Call({ call: { id, request }, last, lastStep }: { call: ModelCall; last?: ModelCall; lastStep?: number }) {
  const { system, messages, tools, ...settings } = request;
  const changes = useMemo(() => last && changesBetween(last.request, request), [id]);
  const kept = last ? sharedPrefix(last.request.messages, messages) : 0;
  const onlyGrew = changes?.every(
    ({ kind, path }) => kind === "added" && path[0] === "messages" && Number(path[1]) >= kept,
  );
  return (
    <>
      {changes && (
        <Section title={`Changed since step ${lastStep}`} aside={onlyGrew ? "only appended to" : "the prefix changed"}>
          <Changes changes={changes} />
        </Section>
      )}
      <Section title="Whole request" aside={<Copy label="Copy the request as JSON" text={() => toJson(request, 2)} />}>
        <div class="parts">
          <Fold summary={<Part name="Model" hint={[request.provider, request.model].filter(Boolean).join(" · ")} />}>
            {() => <Value value={settings} />}
          </Fold>
          <Fold open={!last} summary={<Part name="System" hint={count(system.length, "character")} />}>
            {() => <Text text={system} lines={20} code />}
          </Fold>
          <Fold summary={<Part name="Tools" hint={tools.map(({ name }) => name).join(", ") || "none"} />}>
            {() =>
              tools.map(({ name, ...spec }) => (
                <Fold key={name} summary={<Part name={name} hint={preview(spec.description)} />}>
                  {() => <Value value={spec} depth={4} />}
                </Fold>
              ))
            }
          </Fold>
          <Fold open={!last} summary={<Part name="Messages" hint={count(messages.length, "message")} />}>
            {() => <Messages messages={messages} newFrom={last ? kept : Infinity} />}
          </Fold>
        </div>
      </Section>
    </>
  );
}

const Part = ({ name, hint }: { name: string; hint: string }) => (
  <>
    <b>{visible(name)}</b>
    <span class="hint">{visible(hint)}</span>
  </>
);
