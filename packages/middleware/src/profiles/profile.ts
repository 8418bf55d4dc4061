import type { ChatModel, Fragment } from "glassgraph/agent";
import { checkOptions, InvalidOptionError, isRecord } from "glassgraph/graph";
import { withFragments } from "../fragments.js";

/** How the subagent `general-purpose` differs from its default. */
export interface GeneralPurposeOptions {
  enabled?: boolean;
  description?: string;
  systemPrompt?: string;
}

/** What an agent does differently for one provider or model. */
export interface HarnessProfile {
  /** Takes the place of the built-in prompt. The caller's `systemPrompt` stays. */
  readonly baseSystemPrompt?: string;
  readonly systemPromptSuffix?: string;
  readonly toolDescriptionOverrides?: Readonly<Record<string, string>>;
  readonly excludedTools?: readonly string[];
  /** Fragments to leave out, by name. */
  readonly excludedMiddleware?: readonly string[];
  /** Fragments to add, or a function that makes them for each agent. */
  readonly extraMiddleware?: readonly Fragment[] | (() => readonly Fragment[]);
  readonly generalPurposeSubagent?: GeneralPurposeOptions;
}

const isText = (value: unknown) => typeof value === "string";
const isTexts = (value: unknown) => Array.isArray(value) && value.every(isText);

type Shapes = Record<string, [fits: (value: unknown) => boolean, shape: string]>;

const PROFILE: Shapes = {
  baseSystemPrompt: [isText, "a string"],
  systemPromptSuffix: [isText, "a string"],
  toolDescriptionOverrides: [
    (value) => isRecord(value) && isTexts(Object.values(value)),
    "a map from names to strings",
  ],
  excludedTools: [isTexts, "a list of names"],
  excludedMiddleware: [isTexts, "a list of names"],
  extraMiddleware: [
    (value) => Array.isArray(value) || typeof value === "function",
    "a list of fragments or a function",
  ],
  generalPurposeSubagent: [isRecord, "an object"],
};

const GENERAL_PURPOSE: Shapes = {
  enabled: [(value) => typeof value === "boolean", "true or false"],
  description: [isText, "a string"],
  systemPrompt: [isText, "a string"],
};

/** Without these an agent would lose work, or run a tool unasked. */
const REQUIRED = ["files", "subagents", "collect", "approve"];

/** Checks a profile, and gives a frozen copy. */
export function createHarnessProfile(options: HarnessProfile = {}): HarnessProfile {
  const profile = checked("A harness profile", options, PROFILE);
  const required = profile.excludedMiddleware?.find((name) => REQUIRED.includes(fragmentName(name)));
  if (required) {
    throw new InvalidOptionError(`A profile cannot exclude "${required}". To hide a tool, list it in excludedTools.`);
  }
  const odd = toolsNamedBy(profile).find((name) => !/^[\w-]+$/.test(name));
  if (odd !== undefined)
    throw new InvalidOptionError(
      `A profile names the tool "${odd}", but a tool's name has only letters, digits, "_" and "-".`,
    );
  const { generalPurposeSubagent: general } = profile;
  return Object.freeze(general ? { ...profile, generalPurposeSubagent: checkGeneralPurpose(general) } : profile);
}

export function checkGeneralPurpose(options: GeneralPurposeOptions): GeneralPurposeOptions {
  return checked("generalPurposeSubagent", options, GENERAL_PURPOSE);
}

/** A copy of `options` without its empty keys. */
function checked<Options extends object>(owner: string, options: Options, shapes: Shapes): Options {
  checkOptions(owner, options, Object.keys(shapes));
  const given = Object.entries(options).filter(([, value]) => value != null);
  for (const [key, value] of given) {
    const [fits, shape] = shapes[key] ?? [];
    if (!fits?.(value)) throw new InvalidOptionError(`${owner}'s ${key} must be ${shape}.`);
  }
  return Object.fromEntries(given) as Options;
}

/** The names that deepagents has for the built-in fragments. */
const ALIASES = new Map([
  ["todolist", "todos"],
  ["filesystem", "files"],
  ["subagent", "subagents"],
  ["summarization", "summarize"],
  ["patchtoolcalls", "repair"],
  ["humanintheloop", "approve"],
  ["skills", "skills"],
  ["memory", "memory"],
]);

export function fragmentName(given: string): string {
  return ALIASES.get(given.toLowerCase().replace(/middleware$/, "")) ?? given;
}

const registry = new Map<string, HarnessProfile>();

/** Applies `profile` to the agents made from now on for `provider` or `provider:model`, on top of any that the key has. */
export function registerHarnessProfile(key: string, profile: HarnessProfile): void {
  if (typeof key !== "string" || !/^[^\s:]+(:\S+)?$/.test(key)) {
    throw new InvalidOptionError(`"${key}" cannot be a profile's key. Give "provider" or "provider:model".`);
  }
  registry.set(key, combine(registry.get(key) ?? {}, createHarnessProfile(profile)));
}

/** The profile for a key or a model: its provider's, with its own on top. */
export function getHarnessProfile(target: string | ChatModel): HarnessProfile | undefined {
  const key = typeof target === "string" ? target : `${target.provider}:${target.model}`;
  const [provider = ""] = key.split(":");
  const general = registry.get(provider);
  const specific = key === provider ? undefined : registry.get(key);
  return general && specific ? combine(general, specific) : (specific ?? general);
}

/** Exclusions add up, and elsewhere `specific` wins. */
function combine(general: HarnessProfile, specific: HarnessProfile): HarnessProfile {
  const both = (key: keyof HarnessProfile, value: unknown) => general[key] && specific[key] && { [key]: value };
  const union = (a: readonly string[] = [], b: readonly string[] = []) => [...new Set([...a, ...b])];
  return Object.freeze({
    ...general,
    ...specific,
    ...both("toolDescriptionOverrides", { ...general.toolDescriptionOverrides, ...specific.toolDescriptionOverrides }),
    ...both("generalPurposeSubagent", { ...general.generalPurposeSubagent, ...specific.generalPurposeSubagent }),
    ...both("excludedTools", union(general.excludedTools, specific.excludedTools)),
    ...both("excludedMiddleware", union(general.excludedMiddleware, specific.excludedMiddleware)),
    ...both("extraMiddleware", () => withFragments(extrasOf(general), extrasOf(specific))),
  });
}

export function extrasOf({ extraMiddleware = [] }: HarnessProfile): readonly Fragment[] {
  const extras = withFragments([], typeof extraMiddleware === "function" ? extraMiddleware() : extraMiddleware);
  const required = extras.find((fragment) => REQUIRED.includes(fragment?.name));
  if (!required) return extras;
  throw new InvalidOptionError(
    `A profile cannot bring its own "${required.name}", which would drop the agent's settings.`,
  );
}

export function toolsNamedBy(profile: HarnessProfile): string[] {
  return [...(profile.excludedTools ?? []), ...Object.keys(profile.toolDescriptionOverrides ?? {})];
}
