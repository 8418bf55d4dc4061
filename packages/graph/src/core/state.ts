import { InvalidUpdateError } from "../errors.js";
import { suggest } from "../names.js";
import { thaw } from "../values/bytes.js";
import { freeze } from "../values/mark.js";
import { type Dict, isRecord } from "../values/path.js";
import { explainMutation } from "../values/read-only.js";
import { adopt, describeType, seal } from "../values/seal.js";
import type { Fields } from "./annotation.js";
import { Overwrite } from "./control.js";

/** The state of a graph at one moment. It is sealed. */
export type Values = Readonly<Dict>;

/** One key of one update, checked and sealed. */
export interface Write {
  key: string;
  value: unknown;
  overwrite?: true;
}

/** A graph's fields, and whether this run has to be able to store them. */
export interface StateRules {
  readonly fields: Fields;
  readonly storable: boolean;
}

/**
 * Checks an update from `author` against the fields. One taken from another graph's state names that
 * graph's fields as `heldIn`, so that no value goes through the same `parse` twice.
 */
export function toWrites({ fields, storable }: StateRules, update: unknown, author: string, heldIn?: Fields): Write[] {
  if (update === undefined || update === null) return [];
  if (!isRecord(update)) {
    throw new InvalidUpdateError(`${author} gave ${describeType(update)}. An update is an object of state keys.`);
  }
  const keys = Object.keys(update);
  const writes: Write[] = [];
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index] as string;
    const field = fields.get(key);
    if (!field) {
      throw new InvalidUpdateError(`${author} wrote the unknown key "${key}". ${suggest(key, fields.keys())}`);
    }
    const given = update[key];
    if (given === undefined && field.reducer) continue;
    const raw = given instanceof Overwrite ? given.value : given;
    const parsed = given instanceof Overwrite ? given.parsed : heldIn?.get(key)?.parse === field.parse;
    const value = seal(field.parse && !parsed ? field.parse(raw) : raw, key, storable);
    writes.push(given instanceof Overwrite ? { key, value, overwrite: true } : { key, value });
  }
  return writes;
}

/** Folds the writes of a step's tasks into the state, in the order given. */
export function applyWrites(
  { fields, storable }: StateRules,
  values: Values,
  tasks: readonly { node: string; writes: readonly Write[] }[],
): Values {
  if (tasks.length > 1) refuseConflicts(fields, tasks);
  const next: Dict = {};
  for (const key in values) next[key] = values[key];
  const reduce = ({ key, value, overwrite }: Write) => {
    const reducer = overwrite ? undefined : fields.get(key)?.reducer;
    try {
      next[key] = reducer && Object.hasOwn(next, key) ? reducer(next[key], value) : value;
    } catch (error) {
      throw explainMutation(error, `The reducer of "${key}"`);
    }
  };
  for (let index = 0; index < tasks.length; index++) tasks[index]?.writes.forEach(reduce);
  for (const key in next) {
    if (next[key] !== values[key]) next[key] = seal(next[key], key, storable);
  }
  return freeze(next);
}

/** Refuses two tasks that replace one key, since either order would lose a write. */
export function refuseConflicts(fields: Fields, tasks: readonly { node: string; writes: readonly Write[] }[]): void {
  const replacers = new Map<string, { node: string }>();
  for (const task of tasks) {
    for (const { key, overwrite } of task.writes) {
      if (fields.get(key)?.reducer && !overwrite) continue;
      const first = replacers.get(key) ?? task;
      replacers.set(key, first);
      if (first === task) continue;
      throw new InvalidUpdateError(
        `"${first.node}" and "${task.node}" both replaced "${key}" in one step. ` +
          "Combine their writes with a reducer: Annotation({ reducer }).",
      );
    }
  }
}

/** `values` with the default of each field that it lacks, such as one added since it was saved. */
export function withDefaults({ fields, storable }: StateRules, values: Values): Values {
  const lacking = [...fields].filter(([key, field]) => field.default && !Object.hasOwn(values, key));
  if (lacking.length === 0) return values;
  const defaults = lacking.map(([key, field]) => [key, seal(field.default?.(), key, storable)]);
  return adopt({ ...values, ...Object.fromEntries(defaults) });
}

/** The state that new input meets: `values` with its `perRun` fields put back. */
export function startOfRun(rules: StateRules, values: Values): Values {
  const lasting = Object.keys(values).filter((key) => !rules.fields.get(key)?.perRun);
  return withDefaults(rules, adopt(pick(values, lasting)));
}

export function pick(values: Values, keys: Iterable<string>): Dict {
  const picked: Dict = {};
  for (const key of keys) if (Object.hasOwn(values, key)) picked[key] = values[key];
  return picked;
}

/** The caller's own copy of some keys of the state. */
export function handOut(values: Values, keys: Iterable<string> = Object.keys(values)): Dict {
  const copy = pick(values, keys);
  for (const key of Object.keys(copy)) copy[key] = thaw(copy[key]);
  return copy;
}

/** Writes as the update that a person would write: one object, or a list where they cannot be joined. */
export function asUpdate(writes: readonly Write[]): Dict | Dict[] {
  const update: Dict = {};
  for (const { key, value, overwrite } of writes) {
    const earlier = update[key];
    if (!Object.hasOwn(update, key) || overwrite) update[key] = value;
    else if (Array.isArray(earlier) && Array.isArray(value)) update[key] = [...earlier, ...value];
    else return writes.map((write) => ({ [write.key]: write.value }));
  }
  return update;
}
