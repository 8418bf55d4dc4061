import { type CompileOptions, checkOptions, InvalidOptionError } from "glassgraph/graph";
import type { AgentNodeOptions } from "./loop/agent-node.js";
import { buildLoop } from "./loop/loop.js";
import type { SystemMessage } from "./messages/message.js";
import type { ChatModel } from "./models/model.js";
import { resolveModel } from "./models/resolve.js";
import type { Toolkit } from "./tools/tool.js";

type Prompt = AgentNodeOptions["system"] | SystemMessage;

export interface ReactAgentOptions extends CompileOptions {
  llm: ChatModel | string;
  tools?: Toolkit;
  /** The system prompt, or a function of the state that gives the messages to send. */
  prompt?: Prompt;
  /** Another name for `prompt`. */
  stateModifier?: Prompt;
  handleToolErrors?: boolean;
}

/** The plain loop: the nodes `agent` and `tools`, and nothing else. */
export function createReactAgent(options: ReactAgentOptions) {
  if (Object.hasOwn(Object(options), "model"))
    throw new InvalidOptionError('createReactAgent has no option "model". Did you mean "llm"?');
  checkOptions("createReactAgent", options, [
    ...["llm", "tools", "prompt", "stateModifier", "handleToolErrors"],
    ...["checkpointer", "store", "interruptBefore", "interruptAfter", "name"],
  ]);
  const { llm, tools, prompt, stateModifier, handleToolErrors, ...compile } = options;
  if (prompt !== undefined && stateModifier !== undefined)
    throw new InvalidOptionError("Give prompt or stateModifier, not both.");
  const given = prompt ?? stateModifier;
  const systemPrompt = typeof given === "object" ? given.content : given;
  return buildLoop({ model: resolveModel(llm), tools, systemPrompt, handleToolErrors }).compile(compile);
}
