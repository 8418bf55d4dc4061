import type { Fragment } from "glassgraph/agent";
import { InvalidOptionError } from "glassgraph/graph";

/** `defaults` and then `more`. One of `more` that has a default's name takes its place. */
export function withFragments(defaults: readonly Fragment[], more: readonly Fragment[] = []): Fragment[] {
  if (!Array.isArray(more)) throw new InvalidOptionError("middleware must be a list of fragments.");
  const merged = defaults.map((fragment) => more.find((other) => other?.name === fragment.name) ?? fragment);
  return [...merged, ...more.filter((fragment) => !merged.includes(fragment))];
}

/** What the fragment called `name` was made from. */
export function optionsOf<Options>(fragments: readonly Fragment[], name: string): Options | undefined {
  return fragments.find((fragment) => fragment.name === name)?.options as Options | undefined;
}
