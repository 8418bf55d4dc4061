import type { ToolRuntime } from "glassgraph/agent";
import { CompiledStateGraph, InvalidOptionError, isRecord, type RunnableGraph } from "glassgraph/graph";
import { type Recipe, recipeOf } from "../deep/assemble.js";
import { type AgentDefinition, type AgentOptions, createAgent } from "../workspace/agents.js";

/** An agent or any graph with `messages`, a definition, or the options of `createAgent`. */
export type AgentSource = RunnableGraph | AgentDefinition | AgentOptions;

/** The agent's graph, and what it was made from if it is a prebuilt one. */
export function resolveAgent(owner: string, source: AgentSource): { graph: RunnableGraph; recipe?: Recipe } {
  const graph = graphOf(source);
  if (!graph?.topology.fields.has("messages")) {
    throw new InvalidOptionError(
      `${owner} must be an agent, a definition, an agent's options or a graph with messages.`,
    );
  }
  const recipe = recipeOf(graph);
  return { graph, recipe: recipe && { ...recipe, ...graph.options } };
}

function graphOf(source: AgentSource): RunnableGraph | undefined {
  if (source instanceof CompiledStateGraph) return source;
  if (!isRecord(source)) return undefined;
  return typeof source.spawn === "function" ? source.spawn() : createAgent(source);
}

/** The runtime to delegate with, so that the other agent spends on the caller's account but shares no files. */
export function withoutFiles(runtime: ToolRuntime): ToolRuntime {
  return { ...runtime, state: { ...runtime.state, files: undefined } };
}
