import { type Fragment, type Loop, resolveModel, structuredOutput } from "glassgraph/agent";
import { type CompiledStateGraph, InvalidOptionError } from "glassgraph/graph";
import { type ApprovalOptions, humanInTheLoopMiddleware } from "../approval/approve.js";
import { createSkillsMiddleware } from "../context/index.js";
import { assembleAgent, recipeOf } from "../deep/assemble.js";
import { optionsOf, refuseOverlap, withFragments } from "../deep/fragments.js";
import { createFilesystemMiddleware, type FilesystemMiddlewareOptions } from "../files/fragment.js";
import { policyOf } from "../files/tools.js";
import { maxTurnsMiddleware } from "../limits/max-turns.js";
import { usageMiddleware } from "../limits/usage.js";
import { beforeProfile } from "../profiles/apply.js";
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

/** The graph that runs a subagent of `parent`. Whatever it says itself, the parent's approvals, denials and budget hold in it. */
export function compileSubagent(spec: AnySubAgent, parent: Loop): CompiledStateGraph {
  const given = { ...parent, ...beforeProfile(parent) };
  return "runnable" in spec ? adopt(spec, given) : declare(spec, given);
}

function declare(spec: SubAgent, parent: Loop): CompiledStateGraph {
  const general = spec.name === GENERAL_PURPOSE;
  const inherits = general ? [...INHERITED, "skills", "memory"] : INHERITED;
  const inherited = [usageMiddleware(), ...parent.fragments.filter(({ name }) => inherits.includes(name)), BRIEFING];
  const listed = withFragments(inherited, spec.middleware);
  const own = withFragments(listed, fragmentsFor(spec, listed));
  return assembleAgent({
    name: spec.name,
    model: spec.model === undefined ? parent.model : resolveModel(spec.model),
    tools: spec.tools ?? parent.tools,
    systemPrompt: spec.systemPrompt ?? (general ? parent.systemPrompt : undefined),
    fragments: restrict(own, parent.fragments),
  });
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

/** A prebuilt agent is assembled again under its parent's rules. Any other graph is run as it is. */
function adopt({ name, runnable }: CompiledSubAgent, parent: Loop): CompiledStateGraph {
  const recipe = recipeOf(runnable);
  if (!recipe) return (runnable as CompiledStateGraph).with({ name });
  return assembleAgent({
    ...recipe,
    ...runnable.options,
    name,
    fragments: restrict(recipe.fragments, parent.fragments),
  });
}

/** `own` with the parent's approvals, denials and budget laid over it. */
function restrict(own: readonly Fragment[], parent: readonly Fragment[]): Fragment[] {
  const imposed = parent.filter(({ name }) => name === "budget");
  const approvals = optionsOf<ApprovalOptions>(parent, "approve");
  if (approvals) {
    const { interruptOn = {}, inherited = [] } = optionsOf<ApprovalOptions>(own, "approve") ?? {};
    const all = [...(approvals.inherited ?? []), approvals.interruptOn, ...inherited];
    imposed.push(humanInTheLoopMiddleware({ interruptOn, inherited: all }));
  }
  const [files, above] = [own, parent].map((fragments) => optionsOf<FilesystemMiddlewareOptions>(fragments, "files"));
  if (files && files !== above && permissionsOf(above).length > 0) imposed.push(narrowed(files, permissionsOf(above)));
  return withFragments(own, imposed);
}

type PermissionLists = NonNullable<FilesystemMiddlewareOptions["inheritedPermissions"]>;

function narrowed(files: FilesystemMiddlewareOptions, more: PermissionLists): Fragment {
  return createFilesystemMiddleware({
    ...files,
    inheritedPermissions: [...(files.inheritedPermissions ?? []), ...more],
  });
}

function permissionsOf({ inheritedPermissions = [], permissions }: FilesystemMiddlewareOptions = {}): PermissionLists {
  return permissions ? [...inheritedPermissions, permissions] : inheritedPermissions;
}

/** What of its parent's state `child` works on. */
export function sharingWith(child: CompiledStateGraph, { fragments }: Loop): Sharing {
  const fields = Object.keys(fragments.find(({ name }) => name === "state")?.state ?? {});
  const recipe = recipeOf(child);
  const above = optionsOf<FilesystemMiddlewareOptions>(fragments, "files");
  const files = recipe ? optionsOf<FilesystemMiddlewareOptions>(recipe.fragments, "files") : above;
  const policy = files && policyOf(files);
  if (!policy || (recipe && files === above)) return { fields };
  // The parent's own context may quote what a child with more rules is denied.
  if (recipe) return { fields, allows: hidesContextFiles };
  // Any other graph has no tools of ours to enforce the rules.
  return { fields, allows: permittedBy(permissionsOf(files)) };
}
