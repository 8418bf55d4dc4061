import { Command, currentTask, ejectable, InvalidOptionError, type NodeConfig } from "glassgraph/graph";
import type { AIMessage, Message, MessageLike, Usage } from "../messages/message.js";
import { toMessages } from "../messages/reducer.js";
import { type ChatModel, callModel, type ModelRequest, splitSystem } from "../models/model.js";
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
  async function agent(start: AgentState, config: NodeConfig): Promise<{ messages: Message } | Command[]> {
    if (pauses && !currentTask()?.durable) {
      throw new InvalidOptionError(
        "This agent pauses for approval, which needs a checkpointer. Pass checkpointer: new MemorySaver().",
      );
    }
    // In a graph without a `repair` node, calls left open by an abandoned run are settled here.
    const repairs = needsRepair(start) ? repairCalls(start) : [];
    const state = repairs.reduce(stateAfter, start);
    if (answerTool) checkAttempts(state.messages, answerTool);
    const prompt = typeof system === "string" ? system : await system(state, config);
    const shown = shownTo(state, prompt);
    offer ??= await describeTools(tools);
    try {
      const written = await callModel(model, Object.assign(shown, offer));
      const update = updateFor(state, answerTool ? asAnswer(written, answerTool) : written);
      return repairs.length > 0 ? [...repairs, new Command({ update })] : update;
    } catch (error) {
      if (!onOverflow || Object(error).code !== "CONTEXT_OVERFLOW") throw error;
      return [...repairs, new Command({ update: { view: { overflowed: true } }, goto: onOverflow })];
    }
  }
  // A prompt's function is the user's code, which the journal cannot stand in for.
  return Object.assign(agent, { pure: typeof system === "string" });
});

function stateAfter(state: AgentState, { update }: Command): AgentState {
  return Object(currentTask()?.preview({ ...state }, update) ?? state);
}

/** The system prompt and the messages that the model is shown. */
function shownTo(state: AgentState, prompt: Prompted): Pick<ModelRequest, "system" | "messages"> {
  const shown = typeof prompt === "string" ? splitSystem(viewOf(state), prompt) : splitSystem(toMessages(prompt));
  if (state.sections) shown.system = joinSections(shown.system, state.sections);
  return shown;
}

function updateFor({ usage, modelRequests }: AgentState, reply: AIMessage) {
  const update: { messages: Message; usage?: Usage; modelRequests?: number } = { messages: reply };
  if (usage && reply.usage) update.usage = reply.usage;
  if (modelRequests !== undefined) update.modelRequests = modelRequests + 1;
  return update;
}

function joinSections(own: string | undefined, sections: AgentNodeOptions["sections"] = {}): string {
  return [own, ...Object.values(sections)].filter(Boolean).join("\n\n");
}

/** The system prompt, or its function, with the fixed sections after it. */
function withSections({ system, sections }: AgentNodeOptions): NonNullable<AgentNodeOptions["system"]> {
  const joined = (own?: string) => joinSections(own, sections);
  if (system == null || typeof system === "string") return joined(system);
  if (typeof system !== "function")
    throw new InvalidOptionError("systemPrompt must be text, or a function of the state.");
  if (!sections) return system;
  return async (state, config) => {
    const made = await system(state, config);
    return typeof made === "string" ? joined(made) : [...made, { role: "system", content: joined() }];
  };
}
