import { formatPath } from "glassgraph/graph";
import { type Change, isMessage } from "../../inspect/changes.js";
import { visible } from "../read/words.js";
import { Some } from "./basics.js";
import { TextDiff } from "./diff.js";
import { MessageView } from "./message.js";
import { Value } from "./value.js";

export function Changes({ changes }: { changes: readonly Change[] }) {
  return (
    <div class="changes">
      <Some items={changes} size={20}>
        {(change, index) => (
          <div key={index} class={`change ${change.kind}`}>
            <div class="path">
              <span class="sign" title={change.kind}>
                {{ added: "+", removed: "−", changed: "~" }[change.kind]}
              </span>
              {visible(formatPath(change.path))}
              {isInline(change) && <Inline change={change} />}
            </div>
            {!isInline(change) && <Detail change={change} />}
          </div>
        )}
      </Some>
    </div>
  );
}

const isShort = (value: unknown) => Object(value) !== value && /^.{0,48}$/.test(String(value));
const isInline = ({ before, after }: Change) => isShort(before) && isShort(after);

function Inline({ change: { kind, before, after } }: { change: Change }) {
  const shown = (value: unknown) => visible(value === "" ? '""' : String(value));
  return (
    <span class="inline">
      {kind !== "added" && <del>{shown(before)}</del>}
      {kind === "changed" && "→"}
      {kind !== "removed" && <ins>{shown(after)}</ins>}
    </span>
  );
}

function Detail({ change: { kind, before, after } }: { change: Change }) {
  if (typeof before === "string" && typeof after === "string") return <TextDiff before={before} after={after} />;
  return (
    <div class="detail">
      {kind !== "added" && <Whole value={before} />}
      {kind === "changed" && <span class="hint">became</span>}
      {kind !== "removed" && <Whole value={after} />}
    </div>
  );
}

function Whole({ value }: { value: unknown }) {
  return isMessage(value) ? <MessageView message={value} lines={3} /> : <Value value={value} />;
}
