import type { Fragment, Toolkit } from "glassgraph/agent";
import { checkOptions } from "glassgraph/graph";
import { createAsyncSubAgentMiddleware } from "../background/fragment.js";
import { collectMiddleware, handoversField } from "../collect/collect.js";
import { repairMiddleware } from "../collect/repair.js";
import { declarationsOf } from "../deep/guests.js";
import { policyOf } from "../files/policy.js";
import { lacking, toolsOf } from "../fragments.js";
import { INSTEAD } from "../instead.js";
import { childrenOf, type SubAgentMiddlewareOptions, specsOf } from "./children.js";
import { type AnySubAgent, rosterOf } from "./spec.js";
import { subagentNode, taskTool } from "./task.js";

const PROMPT = `## Subagents
Use task for work that stands alone and would fill your context, such as a wide search or reading many files. Start independent tasks in the same reply, and give each its own files to change. Do quick things yourself. The user does not see a subagent's answer, so pass on what matters.`;

/** Lets the agent delegate with `task`, through one node for each subagent. */
export function createSubAgentMiddleware(options: SubAgentMiddlewareOptions = {}): Fragment {
  checkOptions(
    "createSubAgentMiddleware",
    options,
    [
      ...["subagents", "defaultModel", "defaultTools", "defaultMiddleware"],
      ...["generalPurposeAgent", "systemPrompt", "taskDescription"],
    ],
    INSTEAD.subagents,
  );
  const all = specsOf(options);
  const specs = all.filter((spec) => !spec.async);
  const background = all.filter((spec) => spec.async);
  const needs = () => (background.length > 0 ? [createAsyncSubAgentMiddleware({ subagents: background })] : []);
  const otherTools = all.flatMap(ownTools);
  if (specs.length === 0) return { name: "subagents", needs, otherTools };
  const nodes = Object.fromEntries(specs.map(({ name }) => [name, nodeName(name)]));
  return {
    name: "subagents",
    options,
    privateState: { handovers: handoversField },
    tools: [taskTool(rosterOf(specs), options.taskDescription ?? undefined)],
    otherTools,
    needs,
    prompt: options.systemPrompt ?? PROMPT,
    dispatch: { task: { by: "subagent_type", nodes } },
    pauses: specs.some(pauses),
    wire(graph, loop) {
      for (const { graph: child, sharing } of childrenOf(loop)) {
        graph.addNode(nodeName(String(child.name)), subagentNode(child, sharing), { subgraphs: [child] });
      }
      // Without these two, what a subagent changed would never arrive.
      for (const needed of lacking(loop.fragments, [repairMiddleware(), collectMiddleware()]))
        needed.wire?.(graph, loop);
    },
  };
}

const BUILT_IN_NODES = [
  ...["agent", "dispatch", "tools", "join", "repair", "skills", "memory", "summarize", "approve"],
  ...["files", "todos", "collect", "offload", "inbox", "budget", "max_turns", "respond", "workspace", "async_tasks"],
];

/** A subagent's node has its name, unless the agent needs that for a node of its own. */
export function nodeName(name: string): string {
  return BUILT_IN_NODES.includes(name) ? `${name}_subagent` : name;
}

function ownTools(spec: AnySubAgent): Toolkit {
  if ("runnable" in spec) return declarationsOf([spec.runnable]).otherTools;
  return toolsOf({ tools: spec.tools, fragments: spec.middleware ?? [] });
}

function pauses(spec: AnySubAgent): boolean {
  if ("runnable" in spec) return declarationsOf([spec.runnable]).pauses;
  const { interruptOn = {}, permissions = [], middleware = [] } = spec;
  const asks = Object.values(interruptOn).some(Boolean) || policyOf({ permissions })?.has("ask");
  return asks || middleware.some((fragment) => fragment.pauses);
}
