import { Annotation, END, InvalidOptionError, type Spec, START, StateGraph } from "glassgraph/graph";
import { MessagesAnnotation } from "../messages/reducer.js";
import type { ChatModel } from "../models/model.js";
import { type Toolkit, toolsByName } from "../tools/tool.js";
import { ToolNode } from "../tools/tool-node.js";
import { type AgentNodeOptions, agentNode } from "./agent-node.js";
import { type AgentBuilder, checkFragment, type Fragment, type Loop } from "./fragment.js";
import { afterAgent, afterResults, callsFor, type DispatchTable, dispatchBy, nodesOf } from "./routers.js";
import { usageField } from "./usage.js";
import { sectionsField, viewField } from "./view.js";

export interface LoopOptions {
  model: ChatModel;
  tools?: Toolkit;
  systemPrompt?: AgentNodeOptions["system"];
  fragments?: readonly Fragment[];
  handleToolErrors?: boolean;
  contextSchema?: Loop["contextSchema"];
}

/**
 * The agent loop, which every prebuilt agent is:
 *
 *     START → agent → dispatch → tools (and the fragments' own nodes) → join → agent … → END
 *
 * `dispatch` and `join` are junctions. They take no step, and exist so that a node can be put before them.
 */
export function buildLoop(options: LoopOptions): AgentBuilder {
  const { handleToolErrors, contextSchema } = options;
  const fragments = withNeeded(options.fragments);
  // The caller's own list is checked first, so that an error names a place in it.
  toolsByName(options.tools ?? []);
  const tools = [...(options.tools ?? []), ...fragments.flatMap((fragment) => fragment.tools ?? [])];
  const table: DispatchTable = Object.assign({}, ...fragments.map((fragment) => fragment.dispatch));
  const direct = [...toolsByName(tools).values()].filter((tool) => tool.returnDirect).map((tool) => tool.name);
  const answerKey = fragments.some(({ state }) => state?.structuredResponse) ? "structuredResponse" : undefined;
  const hasTable = Object.keys(table).length > 0;
  const loop: Loop = {
    ...options,
    fragments,
    allTools: tools,
    toolNode: (name, more) =>
      new ToolNode(tools, {
        handleToolErrors,
        only: hasTable || name !== "tools" ? callsFor(table, name) : undefined,
        ...more,
      }),
  };

  const graph = emptyGraph(fragments, contextSchema);
  const agent = agentOptions(loop);
  graph.addNode("agent", agentNode(agent), { ends: agent.onOverflow ? [agent.onOverflow] : [] });
  graph.addJunction("dispatch");
  graph.addNode("tools", loop.toolNode("tools"));
  graph.addJunction("join", { defer: true });

  graph.addEdge(START, "agent");
  graph.addConditionalEdges("agent", afterAgent, ["dispatch", END]);
  graph.addConditionalEdges("dispatch", dispatchBy(table), nodesOf(table));
  for (const node of nodesOf(table)) graph.addEdge(node, "join");
  if (direct.length > 0) graph.addConditionalEdges("join", afterResults(direct, answerKey), ["agent", END]);
  else graph.addEdge("join", "agent");

  for (const fragment of fragments) fragment.wire?.(graph, loop);
  loops.set(graph, loop);
  return graph;
}

/** A builder over the messages and the fragments' fields. The private ones stay out of its output. */
function emptyGraph(fragments: readonly Fragment[], contextSchema: Loop["contextSchema"]): AgentBuilder {
  checkFields(fragments);
  const shown: Spec = Object.assign({}, MessagesAnnotation.spec, ...fragments.map((fragment) => fragment.state));
  const all: Spec = Object.assign({}, shown, ...fragments.map((fragment) => fragment.privateState));
  return new StateGraph(Annotation.Root(all), { output: Annotation.Root(shown), contextSchema }) as AgentBuilder;
}

/** What the `agent` node takes from the caller and from the fragments. */
function agentOptions({ model, allTools: tools, systemPrompt: system, fragments }: Loop): AgentNodeOptions {
  const prompts = fragments.filter(({ prompt }) => prompt).map(({ name, prompt }) => [name, prompt]);
  const sections = prompts.length > 0 ? Object.fromEntries(prompts) : undefined;
  const onOverflow = fragments.find((fragment) => fragment.onOverflow)?.onOverflow;
  const answerTool = fragments.find((fragment) => fragment.answerTool)?.answerTool;
  const pauses = fragments.find((fragment) => fragment.pauses)?.pauses;
  return { model, tools, system, sections, onOverflow, answerTool, pauses };
}

const loops = new WeakMap<object, Loop>();

/** What `buildLoop` made this builder from, if it did. */
export function loopOf(builder: unknown): Loop | undefined {
  return loops.get(Object(builder));
}

/** The fragments, checked, and after them those that they need. */
export function withNeeded(given: readonly Fragment[] = []): Fragment[] {
  checkFragments(given);
  const fragments = [...given];
  for (const fragment of fragments) fragments.push(...(fragment.needs?.(fragments) ?? []));
  return fragments;
}

function checkFragments(fragments: readonly Fragment[]): void {
  const names = new Set<string>();
  for (const fragment of fragments) {
    checkFragment(fragment);
    if (names.has(fragment.name)) throw new InvalidOptionError(`Two fragments are named "${fragment.name}". Keep one.`);
    names.add(fragment.name);
  }
}

/** Two fields under one key would drop one of them, and `agent` reads these three wherever it finds them. */
function checkFields(fragments: readonly Fragment[]): void {
  const fields = new Map<string, unknown>(
    Object.entries({ sections: sectionsField, usage: usageField, view: viewField }),
  );
  for (const { state, privateState } of fragments) {
    for (const [key, field] of Object.entries({ ...state, ...privateState })) {
      if ((fields.get(key) ?? field) !== field) {
        throw new InvalidOptionError(`The agent's state has a field "${key}" already. Give yours another name.`);
      }
      fields.set(key, field);
    }
  }
}
