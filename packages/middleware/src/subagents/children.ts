import { type ChatModel, type Fragment, type Loop, resolveModel, type Toolkit } from "glassgraph/agent";
import type { RunnableGraph } from "glassgraph/graph";
import { optionsOf, withFragments } from "../fragments.js";
import { checkGeneralPurpose, type GeneralPurposeOptions } from "../profiles/profile.js";
import { compileSubagent, GENERAL_PURPOSE, sharingWith } from "./child.js";
import type { Sharing } from "./sharing.js";
import { type AnySubAgent, checkSubagents } from "./spec.js";

export interface SubAgentMiddlewareOptions {
  subagents?: readonly AnySubAgent[];
  /** For the subagents that name none. Default: the parent's. */
  defaultModel?: ChatModel | string;
  defaultTools?: Toolkit;
  /** Fragments for every subagent that is not a `runnable`. */
  defaultMiddleware?: readonly Fragment[] | null;
  /** `false` leaves out the subagent `general-purpose`. */
  generalPurposeAgent?: boolean | GeneralPurposeOptions;
  systemPrompt?: string | null;
  taskDescription?: string | null;
}

/** A subagent, ready to run. */
export interface Child {
  graph: RunnableGraph;
  sharing?: Sharing;
}

const compiled = new WeakMap<Loop, readonly Child[]>();

/** The subagents that `task` runs in an agent. They are compiled once, whichever fragment asks first. */
export function childrenOf(loop: Loop): readonly Child[] {
  const options = optionsOf<SubAgentMiddlewareOptions>(loop.fragments, "subagents");
  const compile = (spec: AnySubAgent) => {
    const graph = compileSubagent(spec, loop);
    return { graph, sharing: sharingWith(graph, loop) };
  };
  const children = compiled.get(loop) ?? (options ? specsOf(options) : []).filter((spec) => !spec.async).map(compile);
  compiled.set(loop, children);
  return children;
}

/** Every subagent, with the defaults filled in. */
export function specsOf(options: SubAgentMiddlewareOptions): AnySubAgent[] {
  const { subagents = [], generalPurposeAgent = true, defaultModel, defaultTools, defaultMiddleware } = options;
  checkSubagents(subagents);
  const { enabled = true, ...general } = checkGeneralPurpose(
    typeof generalPurposeAgent === "boolean" ? { enabled: generalPurposeAgent } : generalPurposeAgent,
  );
  const description = "Has your instructions and tools, and a fresh context. For any task that needs no specialist.";
  const added = enabled && !subagents.some(({ name }) => name === GENERAL_PURPOSE);
  const all: AnySubAgent[] = [...subagents, ...(added ? [{ name: GENERAL_PURPOSE, description, ...general }] : [])];
  const model = defaultModel === undefined ? undefined : resolveModel(defaultModel);
  return all.map((given) => {
    const spec = { ...given, description: given.description ?? given.name };
    if ("runnable" in spec) return spec;
    const middleware = withFragments(defaultMiddleware ?? [], spec.middleware);
    return { ...spec, model: spec.model ?? model, tools: spec.tools ?? defaultTools, middleware };
  });
}
