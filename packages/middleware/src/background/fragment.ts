import { type Fragment, inboxMiddleware, type MessagesState, ToolNode } from "glassgraph/agent";
import { startsInBackground } from "glassgraph/backends";
import {
  type CompiledStateGraph,
  checkOptions,
  ejectable,
  InvalidOptionError,
  isRecord,
  type RunnableGraph,
} from "glassgraph/graph";
import { collectMiddleware } from "../collect/collect.js";
import { lacking } from "../fragments.js";
import { INSTEAD } from "../instead.js";
import { AdaptedGraph } from "../subagents/adapted.js";
import { compileSubagent, sharingWith } from "../subagents/child.js";
import { asOverwrites, type Sharing } from "../subagents/sharing.js";
import { type AnySubAgent, checkSubagents, rosterOf } from "../subagents/spec.js";
import { type AsyncChild, AsyncTasks, asyncBasesField, asyncTasksField, noticeOf } from "./tasks.js";
import { asyncTaskTools } from "./tools.js";

export interface AsyncSubAgentOptions {
  subagents: readonly AnySubAgent[];
  systemPrompt?: string;
}

const PROMPT = `## Background tasks
Use start_async_task for long work that you need not wait for, then go on with something else or give your answer. A message tells you when a task ends or needs a person, so do not keep checking. Then call check_async_task for its result.`;

/** Lets the agent run subagents in the background, each on a thread of its own, through the node `async_tasks`. */
export function createAsyncSubAgentMiddleware(options: AsyncSubAgentOptions): Fragment {
  checkOptions("createAsyncSubAgentMiddleware", options, ["subagents", "systemPrompt"], INSTEAD.background);
  const { subagents } = options;
  checkSubagents(subagents);
  if (subagents.length === 0)
    throw new InvalidOptionError("createAsyncSubAgentMiddleware needs at least one subagent.");
  const tools = asyncTaskTools(rosterOf(subagents));
  return {
    name: "async_subagents",
    options,
    state: { asyncTasks: asyncTasksField },
    privateState: { asyncBases: asyncBasesField },
    tools,
    prompt: options.systemPrompt ?? PROMPT,
    dispatch: Object.fromEntries(tools.map(({ name }) => [name, "async_tasks"])),
    pauses: true,
    needs: (fragments) => lacking(fragments, [inboxMiddleware(), collectMiddleware()]),
    wire(graph, loop) {
      const children = subagents.map((spec) => {
        // The inbox is how `update_async_task` reaches it.
        const child = compileSubagent(spec, loop, [inboxMiddleware()]);
        return { name: spec.name, graph: child, sharing: sharingWith(child, loop) };
      });
      graph.addNode("async_tasks", asyncTasksNode(children));
    },
  };
}

/** The node that runs the calls of the five tools, in order. */
export const asyncTasksNode = ejectable(function asyncTasksNode(
  children: readonly { name: string; graph: RunnableGraph; sharing?: Sharing }[],
) {
  const byName = new Map(children.map(({ name, graph, sharing = {} }) => [name, hosted(graph, sharing)]));
  const tasks = new AsyncTasks(byName);
  const listed = children.map(({ name }) => ({ name, description: "" }));
  const tools = asyncTaskTools(listed, () => tasks);
  const node = new ToolNode(tools, { sequential: true, only: (call) => tools.some(({ name }) => name === call.name) });
  return startsInBackground((state: MessagesState) => node.invoke(state), byName);
});

/** A run's input is stored as plain data, so its shared fields are marked only as the run starts. */
function hosted(child: RunnableGraph, sharing: Sharing): AsyncChild {
  const graph = new AdaptedGraph(child as CompiledStateGraph, (input, config) => [
    isRecord(input) ? asOverwrites(child, input, sharing) : input,
    config,
  ]);
  return { graph, sharing, notice: noticeOf };
}
