import type { Fragment, Loop, LoopOptions, SystemMessage, Toolkit } from "glassgraph/agent";
import { InvalidOptionError } from "glassgraph/graph";

export type Parts = Pick<Loop, "tools" | "fragments">;

/** Every tool that an agent can come to run, those of its subagents too. */
export function toolsOf({ tools = [], fragments }: Parts): Toolkit {
  return [...tools, ...fragments.flatMap((fragment) => [...(fragment.tools ?? []), ...(fragment.otherTools ?? [])])];
}

/** `defaults` and then `more`. One of `more` that has a default's name takes its place. */
export function withFragments(defaults: readonly Fragment[], more: readonly Fragment[] = []): Fragment[] {
  if (!Array.isArray(more)) throw new InvalidOptionError("middleware must be a list of fragments.");
  const merged = defaults.map((fragment) => more.find((other) => other?.name === fragment.name) ?? fragment);
  return [...merged, ...more.filter((fragment) => !merged.includes(fragment))];
}

/** Those of `needed` whose name none of `present` has. */
export function lacking(present: readonly Fragment[], needed: readonly Fragment[]): Fragment[] {
  return needed.filter(({ name }) => !present.some((fragment) => fragment.name === name));
}

/** What the fragment called `name` was made from. */
export function optionsOf<Options>(fragments: readonly Fragment[], name: string): Options | undefined {
  return fragments.find((fragment) => fragment.name === name)?.options as Options | undefined;
}

/** The fragment that each option of an agent is for. */
const FRAGMENT_OF = {
  backend: "files",
  permissions: "files",
  subagents: "subagents",
  interruptOn: "approve",
  skills: "skills",
  memory: "memory",
  responseFormat: "structuredOutput",
  maxTurns: "max_turns",
  tokenBudget: "budget",
};

/** Refuses an option whose fragment is in `middleware` too, since one of the two would be dropped. */
export function refuseOverlap(options: { middleware?: readonly Fragment[] }): void {
  const given = withFragments([], options.middleware);
  for (const [key, name] of Object.entries(FRAGMENT_OF)) {
    const value = Reflect.get(options, key);
    const fragment = value != null && given.find((candidate) => candidate?.name === name);
    if (!fragment || Object(fragment.options)[key] === value) continue;
    throw new InvalidOptionError(
      `The fragment "${name}" in middleware takes the place of the option ${key}. Give ${key} to that fragment.`,
    );
  }
}

/** The option `systemPrompt` as the loop takes it. */
export function promptOf(given: LoopOptions["systemPrompt"] | SystemMessage): LoopOptions["systemPrompt"] {
  if (typeof given !== "object") return given;
  if (given === null || typeof given.content === "string") return given?.content;
  throw new InvalidOptionError(
    "systemPrompt is text or a SystemMessage. For { prefix, base, suffix }, give the prefix as text, and the others to a harness profile as baseSystemPrompt and systemPromptSuffix.",
  );
}
