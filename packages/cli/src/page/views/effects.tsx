import type { AIMessage, CallOutcome } from "glassgraph/agent";
import type { Effect } from "glassgraph/graph";
import { count, duration } from "../../inspect/text.js";
import { Arguments } from "../parts/arguments.js";
import { Button, Card, Fold } from "../parts/basics.js";
import { Icon, type IconName } from "../parts/icon.js";
import { ContentView, Reply } from "../parts/message.js";
import { Text, Value } from "../parts/value.js";
import { briefOf, nameOf, shortNumber, visible } from "../read/words.js";
import { useReading } from "../reading.js";
import { ForkReply, ForkResult } from "./fork.js";

/** The kinds of effect that get a card. */
export const CARDS = new Map([
  ["model", ModelCard],
  ["tool", ToolCard],
  ["graph", SubgraphCard],
]);

function ModelCard({ effect }: { effect: Effect }) {
  const { scene, go } = useReading();
  const reply = effect.result as AIMessage | undefined;
  const { input_tokens = 0, output_tokens = 0, cache_read_tokens } = reply?.usage ?? {};
  const cached = cache_read_tokens ? ` (${shortNumber(cache_read_tokens)} cached)` : "";
  return (
    <Card
      tone={toneOf(effect, "model")}
      title={Object(effect.input.value).model || effect.entry.name}
      facts={
        <>
          <Progress effect={effect} />
          {reply?.usage && <span>{`${shortNumber(input_tokens)} in${cached}, ${shortNumber(output_tokens)} out`}</span>}
        </>
      }
      action={
        <>
          <Button look="quiet" onClick={() => go(scene, "Request")}>
            Request
          </Button>
          {reply && <ForkReply reply={reply} />}
        </>
      }
    >
      {reply && <Reply reply={reply} lines={24} open />}
      {effect.error && <Text text={effect.error.message} code />}
    </Card>
  );
}

function ToolCard({ effect }: { effect: Effect }) {
  const { entry, input, result, error } = effect;
  const message = (result as CallOutcome | undefined)?.message;
  const called = useReading().scene.effects.filter((inner) => inner.head && inner.entry.within === entry.id);
  const tone = called.length > 0 ? "subagent" : "tool";
  return (
    <Card
      tone={message?.status === "error" ? "failed" : toneOf(effect, tone)}
      icon={tone}
      title={entry.name}
      facts={<Progress effect={called[0] ?? effect} />}
      action={message && <ForkResult message={message} />}
    >
      <Arguments name={entry.name} args={input.value} />
      {called.map((call) => (
        <Subagent key={call.entry.id} call={call} />
      ))}
      {(message || error) && (
        <div class="result">
          <ContentView content={message?.content || error?.message || "(no output)"} code />
        </div>
      )}
    </Card>
  );
}

function SubgraphCard({ effect }: { effect: Effect }) {
  return (
    <Card tone="subagent" title={effect.entry.name} facts={<Progress effect={effect} />}>
      <Subagent call={effect} />
    </Card>
  );
}

function Subagent({ call }: { call: Effect }) {
  const { scene, go } = useReading();
  const lane = scene.children.find((child) => child.call === call);
  if (!lane) return null;
  return (
    <button type="button" class="enter" title={visible(briefOf(lane))} onClick={() => go(lane.scenes[0])}>
      <Icon name="subagent" />
      <b>Open {visible(nameOf(lane))}</b>
      <span class="hint">{count(lane.scenes.length, "step")}</span>
      <Icon name="right" />
    </button>
  );
}

/** A `task()`, or a read that a feature made. */
export function OtherEffect({ effect }: { effect: Effect }) {
  const { entry, input, result, error } = effect;
  const summary = (
    <>
      <span class="hint">{visible(entry.kind)}</span>
      <b>{visible(entry.name)}</b>
      <span class="facts">
        <Progress effect={effect} />
      </span>
    </>
  );
  return (
    <Fold summary={summary}>{() => <Value value={{ input: input.value, ...(error ? { error } : { result }) }} />}</Fold>
  );
}

const toneOf = ({ status }: Effect, usual: IconName): IconName =>
  status === "failed" ? "failed" : status === "superseded" ? "node" : usual;

const STATUS_WORDS = { running: "not finished", open: "stopped", failed: "failed", superseded: "retried", done: "" };

function Progress({ effect }: { effect: Effect }) {
  const { scene, clock, running } = useReading();
  const { status } = effect;
  const timed = scene.children.find(({ call }) => call === effect) ?? (effect.ms === undefined ? undefined : effect);
  return (
    <>
      {status !== "done" && <span>{status === "running" && running ? "running…" : STATUS_WORDS[status]}</span>}
      {timed && <span>{duration(clock.duration(timed))}</span>}
    </>
  );
}
