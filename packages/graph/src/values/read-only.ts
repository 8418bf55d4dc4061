import { StateMutationError } from "../errors.js";

/** Disarms the methods of a `Map`, `Set`, `Date` or `URL` that freezing leaves working. */
export function readOnly<T extends object>(value: T): T {
  // Bytes cannot be frozen (see bytes.ts), and a frozen global RegExp cannot match.
  if (value instanceof Uint8Array || value instanceof RegExp) return value;
  if (value instanceof URL) readOnly(value.searchParams);
  if (!(value instanceof Error)) Object.defineProperties(value, guardsFor(Object.getPrototypeOf(value)));
  return Object.freeze(value);
}

/** The error for a change in place, by `culprit`. */
export function mutationError(culprit: string, cause?: unknown): StateMutationError {
  return new StateMutationError(
    `${culprit} changed state in place, but state is read-only. ` +
      "Return a new value instead, such as { items: [...state.items, item] }.",
    { cause },
  );
}

/** Turns the runtime's complaint about a frozen value into one that says what to do. */
export function explainMutation(error: unknown, culprit: string): unknown {
  const frozen = /read.only|not extensible|Cannot (add|delete|remove) /;
  return error instanceof TypeError && frozen.test(error.message) ? mutationError(culprit, error) : error;
}

const guards = new Map<object, PropertyDescriptorMap>();

function guardsFor(prototype: object): PropertyDescriptorMap {
  const known = guards.get(prototype);
  if (known) return known;
  const made: PropertyDescriptorMap = {};
  for (const [key, { get, set }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    const refuse = () => {
      throw new TypeError(`Cannot use ${key} on a read-only ${prototype.constructor.name}`);
    };
    if (set) made[key] = { get, set: refuse };
    else if (/^(set|add$|append$|delete$|clear$|sort$|getOrInsert)/.test(key)) made[key] = { value: refuse };
  }
  guards.set(prototype, made);
  return made;
}
