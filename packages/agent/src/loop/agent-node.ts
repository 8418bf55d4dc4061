import { Command, currentTask, ejectable, InvalidOptionError, type NodeConfig } from "glassgraph/graph";
import type { Message, MessageLike, Usage } from "../messages/message.js";
import { toMessages } from "../messages/reducer.js";
import { type ChatModel, callModel, splitSystem } from "../models/model.js";
import { asAnswer, checkAttempts } from "../models/structured.js";
import { describeTools, type Toolkit } from "../tools/tool.js";
import { needsRepair, repairCalls } from "./repair.js";
import { type View, viewOf } from "./view.js";

/** The fields that the `agent` node reads. Only `messages` is needed; features bring the others. */
export interface AgentState {
  readonly messages: readonly Message[];
  /** Parts of the system prompt that features load at the start of a user's turn. */
  readonly sections?: Readonly<Record<string, string>>;
  readonly view?: View;
  readonly usage?: Usage;
  /** How many replies the model has given since the last input. */
  readonly modelRequests?: number;
}

type Prompted = string | readonly MessageLike[];

export interface AgentNodeOptions {
  model: ChatModel;
  tools?: Toolkit;
  /** The system prompt, or a function that gives it or the whole list of messages to send. */
  system?: string | { make(state: AgentState, config: NodeConfig): Prompted | Promise<Prompted> }["make"];
  /** Fixed parts of the system prompt, by feature. They follow `system`, in order. */
  sections?: Readonly<Record<string, string | undefined>>;
  /** Where to go if the provider says that the context is too long. */
  onOverflow?: string;
  /** The tool that the model must end with. A reply in plain text counts as a call of it. */
  answerTool?: string;
  /** Whether a later node may pause, which takes a checkpointer. */
  pauses?: boolean;
}

/** The node that shows the model the conversation and appends its reply. It counts in `usage` and `modelRequests` too, if the state has them. */
export const agentNode = ejectable(function agentNode(options: AgentNodeOptions) {
  const { model, tools = [], onOverflow, answerTool, pauses } = options;
  const system = withSections(options);
  let offer: Awaited<ReturnType<typeof describeTools>> | undefined;
  return async function agent(start: AgentState, config: NodeConfig): Promise<{ messages: Message } | Command[]> {
    if (pauses && !currentTask()?.durable) {
      throw new InvalidOptionError(
        "This agent pauses for approval, which needs a checkpointer. Pass checkpointer: new MemorySaver().",
      );
    }
    // In a graph without a `repair` node, calls left open by an abandoned run are settled here.
    const repairs = needsRepair(start) ? repairCalls(start) : [];
    let state = start;
    for (const { update } of repairs) state = Object(currentTask()?.preview({ ...state }, update) ?? state);
    if (answerTool) checkAttempts(state.messages, answerTool);
    const prompt = typeof system === "string" ? system : await system(state, config);
    const shown = typeof prompt === "string" ? splitSystem(viewOf(state), prompt) : splitSystem(toMessages(prompt));
    if (state.sections) shown.system = [shown.system, ...Object.values(state.sections)].filter(Boolean).join("\n\n");
    offer ??= await describeTools(tools);
    try {
      const written = await callModel(model, Object.assign(shown, offer));
      const reply = answerTool ? asAnswer(written, answerTool) : written;
      const update: { messages: Message; usage?: Usage; modelRequests?: number } = { messages: reply };
      if (state.usage && reply.usage) update.usage = reply.usage;
      if (state.modelRequests !== undefined) update.modelRequests = state.modelRequests + 1;
      return repairs.length > 0 ? [...repairs, new Command({ update })] : update;
    } catch (error) {
      if (!onOverflow || Object(error).code !== "CONTEXT_OVERFLOW") throw error;
      return [...repairs, new Command({ update: { view: { overflowed: true } }, goto: onOverflow })];
    }
  };
});

function withSections({ system, sections }: AgentNodeOptions): NonNullable<AgentNodeOptions["system"]> {
  const joined = (own?: string) => [own, ...Object.values(sections ?? {})].filter(Boolean).join("\n\n");
  if (system == null || typeof system === "string") return joined(system);
  if (typeof system !== "function")
    throw new InvalidOptionError("systemPrompt must be text, or a function of the state.");
  if (!sections) return system;
  return async (state, config) => {
    const made = await system(state, config);
    return typeof made === "string" ? joined(made) : [...made, { role: "system", content: joined() }];
  };
}
