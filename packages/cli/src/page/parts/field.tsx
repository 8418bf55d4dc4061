import { messageOf } from "glassgraph/graph";

export function Field({ label, value, onChange }: { label: string; value: string; onChange(value: string): void }) {
  return (
    <label class="entry">
      {label}
      <textarea
        spellcheck={false}
        rows={Math.min(12, value.split("\n").length + 1)}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </label>
  );
}

/** The JSON that a person typed. `name` says in an error which field is wrong. */
export function parseField<Value = unknown>(text: string, name: string): Value {
  try {
    return JSON.parse(text.trim());
  } catch (cause) {
    throw new Error(`${name} must be JSON: ${messageOf(cause)}`, { cause });
  }
}
