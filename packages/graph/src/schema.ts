import { InvalidOptionError } from "./errors.js";
import { formatPath } from "./values/path.js";

/** A validator that follows Standard Schema, as zod 3.24+, zod 4, Valibot and ArkType do. */
export interface Schema<Output = unknown, Input = Output> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Validation<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

export type Checked<Output> = { value: Output; problem?: undefined } | { problem: string };

export function isSchema(value: unknown): value is Schema {
  return Object(value) === value && "~standard" in (value as object);
}

/** Validates synchronously. Gives the parsed value, or one line that names each fault by path. */
export function validate<Output>(schema: Schema<Output, unknown>, value: unknown): Checked<Output> {
  const result = schema["~standard"].validate(value);
  if (result instanceof Promise) {
    result.catch(() => {});
    throw new InvalidOptionError("This schema must be synchronous: remove its async refinements.");
  }
  return result.issues ? { problem: describeIssues(result.issues) } : result;
}

export function describeIssues(issues: readonly Issue[]): string {
  return issues
    .slice(0, 10)
    .map(({ message, path = [] }) => {
      const keys = path.map((part) => (typeof part === "object" ? part.key : part));
      return keys.length > 0 ? `${formatPath(keys)}: ${message}` : message;
    })
    .join("; ");
}
