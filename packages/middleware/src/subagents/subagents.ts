import { type ChatModel, type Fragment, loopOf, resolveModel, type Toolkit } from "glassgraph/agent";
import { checkOptions, type RunnableGraph } from "glassgraph/graph";
import { createAsyncSubAgentMiddleware } from "../background/fragment.js";
import { collectMiddleware, handoversField } from "../collect/collect.js";
import { repairMiddleware } from "../collect/repair.js";
import { withFragments } from "../deep/fragments.js";
import { policyOf } from "../files/tools.js";
import { toolsOf } from "../profiles/apply.js";
import { checkGeneralPurpose, type GeneralPurposeOptions } from "../profiles/profile.js";
import { compileSubagent, GENERAL_PURPOSE, sharingWith } from "./child.js";
import { type AnySubAgent, checkSubagents, rosterOf } from "./spec.js";
import { subagentNode, taskTool } from "./task.js";

export interface SubAgentMiddlewareOptions {
  subagents?: readonly AnySubAgent[];
  /** For the subagents that name none. Default: the parent's. */
  defaultModel?: ChatModel | string;
  defaultTools?: Toolkit;
  /** Fragments for every subagent that is not a `runnable`. */
  defaultMiddleware?: readonly Fragment[];
  /** `false` leaves out the subagent `general-purpose`. */
  generalPurposeAgent?: boolean | GeneralPurposeOptions;
  systemPrompt?: string;
  taskDescription?: string;
}

const PROMPT = `## Subagents
Use task for work that stands alone and would fill your context, such as a wide search or reading many files. Start independent tasks in the same reply, and give each its own files to change. Do quick things yourself. The user does not see a subagent's answer, so pass on what matters.`;

/** Lets the agent delegate with `task`, through one node for each subagent. */
export function createSubAgentMiddleware(options: SubAgentMiddlewareOptions = {}): Fragment {
  checkOptions("createSubAgentMiddleware", options, [
    ...["subagents", "defaultModel", "defaultTools", "defaultMiddleware"],
    ...["generalPurposeAgent", "systemPrompt", "taskDescription"],
  ]);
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
    tools: [taskTool(rosterOf(specs), options.taskDescription)],
    otherTools,
    needs,
    prompt: options.systemPrompt ?? PROMPT,
    dispatch: { task: { by: "subagent_type", nodes } },
    pauses: specs.some(pauses),
    wire(graph, loop) {
      for (const spec of specs) {
        const child = compileSubagent(spec, loop);
        graph.addNode(nodeName(spec.name), subagentNode(child, sharingWith(child, loop)), { subgraphs: [child] });
      }
      // Without these two, what a subagent changed would never arrive.
      for (const needed of [repairMiddleware(), collectMiddleware()]) {
        if (!loop.fragments.some(({ name }) => name === needed.name)) needed.wire?.(graph, loop);
      }
    },
  };
}

/** Every subagent, with the defaults filled in. */
function specsOf(options: SubAgentMiddlewareOptions): AnySubAgent[] {
  const { subagents = [], generalPurposeAgent = true, defaultModel, defaultTools, defaultMiddleware = [] } = options;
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
    const middleware = withFragments(defaultMiddleware, spec.middleware);
    return { ...spec, model: spec.model ?? model, tools: spec.tools ?? defaultTools, middleware };
  });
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
  const parts = "runnable" in spec ? loopIn(spec.runnable) : { tools: spec.tools, fragments: spec.middleware ?? [] };
  return parts ? toolsOf(parts) : [];
}

const loopIn = (runnable: RunnableGraph) => loopOf(Reflect.get(runnable, "builder"));

function pauses(spec: AnySubAgent): boolean {
  if ("runnable" in spec) return loopIn(spec.runnable)?.fragments.some((fragment) => fragment.pauses) ?? false;
  const { interruptOn = {}, permissions = [], middleware = [] } = spec;
  const asks = Object.values(interruptOn).some(Boolean) || policyOf({ permissions })?.has("ask");
  return asks || middleware.some((fragment) => fragment.pauses);
}
