import { type CompileOptions, checkOptions, InvalidOptionError } from "glassgraph/graph";
import type { AgentNodeOptions } from "./loop/agent-node.js";
import type { AgentBuilder } from "./loop/fragment.js";
import { buildLoop } from "./loop/loop.js";
import type { SystemMessage } from "./messages/message.js";
import type { ChatModel } from "./models/model.js";
import { resolveModel } from "./models/resolve.js";
import { type StructuredState, structuredOutput } from "./structured-output.js";
import type { AnySchema } from "./tools/schema.js";
import type { Toolkit } from "./tools/tool.js";

type Prompt = AgentNodeOptions["system"] | SystemMessage;

export interface ReactAgentOptions<Format extends AnySchema | undefined = AnySchema | undefined>
  extends CompileOptions {
  llm: ChatModel | string;
  tools?: Toolkit;
  /** The system prompt, or a function of the state that gives the messages to send. */
  prompt?: Prompt;
  /** Another name for `prompt`. */
  stateModifier?: Prompt;
  /** The agent ends with a value of this schema, in `structuredResponse`. */
  responseFormat?: Format;
  handleToolErrors?: boolean;
}

/** The plain loop: the nodes `agent` and `tools`, and nothing else. */
export function createReactAgent<Format extends AnySchema | undefined = undefined>(options: ReactAgentOptions<Format>) {
  if (Object.hasOwn(Object(options), "model"))
    throw new InvalidOptionError('createReactAgent has no option "model". Did you mean "llm"?');
  checkOptions("createReactAgent", options, [
    ...["llm", "tools", "prompt", "stateModifier", "responseFormat", "handleToolErrors"],
    ...["checkpointer", "store", "interruptBefore", "interruptAfter", "name"],
  ]);
  const { llm, tools, prompt, stateModifier, responseFormat, handleToolErrors, ...compile } = options;
  if (llm === undefined) throw new InvalidOptionError("createReactAgent needs llm: a model, or the name of one.");
  if (prompt !== undefined && stateModifier !== undefined)
    throw new InvalidOptionError("Give prompt or stateModifier, not both.");
  const given = prompt ?? stateModifier;
  const systemPrompt = typeof given === "object" ? given.content : given;
  const fragments = responseFormat ? [structuredOutput(responseFormat)] : [];
  const model = resolveModel(llm);
  const builder = buildLoop({ model, tools, systemPrompt, fragments, handleToolErrors });
  refuseUnlisted(model, tools);
  return (builder as AgentBuilder<Record<string, unknown> & StructuredState<Format>>).compile(compile);
}

/** An agent offers its own tools, so one that is only bound to the model would be lost without a word. */
function refuseUnlisted(model: ChatModel, tools: Toolkit = []): void {
  const nameOf = (item: Toolkit[number]) => item.name ?? Object(item).type;
  const bound: Toolkit = Object(model).boundTools ?? [];
  const lost = bound.map(nameOf).find((name) => !tools.map(nameOf).includes(name));
  if (lost) throw new InvalidOptionError(`"${lost}" is bound to llm but is not in tools. List it there too.`);
}
