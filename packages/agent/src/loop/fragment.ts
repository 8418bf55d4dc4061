import {
  checkOptions,
  InvalidOptionError,
  isRecord,
  type Spec,
  type StateGraph,
  type StateSchema,
} from "glassgraph/graph";
import type { MessagesAnnotation } from "../messages/reducer.js";
import type { ChatModel } from "../models/model.js";
import type { Toolkit } from "../tools/tool.js";
import type { ToolNode, ToolNodeOptions } from "../tools/tool-node.js";
import type { AgentNodeOptions } from "./agent-node.js";
import type { DispatchTable } from "./routers.js";

/** A feature of an agent: what it adds to the state, the prompt and the tools, and the nodes that it wires in. */
export interface Fragment {
  name: string;
  /** What it was made from, so that a subagent can be given a variant of it. */
  options?: object;
  /** Fields that the agent's result shows. */
  state?: Spec;
  /** Fields that are saved like any other, but left out of the result. */
  privateState?: Spec;
  tools?: Toolkit;
  /** Tools that this model is not offered but `interruptOn` may name, such as a subagent's. */
  otherTools?: Toolkit;
  /** A section of the system prompt. One that changes between turns goes in the state's `sections`. */
  prompt?: string;
  /** The nodes that run its tools, which `wire` adds. A tool not listed here runs in `tools`. */
  dispatch?: DispatchTable;
  /** The node that `agent` goes to when the provider says that the context is too long. */
  onOverflow?: string;
  /** The tool that the model must end with. A reply in plain text counts as a call of it. */
  answerTool?: string;
  /** It may pause the run, so without a checkpointer the agent fails before its first model call. */
  pauses?: boolean;
  /** What it cannot work without and the agent's `fragments` lack, such as a tool to read its files with. */
  needs?(fragments: readonly Fragment[]): readonly Fragment[];
  /** Adds nodes and edges, with the same calls that any graph is built with. */
  wire?(graph: AgentBuilder, loop: Loop): void;
}

/** The agent that a fragment is being wired into. */
export interface Loop {
  model: ChatModel;
  /** The caller's own tools and prompt, without those of the fragments. */
  tools?: Toolkit;
  systemPrompt?: AgentNodeOptions["system"];
  allTools: Toolkit;
  fragments: readonly Fragment[];
  contextSchema?: StateSchema;
  /** A node that runs the calls which the dispatch table sends to `name`. */
  toolNode(name: string, options?: ToolNodeOptions): ToolNode;
}

type Known = typeof MessagesAnnotation;

/** An agent's state: its messages, and whatever its fragments add. */
export interface AgentSchema<State = Record<string, unknown>> {
  readonly spec: Spec;
  readonly State: Known["State"] & State;
  readonly Update: Known["Update"] & Record<string, unknown>;
}

/** Which nodes it has depends on its fragments, so any name passes the type check and `compile` checks them. */
export type AgentBuilder<State = Record<string, unknown>> = StateGraph<AgentSchema<State>, string>;

export function checkFragment(fragment: Fragment): void {
  const hook = Object.keys(Object(fragment)).find((key) => /^(wrap|before|after)[A-Z]/.test(key));
  if (hook || !isRecord(fragment) || typeof fragment.name !== "string") {
    const why = hook ? `There are no hooks such as ${hook}` : "Each item of middleware is a fragment with a name";
    throw new InvalidOptionError(
      `${why}. A fragment adds a node: { name, wire(graph) { graph.addNode(…).insertBefore("agent", …) } }.`,
    );
  }
  checkOptions(`The fragment "${fragment.name}"`, fragment, [
    "name",
    "options",
    "state",
    "privateState",
    "tools",
    "otherTools",
    "prompt",
    "dispatch",
    "onOverflow",
    "answerTool",
    "pauses",
    "needs",
    "wire",
  ]);
}
