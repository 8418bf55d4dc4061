import { useEffect, useState } from "preact/hooks";
import { lineDiff } from "../../inspect/changes.js";
import { Some } from "./basics.js";
import { Text } from "./value.js";

/** The texts of an `excerpt` are part of a file, so their line numbers would mislead. */
export function TextDiff({ before, after, excerpt }: { before: string; after: string; excerpt?: boolean }) {
  const [diff, setDiff] = useState({ before: "", after: "", text: "" });
  useEffect(() => void lineDiff(before, after).then((text) => setDiff({ before, after, text })), [before, after]);
  const text = diff.before === before && diff.after === after ? diff.text : "";
  return <Diff text={excerpt ? withoutLineNumbers(text) : text} />;
}

/** Only a line feed ends a line. To a pattern with the flag `m` a carriage return would too, and text would be lost. */
function withoutLineNumbers(diff: string): string {
  return diff.replace(/^@@[^\n]*/, "").replace(/\n@@[^\n]*/g, "\n@@");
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
