import { type Tool, ToolNode, tool } from "glassgraph/agent";
import { type CompiledStateGraph, ejectable, InvalidGraphError, type RunnableGraph } from "glassgraph/graph";
import { delegate } from "./delegate.js";
import { childByNode } from "./salvage.js";
import type { Sharing } from "./sharing.js";
import type { Listed } from "./spec.js";

export type TaskArgs = { description: string; subagent_type: string };

const ABOUT =
  "Hand one self-contained task to a subagent, and get back its final answer. It shares your files but sees nothing of this conversation. Calls in one reply run in parallel, so write any file that it needs in an earlier reply.";

/** The `task` tool as the model is offered it. The calls themselves are run by one `subagentNode` each. */
export const taskTool = ejectable(function taskTool(subagents: readonly Listed[], about: string = ABOUT): Tool {
  return tool(
    ({ subagent_type: name }: TaskArgs) => {
      throw new InvalidGraphError(`No node runs the subagent "${name}". Dispatch its calls to a subagentNode.`);
    },
    {
      name: "task",
      description: about,
      idempotent: true,
      schema: taskSchema(subagents),
    },
  );
});

/** The node that runs the `task` calls which name `child`, side by side. */
export const subagentNode = ejectable(function subagentNode(graph: RunnableGraph, sharing: Sharing = {}): ToolNode {
  const child = graph as CompiledStateGraph;
  const task = tool(({ description }: TaskArgs, runtime) => delegate(child, description, runtime, sharing), {
    name: "task",
    delegates: true,
    schema: taskSchema([{ name: String(child.name), description: "" }]),
  });
  const node = new ToolNode([task], { only: ({ name, args }) => name === "task" && args.subagent_type === child.name });
  childByNode.set(node, { graph, sharing });
  return node;
});

/** The list of subagents is part of the schema, so that it stays when the tool's description is overridden. */
export function taskSchema(subagents: readonly Listed[]) {
  const names = subagents.map(({ name }) => name);
  const list = subagents.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  return {
    type: "object",
    properties: {
      description: {
        type: "string",
        minLength: 1,
        description: "The whole brief: the goal, the facts and paths it needs, and what it should report back",
      },
      subagent_type: { type: "string", enum: names, description: `Who is to do it:\n${list}` },
    },
    required: ["description", "subagent_type"],
  };
}
