import { InvalidOptionError, isRecord, messageOf } from "glassgraph/graph";
import { createHarnessProfile, type HarnessProfile } from "./profile.js";

/** A profile as plain data. */
export type HarnessProfileConfig = Omit<HarnessProfile, "extraMiddleware">;

/** A checked profile from YAML or JSON (text, or UTF-8 bytes), or from data that is parsed already. */
export function parseHarnessProfileConfig(config: unknown): HarnessProfile {
  const text = config instanceof Uint8Array ? new TextDecoder().decode(config) : config;
  const data = typeof text === "string" ? parseText(text) : text;
  if (!isRecord(data))
    throw new InvalidOptionError("A harness profile is a map of fields, such as excludedTools: [execute].");
  if (data.extraMiddleware !== undefined) throw codeIsNotData();
  return createHarnessProfile(data);
}

/** A profile as plain data, or as text in `format`. */
export function serializeProfile(profile: HarnessProfile): HarnessProfileConfig;
export function serializeProfile(profile: HarnessProfile, format: "yaml" | "json"): string;
export function serializeProfile(profile: HarnessProfile, format?: "yaml" | "json"): HarnessProfileConfig | string {
  const { extraMiddleware = [], ...data } = createHarnessProfile(profile);
  if (typeof extraMiddleware === "function" || extraMiddleware.length > 0) throw codeIsNotData();
  if (format === undefined) return structuredClone(data);
  if (format === "json") return `${JSON.stringify(data, null, 2)}\n`;
  if (format === "yaml") return yaml().stringify(data);
  throw new InvalidOptionError(`A profile is written as "yaml" or "json", not "${format}".`);
}

function parseText(text: string): unknown {
  if (/[\0\uFFFD]/.test(text)) throw new InvalidOptionError("The harness profile is not UTF-8 text. Save it as UTF-8.");
  const lines = text.split(/\r\n?|\n/);
  try {
    // JSON is YAML too.
    return yaml().parse(lines.join("\n"), { logLevel: "error" }) ?? {};
  } catch (cause) {
    const [problem] = messageOf(cause).split("\n");
    const line = JSON.stringify(lines[Object(cause).linePos?.[0].line - 1]?.slice(0, 80)) ?? "";
    throw new InvalidOptionError(`The harness profile is not valid YAML or JSON: ${problem} ${line}`, { cause });
  }
}

const codeIsNotData = () =>
  new InvalidOptionError("extraMiddleware is code, so a file cannot hold it. Register it with registerHarnessProfile.");

function yaml(): typeof import("yaml") {
  return process.getBuiltinModule("node:module").createRequire(import.meta.url)("yaml");
}
