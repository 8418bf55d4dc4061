/** JSON for any stored value. What JSON lacks becomes its nearest form; `export` is the one that loses nothing. */
export function toJson(value: unknown, indent = 0): string {
  return JSON.stringify(value, readable, indent) ?? "null";
}

function readable(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // A Buffer has already been through its own toJSON.
  const own = this[key];
  if (own instanceof Uint8Array) return { base64: btoa(Array.from(own, (byte) => String.fromCharCode(byte)).join("")) };
  if (value instanceof Map || value instanceof Set) return [...value];
  if (value instanceof Error) return { ...value, name: value.name, message: value.message };
  const lacking = typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value));
  return lacking || value instanceof RegExp ? String(value) : value;
}

/** The start of a value, on one line. */
export function preview(value: unknown, length = 100): string {
  const whole = typeof value === "string" ? value : toJson(value);
  const start = whole.slice(0, length * 4);
  const chars = [...start.replace(/\s+/g, " ").trim()];
  return chars.length > length || start !== whole ? `${chars.slice(0, length - 1).join("")}…` : chars.join("");
}

export function duration(ms: number): string {
  return ms < 1000 ? `${ms} ms` : ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
