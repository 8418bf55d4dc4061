import { type Fragment, type Loop, resolveModel, structuredOutput } from "glassgraph/agent";
import type { BackendSource } from "glassgraph/backends";
import { CompiledStateGraph, InvalidOptionError, specOf } from "glassgraph/graph";
import { type ApprovalOptions, humanInTheLoopMiddleware } from "../approval/approve.js";
import type { InterruptOn } from "../approval/rules.js";
import { createSkillsMiddleware } from "../context/index.js";
import { assembleAgent, type Recipe, recipeOf } from "../deep/assemble.js";
import { createFilesystemMiddleware, type FilesystemMiddlewareOptions } from "../files/fragment.js";
import { type PermissionLists, permissionListsOf, policyOf } from "../files/policy.js";
import { optionsOf, promptOf, refuseOverlap, withFragments } from "../fragments.js";
import { maxTurnsMiddleware } from "../limits/max-turns.js";
import { usageMiddleware } from "../limits/usage.js";
import { beforeProfile } from "../profiles/apply.js";
import { heldTo } from "./held.js";
import { hidesContextFiles, permittedBy, type Sharing } from "./sharing.js";
import type { AnySubAgent, CompiledSubAgent, SubAgent } from "./spec.js";

export const GENERAL_PURPOSE = "general-purpose";

/** The parent's fragments that a declared subagent has too. */
const INHERITED = ["state", "base", "todos", "files", "collect", "offload", "max_turns", "summarize"];

const BRIEFING: Fragment = {
  name: "briefing",
  prompt: `## Your role
Another agent has handed you one task. It sees only your last message, so put everything it needs there: what you found, the paths of files you changed, and anything you could not do. You cannot ask it questions.`,
};

/**
 * The graph that runs a subagent of `parent`. Whatever it says itself, the parent's approvals and denials hold in it.
 * A prebuilt agent is assembled under them and the parent's budget, with the fragments in `more`.
 */
export function compileSubagent(spec: AnySubAgent, parent: Loop, more: readonly Fragment[] = []): CompiledStateGraph {
  const given = { ...parent, ...beforeProfile(parent) };
  return compileUnder(given.fragments, "runnable" in spec ? adopt(spec) : declare(spec, given), more);
}

/** A graph or a recipe as a graph that is bound by the approvals, denials and budget in the fragments of its `parent`. */
export function compileUnder(
  parent: readonly Fragment[],
  child: Recipe | CompiledStateGraph,
  more: readonly Fragment[] = [],
): CompiledStateGraph {
  const rules = rulesOf(parent);
  if (child instanceof CompiledStateGraph) return hold(child, rules);
  const fragments = withFragments(restrict(child.fragments, parent), more);
  // Its node `approve` asks already, but it may have file tools besides those of its fragment `files`.
  return hold(assembleAgent({ ...child, fragments }), { ...rules, interruptOn: [] });
}

function hold(child: CompiledStateGraph, { backend, permissions, interruptOn }: Rules): CompiledStateGraph {
  if (permissions.length > 0) return heldTo(child, { backend, inheritedPermissions: permissions }, ...interruptOn);
  return interruptOn.length > 0 ? heldTo(child, {}, ...interruptOn) : child;
}

function declare(spec: SubAgent, parent: Loop): Recipe {
  const general = spec.name === GENERAL_PURPOSE;
  const inherits = general ? [...INHERITED, "skills", "memory"] : INHERITED;
  const inherited = [usageMiddleware(), ...parent.fragments.filter(({ name }) => inherits.includes(name)), BRIEFING];
  const listed = withFragments(inherited, spec.middleware);
  return {
    name: spec.name,
    model: spec.model === undefined ? parent.model : resolveModel(spec.model),
    tools: spec.tools ?? parent.tools,
    systemPrompt: promptOf(spec.systemPrompt) ?? (general ? parent.systemPrompt : undefined),
    fragments: withFragments(listed, fragmentsFor(spec, listed)),
  };
}

