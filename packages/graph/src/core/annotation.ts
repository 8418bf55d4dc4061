import { InvalidGraphError, InvalidUpdateError } from "../errors.js";
import { checkOptions } from "../names.js";
import { isSchema, type Schema, validate } from "../schema.js";
import { isRecord } from "../values/path.js";
import type { Overwrite } from "./control.js";

/** One key of the state. Without a reducer, a write replaces the value. */
export interface Field<Value = unknown, Update = Value> {
  /** Folds a write into the value. It must return a new value, and leave both arguments alone. */
  reducer?(current: Value, update: Update): Value;
  /** The value before any write. Without one, the first write seeds the value. */
  default?(): Value;
  /** Checks and normalises each write once, before it is recorded or reduced. */
  parse?(update: Update): Update;
  /** New input puts the field back to its default. */
  perRun?: boolean;
}

type AnyField = Field<unknown, unknown>;
export type Spec = Record<string, AnyField | (() => AnyField)>;
export type Fields = ReadonlyMap<string, AnyField>;

type FieldOf<F> = F extends () => infer Made ? Made : F;
type ValueOf<F> = FieldOf<F> extends Field<infer Value, infer _> ? Value : never;
type WriteOf<F> = FieldOf<F> extends Field<infer Value, infer Update> ? Update | Overwrite<Value> : never;

/** A state definition. `State` and `Update` exist for `typeof` only. */
export interface AnnotationRoot<S extends Spec = Spec> {
  readonly spec: S;
  readonly State: { [Key in keyof S]: ValueOf<S[Key]> };
  readonly Update: { [Key in keyof S]?: WriteOf<S[Key]> };
}

/** A zod object: its keys are the fields, and each write is validated. */
export type ObjectSchema = Schema & { readonly shape: object };
export type StateSchema = { readonly spec: Spec } | ObjectSchema;

export type StateOf<S> = S extends { State: infer State }
  ? State
  : S extends Schema<infer Output, unknown>
    ? Output
    : never;

export type UpdateOf<S> = S extends { Update: infer Update }
  ? Update
  : S extends Schema<unknown, infer Input>
    ? Partial<Input>
    : never;

/** Declares one field: `Annotation<number>()`, or `Annotation({ reducer, default })`. */
export function Annotation<Value, Update = Value>(field: Field<Value, Update> = {}): Field<Value, Update> {
  checkOptions("Annotation", field, ["reducer", "default", "parse", "perRun"]);
  if (field.default !== undefined && typeof field.default !== "function") {
    throw new InvalidGraphError("A field's default must be a function, such as default: () => [].");
  }
  return field;
}

/** Declares a state from its fields. */
Annotation.Root = <S extends Spec>(spec: S) => ({ spec }) as AnnotationRoot<S>;

export const isStateSchema = (given: unknown): given is StateSchema => isSchema(given) || "spec" in Object(given);

/** The fields of either kind of state definition, ready to spread into `Annotation.Root`. */
export function specOf(schema: StateSchema): Record<string, AnyField> {
  const fields = isSchema(schema) && "shape" in schema ? schema.shape : schema && "spec" in schema && schema.spec;
  if (!isRecord(fields)) {
    throw new InvalidGraphError("A state is defined by Annotation.Root({ ... }) or by a zod object.");
  }
  return Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, toField(key, field)]));
}

function toField(key: string, field: unknown): AnyField {
  if (key === "__proto__" || key === "__interrupt__") {
    throw new InvalidGraphError(`"${key}" is reserved. Give the field another name.`);
  }
  if (isSchema(field)) return sameField(key, field);
  if (typeof field === "function") return field();
  if (isRecord(field)) return field;
  throw new InvalidGraphError(`The field "${key}" must be made with Annotation().`);
}

const validated = new WeakMap<Schema, Map<string, AnyField>>();

/** One field for a key and a schema, so that two graphs can tell that they share it. */
function sameField(key: string, schema: Schema): AnyField {
  const fields = validated.get(schema) ?? new Map<string, AnyField>();
  const field = fields.get(key) ?? validatedField(key, schema);
  validated.set(schema, fields.set(key, field));
  return field;
}

function validatedField(key: string, schema: Schema): AnyField {
  const absent = () => {
    const checked = validate(schema, undefined);
    return checked.problem === undefined ? checked.value : undefined;
  };
  return {
    default: absent() === undefined ? undefined : absent,
    parse(update) {
      const checked = validate(schema, update);
      if (checked.problem === undefined) return checked.value;
      throw new InvalidUpdateError(`The value for "${key}" does not fit its schema: ${checked.problem}.`);
    },
  };
}
