import { type AnySchema, type Loop, structuredOutput, type Tool, toJson, tool } from "glassgraph/agent";
import {
  type CompiledStateGraph,
  checkOptions,
  ejectable,
  InvalidOptionError,
  type RunnableGraph,
} from "glassgraph/graph";
import type { Recipe } from "../deep/assemble.js";
import { hosting } from "../deep/guests.js";
import { withFragments } from "../fragments.js";
import { compileUnder } from "../subagents/child.js";
import { delegate } from "../subagents/delegate.js";
import { withWorkspace } from "../workspace/agents.js";
import { type AgentSource, resolveAgent, withoutFiles } from "./participant.js";

export interface AgentToolOptions {
  /** Tells the caller's model when to use it. */
  description: string;
  /** The tool's arguments, which reach the agent as JSON. Default: `{ prompt }`, which reaches it as text. */
  inputSchema?: AnySchema;
  /** What the agent must answer with. The tool's result is that value as JSON. */
  outputSchema?: AnySchema;
}

const PROMPT_SCHEMA = {
  type: "object",
  properties: { prompt: { type: "string", pattern: "\\S", description: "The whole task, with the facts it needs" } },
  required: ["prompt"],
  additionalProperties: false,
};

/** An agent as a tool. Each call is a new conversation, run as a subgraph, so it can pause, resume and replay. */
export function agentTool(name: string, agent: AgentSource, options: AgentToolOptions): Tool {
  checkOptions("agentTool", options, ["description", "inputSchema", "outputSchema"]);
  const { description, inputSchema, outputSchema } = options;
  if (typeof description !== "string" || !description.trim()) {
    throw new InvalidOptionError(`The agent tool "${name}" needs a description, which is how the model chooses it.`);
  }
  const child = guestOf(name, agent, outputSchema);
  const graph = compileUnder([], child);
  const under = ({ fragments }: Pick<Loop, "fragments">, { name, description }: Tool): Tool =>
    hosting(graphTool(compileUnder(fragments, child), { name, description, inputSchema }), { graph, under });
  return hosting(graphTool(graph, { name, description, inputSchema }), { graph, under });
}

/** The tool that runs a graph with `messages`, as it is. */
export const graphTool = ejectable(function graphTool(
  graph: RunnableGraph,
  { inputSchema, ...about }: Omit<AgentToolOptions, "outputSchema"> & { name: string },
): Tool {
  const briefOf = (args: unknown) => (inputSchema ? toJson(args) : String(Object(args).prompt));
  return tool((args, runtime) => delegate(graph as CompiledStateGraph, briefOf(args), withoutFiles(runtime)), {
    ...about,
    schema: inputSchema ?? PROMPT_SCHEMA,
    delegates: true,
  });
});

function guestOf(name: string, agent: AgentSource, outputSchema?: AnySchema): Recipe | CompiledStateGraph {
  const { graph, recipe } = resolveAgent(`The agent of the tool "${name}"`, agent);
  const asGuest = { name, checkpointer: undefined };
  if (recipe) {
    const own = withWorkspace(recipe, { guest: name });
    const fragments = withFragments(own.fragments, outputSchema ? [structuredOutput(outputSchema)] : []);
    return { ...own, ...asGuest, fragments };
  }
  if (!outputSchema) return (graph as CompiledStateGraph).with(asGuest);
  throw new InvalidOptionError(
    `outputSchema needs an agent from createAgent or createDeepAgent, and "${name}" is not.`,
  );
}