/** The fragments that a subagent's own options stand for. */
function fragmentsFor(spec: SubAgent, listed: readonly Fragment[]): Fragment[] {
  const { permissions, ...rest } = spec;
  refuseOverlap(rest);
  const { name, interruptOn, skills, responseFormat, maxTurns } = rest;
  const files = optionsOf<FilesystemMiddlewareOptions>(listed, "files");
  if (permissions && !files) {
    throw new InvalidOptionError(
      `The subagent "${name}" has permissions but no file tools. Add createFilesystemMiddleware().`,
    );
  }
  return [
    ...(files && permissions ? [narrowed(files, [permissions])] : []),
    ...(skills?.length ? [createSkillsMiddleware({ sources: skills })] : []),
    ...(responseFormat ? [structuredOutput(responseFormat)] : []),
    ...(interruptOn ? [humanInTheLoopMiddleware({ interruptOn })] : []),
    ...(maxTurns === undefined ? [] : [maxTurnsMiddleware(maxTurns)]),
  ];
}

/** What a prebuilt agent was made from. Any other graph is run as it is. */
function adopt({ name, runnable }: CompiledSubAgent): Recipe | CompiledStateGraph {
  const recipe = recipeOf(runnable);
  return recipe ? { ...recipe, ...runnable.options, name } : (runnable as CompiledStateGraph).with({ name });
}

/** The approvals and denials that hold in an agent, its parents' first. */
interface Rules {
  interruptOn: readonly InterruptOn[];
  permissions: PermissionLists;
  backend?: BackendSource;
}

function rulesOf(fragments: readonly Fragment[]): Rules {
  const files = optionsOf<FilesystemMiddlewareOptions>(fragments, "files");
  const approvals = optionsOf<ApprovalOptions>(fragments, "approve");
  return {
    interruptOn: approvals ? [...(approvals.inherited ?? []), approvals.interruptOn] : [],
    permissions: permissionListsOf(files),
    backend: files?.backend,
  };
}

/** `own` with the parent's approvals, denials and budget laid over it. */
function restrict(own: readonly Fragment[], parent: readonly Fragment[]): Fragment[] {
  const imposed = parent.filter(({ name }) => name === "budget");
  const rules = rulesOf(parent);
  if (rules.interruptOn.length > 0) {
    const { interruptOn = {}, inherited = [] } = optionsOf<ApprovalOptions>(own, "approve") ?? {};
    imposed.push(humanInTheLoopMiddleware({ interruptOn, inherited: [...rules.interruptOn, ...inherited] }));
  }
  const [files, above] = [own, parent].map((fragments) => optionsOf<FilesystemMiddlewareOptions>(fragments, "files"));
  if (files && files !== above && rules.permissions.length > 0) imposed.push(narrowed(files, rules.permissions));
  return withFragments(own, imposed);
}

function narrowed(files: FilesystemMiddlewareOptions, more: PermissionLists): Fragment {
  return createFilesystemMiddleware({
    ...files,
    inheritedPermissions: [...(files.inheritedPermissions ?? []), ...more],
  });
}

/** What of its parent's state `child` works on. */
export function sharingWith(child: CompiledStateGraph, { fragments }: Loop): Sharing {
  const fields = specOf({ spec: fragments.find(({ name }) => name === "state")?.state ?? {} });
  const reduced = Object.keys(fields).filter((key) => fields[key]?.reducer);
  const parsed = Object.keys(fields).filter(
    (key) => fields[key]?.parse && fields[key] === child.topology.fields.get(key),
  );
  const shared = {
    fields: Object.keys(fields),
    ...(reduced.length > 0 && { reduced }),
    ...(parsed.length > 0 && { parsed }),
  };
  const recipe = recipeOf(child);
  const above = optionsOf<FilesystemMiddlewareOptions>(fragments, "files");
  const files = recipe ? optionsOf<FilesystemMiddlewareOptions>(recipe.fragments, "files") : above;
  const policy = files && policyOf(files);
  if (!policy || (recipe && files === above)) return shared;
  // The parent's own context may quote what a child with more rules is denied.
  if (recipe) return { ...shared, allows: hidesContextFiles };
  // The nodes of any other graph may use the state's files without a tool.
  return { ...shared, allows: permittedBy(rulesOf(fragments).permissions) };
}
