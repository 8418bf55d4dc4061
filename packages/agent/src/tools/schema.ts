import { createRequire } from "node:module";
import type { Validator } from "@cfworker/json-schema";
import { describeIssues, InvalidOptionError, isRecord, isSchema, type Schema } from "glassgraph/graph";

export type JsonSchema = Readonly<Record<string, unknown>>;

/** zod 3, zod 4 or JSON Schema. */
export type AnySchema<Value = unknown> = Schema<Value, unknown> | JsonSchema;
export type ValueOf<S> = S extends Schema<infer Value, unknown> ? Value : Record<string, unknown>;

export type Parsed<Value> = { value: Value; problem?: undefined } | { problem: string };

/** The JSON Schema of what a schema accepts. Libraries load only for the schemas that need them. */
export async function toJsonSchema(schema: AnySchema): Promise<Record<string, unknown>> {
  const { $schema: _, ...json } = isSchema(schema) ? await convert(schema) : schema;
  return JSON.parse(JSON.stringify(json));
}

async function convert(schema: Schema): Promise<JsonSchema> {
  const standard = Reflect.get(schema["~standard"], "jsonSchema");
  if (standard) return standard.input({ target: "draft-2020-12" });
  if ("_zod" in schema) return (await import("zod")).toJSONSchema(schema as never, { io: "input" });
  if ("_def" in schema)
    return (await import("zod-to-json-schema")).zodToJsonSchema(schema as never, { $refStrategy: "root" });
  throw new InvalidOptionError("This schema cannot be turned into JSON Schema. Use zod, or give JSON Schema itself.");
}

const NEVER_NULL = /^(string|number|integer|boolean|array|object)$/;
const validators = new WeakMap<object, Validator>();

/**
 * Checks a value. Gives it as the schema parses it, or one line that names each fault by path.
 * It answers at once, unless the schema itself is async.
 */
export function parseWith<Value>(schema: AnySchema<Value>, value: unknown): Parsed<Value> | Promise<Parsed<Value>> {
  if (!isSchema(schema)) return parseJson(schema, value);
  const result = (schema as Schema<Value, unknown>)["~standard"].validate(value);
  const toParsed = (checked: Awaited<typeof result>) =>
    checked.issues ? { problem: describeIssues(checked.issues) } : checked;
  return result instanceof Promise ? result.then(toParsed) : toParsed(result);
}

function parseJson<Value>(schema: JsonSchema, value: unknown): Parsed<Value> {
  const filled = withDefaults(schema, value);
  if (plainlyFits(schema, filled)) return { value: filled as Value };
  const { valid, errors } = validatorOf(schema).validate(filled);
  if (valid) return { value: filled as Value };
  const causes = errors.filter(({ keyword }) => !/^(properties|items|\$ref|false)$/.test(keyword));
  const issues = (causes.length > 0 ? causes : errors).map(({ error, instanceLocation }) => {
    return { message: error, path: instanceLocation.split("/").slice(1) };
  });
  return { problem: describeIssues(issues) };
}

const PLAIN_KEYWORDS = new Set([
  "type",
  "description",
  "default",
  "minimum",
  "properties",
  "required",
  "additionalProperties",
]);

/** Most arguments are texts, flags and numbers of which little is asked. Those need not wait for the validator to load. */
function plainlyFits(schema: unknown, value: unknown): boolean {
  if (!isRecord(schema)) return false;
  for (const keyword in schema) if (!PLAIN_KEYWORDS.has(keyword)) return false;
  const { type, minimum = -Infinity, properties = {}, required = [] } = Object(schema);
  if (typeof value === "string" || typeof value === "boolean") return type === typeof value;
  if (Number.isInteger(value)) return (type === "integer" || type === "number") && Number(value) >= minimum;
  if (type !== "object" || !isRecord(value)) return false;
  for (const key of required) if (!Object.hasOwn(value, key)) return false;
  return Object.keys(value).every((key) => plainlyFits(properties[key], value[key]));
}

function validatorOf(schema: JsonSchema): Validator {
  const known = validators.get(schema);
  if (known) return known;
  const library: { Validator: typeof Validator } = createRequire(import.meta.url)("@cfworker/json-schema");
  const validator = new library.Validator(structuredClone(schema), "2020-12", false);
  validators.set(schema, validator);
  return validator;
}

/** The tool's own copy of its arguments, with the defaults of those that are absent. Some models say "absent" with null. */
function withDefaults(schema: unknown, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => withDefaults(Object(schema).items, item));
  if (!isRecord(value)) return value;
  const { properties = {}, required = [] } = Object(schema);
  const entries: [string, unknown][] = [];
  for (const key of Object.keys(properties)) {
    if (properties[key].default !== undefined) entries.push([key, properties[key].default]);
  }
  for (const key of Object.keys(value)) {
    const meansAbsent = value[key] === null && !required.includes(key) && NEVER_NULL.test(properties[key]?.type);
    if (value[key] !== undefined && !meansAbsent) entries.push([key, withDefaults(properties[key], value[key])]);
  }
  return Object.fromEntries(entries);
}
