import { InvalidOptionError } from "../errors.js";
import { suggest } from "../names.js";
import { equal } from "../values/compare.js";
import { getKey, isRecord } from "../values/path.js";

const OPERATORS: Record<string, (actual: never, operand: never) => boolean> = {
  $eq: (actual, operand) => equal(actual, operand),
  $ne: (actual, operand) => !equal(actual, operand),
  $gt: (actual, operand) => actual > operand,
  $gte: (actual, operand) => actual >= operand,
  $lt: (actual, operand) => actual < operand,
  $lte: (actual, operand) => actual <= operand,
  $in: (actual, operand: unknown[]) => operand.some((item) => equal(actual, item)),
  $nin: (actual, operand: unknown[]) => !operand.some((item) => equal(actual, item)),
};

/** Whether a value passes the `filter` of a search. */
export function matches(actual: unknown, wanted: unknown): boolean {
  if (!isRecord(wanted)) return equal(actual, wanted);
  return Object.entries(wanted).every(([key, operand]) => {
    if (!key.startsWith("$")) return isRecord(actual) && matches(getKey(actual, key), operand);
    const operator = getKey(OPERATORS, key);
    if (operator) return operator(actual as never, operand as never);
    throw new InvalidOptionError(`A filter has no operator "${key}". ${suggest(key, Object.keys(OPERATORS))}`);
  });
}
