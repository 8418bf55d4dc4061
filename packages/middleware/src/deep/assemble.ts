import { buildLoop, type Fragment, type LoopOptions } from "glassgraph/agent";
import { CompiledStateGraph, type CompileOptions, type RunnableGraph } from "glassgraph/graph";
import { reachableFiles } from "../files/input.js";
import { applyProfile } from "../profiles/apply.js";
import { getHarnessProfile, type HarnessProfile } from "../profiles/profile.js";
import { withGuests } from "./guests.js";

/** All that an agent is made of. */
export interface Recipe extends LoopOptions, CompileOptions {
  fragments: readonly Fragment[];
  /** Default: the one that is registered for the model. */
  profile?: HarnessProfile;
}

const recipes = new WeakMap<object, Recipe>();

/** The loop with exactly these fragments, fitted to its model's harness profile and compiled. */
export function assembleAgent(recipe: Recipe) {
  const { model, tools, fragments, systemPrompt, handleToolErrors, contextSchema, profile: own, ...compile } = recipe;
  const profile = own ?? getHarnessProfile(model);
  const given = withGuests({ tools, fragments });
  const parts = profile ? applyProfile(profile, given) : given;
  const agent = buildLoop({ model, systemPrompt, handleToolErrors, contextSchema, ...parts }).compile(compile);
  recipes.set(agent.topology, recipe);
  return agent;
}

/** The same for an agent whose input a user writes. A subagent is handed its parent's files, whatever its backend. */
export function assembleForCaller(recipe: Recipe): ReturnType<typeof assembleAgent> {
  const { builder, topology, options } = assembleAgent(recipe);
  const checked = { ...topology, inputSchema: reachableFiles(recipe.fragments) };
  recipes.set(checked, recipe);
  return new CompiledStateGraph(builder, checked, options);
}

/** What `assembleAgent` made `graph` from. A graph that was compiled from a builder has no recipe. */
export function recipeOf(graph: RunnableGraph): Recipe | undefined {
  return recipes.get(graph.topology);
}
