import { isRecord } from "glassgraph/graph";
import { createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import { isMessage } from "../../inspect/changes.js";
import { describeMessage } from "../../inspect/summary.js";
import { count, preview } from "../../inspect/text.js";
import { excerptOf } from "../read/search.js";
import { visible } from "../read/words.js";
import { Fold, Some } from "./basics.js";

const CHARS_PER_LINE = 120;

/** What the reader is searching for, which every text marks. */
export const Sought = createContext<RegExp | undefined>(undefined);

export function Marked({ text, pattern }: { text: string; pattern?: RegExp }) {
  if (!pattern) return visible(text);
  return text
    .split(pattern)
    .map((part, index) => (index % 2 ? <mark key={index}>{visible(part)}</mark> : visible(part)));
}

/** Recorded text, as text. Only its first lines, and the first match of a search, are drawn until more is asked for. */
export function Text({ text, lines = 12, code }: { text: string; lines?: number; code?: boolean }) {
  const [more, setMore] = useState(0);
  const most = lines + more;
  const shown = text
    .slice(0, most * CHARS_PER_LINE)
    .split("\n", most)
    .join("\n");
  const hidden = text.trimEnd().length - shown.length;
  const pattern = useContext(Sought);
  const match = pattern?.exec(text);
  return (
    <div class={code ? "text code" : "text"}>
      <Marked text={shown} pattern={pattern} />
      {match && match.index + match[0].length > shown.length && (
        <Marked text={`\n${excerptOf(match, 80)}`} pattern={pattern} />
      )}
      {hidden > 0 && (
        <button type="button" class="more" onClick={() => setMore(Math.max(500, more * 4))}>
          Show more ({count(hidden, "character")})
        </button>
      )}
    </div>
  );
}

/** Any stored value as a tree, opened `depth` levels deep. */
export function Value({ value, depth = 2 }: { value: unknown; depth?: number }) {
  const parts = partsOf(value);
  if (!parts?.length) return <Leaf value={value} />;
  return (
    <div class="tree">
      <Some items={parts} size={50}>
        {([name, part]) => <Field key={name} name={visible(name)} value={part} depth={depth - 1} />}
      </Some>
    </div>
  );
}

function Field({ name, value, depth }: { name: string; value: unknown; depth: number }) {
  const size = sizeOf(value);
  if (!size) {
    return (
      <div class="field">
        <span class="key">{name}</span>
        <Leaf value={value} />
      </div>
    );
  }
  const summary = (
    <>
      <span class="key">{name}</span>
      <span class="hint">{visible(hintOf(value, size))}</span>
    </>
  );
  return (
    <Fold summary={summary} open={depth > 0 && size <= 12}>
      {() => <Value value={value} depth={depth} />}
    </Fold>
  );
}

function Leaf({ value }: { value: unknown }) {
  if (typeof value === "string" && value !== "") return <Text text={value} lines={8} code />;
  return <span class="literal">{visible(literalOf(value))}</span>;
}

function literalOf(value: unknown): string {
  if (value instanceof Uint8Array) return count(value.length, "byte");
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if (typeof value === "bigint") return `${value}n`;
  return value === "" || partsOf(value) ? preview(value) || '""' : String(value);
}

function partsOf(value: unknown): [string | number, unknown][] | undefined {
  if (Array.isArray(value) || value instanceof Set) return [...[...value].entries()];
  if (value instanceof Map) return [...value].map(([key, item]) => [preview(key), item]);
  if (value instanceof Error) return Object.entries({ ...value, name: value.name, message: value.message });
  return isRecord(value) ? Object.entries(value) : undefined;
}

const sizeOf = (value: unknown) => (Array.isArray(value) ? value.length : partsOf(value)?.length);

/** What a closed container holds. It looks no deeper than one level, since the rest may be huge. */
function hintOf(value: unknown, size: number): string {
  if (isMessage(value)) return describeMessage(value);
  if (!isRecord(value)) return count(size, "item");
  const fields = Object.entries(value).slice(0, 5);
  return fields.map(([key, item]) => (Object(item) === item ? key : `${key}: ${preview(item, 40)}`)).join(", ");
}
