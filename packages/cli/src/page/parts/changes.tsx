import { isRecord } from "glassgraph/graph";
import { useEffect, useState } from "preact/hooks";
import { type Change, isMessage, lineDiff, pathText } from "../../inspect/changes.js";
import { editIn } from "../read/files.js";
import { visible } from "../read/words.js";
import { Some } from "./basics.js";
import { MessageView } from "./message.js";
import { Text, Value } from "./value.js";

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
              {visible(pathText(change.path))}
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

/** A call's arguments, with a change to a file shown as a diff. */
export function Arguments({ name, args }: { name: string; args: unknown }) {
  const edit = editIn(name, args);
  if (!edit || edit.verb === "deleted" || !isRecord(args)) return <Value value={args} depth={3} />;
  const { content: _, old_string: __, new_string: ___, ...rest } = args;
  return (
    <>
      <Value value={rest} />
      <TextDiff before={edit.before} after={edit.after} />
    </>
  );
}

export function TextDiff({ before, after }: { before: string; after: string }) {
  const [diff, setDiff] = useState({ before: "", after: "", text: "" });
  useEffect(() => void lineDiff(before, after).then((text) => setDiff({ before, after, text })), [before, after]);
  return <Diff text={diff.before === before && diff.after === after ? diff.text : ""} />;
}

const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** A unified diff, in colour. */
export function Diff({ text }: { text: string }) {
  const lines = text.split("\n").filter((line) => line && !line.startsWith("\\ No newline"));
  return (
    <div class="diff">
      <Some items={lines} size={40}>
        {(line, index) => (
          <div key={index} class={LINE_CLASSES[line[0] ?? ""]}>
            <Text text={line} code />
          </div>
        )}
      </Some>
    </div>
  );
}
