import { currentTask, effect, seal, type TaskInfo } from "glassgraph/graph";
import { type AIMessage, type Message, newId, type ToolCall, toMessage } from "../messages/message.js";
import { indexOf, toMessages } from "../messages/reducer.js";
import { checkChoice, type ToolChoice, withChoice } from "./choice.js";

/** A tool as a model is told of it. */
export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema whose root is an object. */
  parameters: Record<string, unknown>;
}

/** A tool that the provider runs itself, such as web search, in that provider's own form. */
export interface ProviderTool {
  type: string;
  [key: string]: unknown;
}

/** All that a model is shown. The journal records exactly this. */
export interface ModelRequest {
  system: string;
  /** Holds no system message. */
  messages: readonly Message[];
  tools: readonly ToolSpec[];
  providerTools?: readonly ProviderTool[];
  toolChoice?: ToolChoice;
}

/** A piece of a reply that is still being written. */
export interface ModelDelta {
  content?: string;
  reasoning?: string;
  /** The stream broke and the reply starts over, so what came before is void. */
  restart?: true;
}

export interface GenerateOptions {
  signal?: AbortSignal;
  /** False asks for the reply in one piece. */
  stream: boolean;
  /** Await these two: that is how a slow reader slows the stream. */
  onDelta?: (delta: ModelDelta) => void | Promise<void>;
  onEvent?: (providerEvent: unknown) => void | Promise<void>;
}

export interface Reply extends Partial<Omit<AIMessage, "id" | "role" | "tool_calls">> {
  tool_calls?: readonly (Partial<ToolCall> & Pick<ToolCall, "name">)[];
}

/** Any object like this is a model. */
export interface ChatModel {
  /** The provider's name for it. */
  readonly model?: string;
  readonly provider?: string;
  /** In tokens. Without it, the window counts as unlimited. */
  readonly contextWindow?: number;
  readonly maxOutputTokens?: number;
  /** The settings that shape a reply. They are recorded, so they hold no credentials. */
  readonly params?: Readonly<Record<string, unknown>>;
  /** Goes into each request that offers the tools it is about. */
  readonly toolChoice?: ToolChoice;
  generate(request: ModelRequest, options: GenerateOptions): Promise<Reply>;
}

export interface CallOptions extends Partial<GenerateOptions> {
  /** The effect's name in the journal. Default `"model"`. */
  name?: string;
  /** Keeps the reply out of the graph's streams, as for a summary. */
  silent?: boolean;
}

/** Asks a model. Inside a graph the call is a recorded effect, and its tokens reach the `messages` stream. */
export function callModel(model: ChatModel, asked: ModelRequest, options: CallOptions = {}): Promise<AIMessage> {
  const request = withChoice(asked, model.toolChoice);
  const about = { provider: model.provider ?? "", model: model.model ?? "", params: model.params ?? NO_PARAMS };
  const input = Object.assign(about, request);
  if (request.providerTools) input.providerTools = request.providerTools.map(withoutCredentials);
  return effect({ kind: "model", name: options.name ?? "model", input, perAttempt: true }, () =>
    generate(model, request, options),
  );
}

const NO_PARAMS = seal({}, "params");

/** A provider's tool that reaches a third party, such as a remote MCP server, carries that party's key. */
const withoutCredentials = ({ authorization: _, headers: __, ...tool }: ProviderTool) => tool;

function generate(model: ChatModel, request: ModelRequest, options: CallOptions): Promise<AIMessage> {
  const task = currentTask();
  const id = newId("msg");
  const relay = !options.silent && task?.wants("messages") ? new Relay(task, id, options) : undefined;
  const own = options.signal;
  const asking = model.generate(request, {
    signal: own && task ? AbortSignal.any([own, task.config.signal]) : (own ?? task?.config.signal),
    stream: options.stream ?? task?.config.configurable.stream !== false,
    onDelta: relay?.onDelta ?? options.onDelta,
    onEvent: !options.silent && task?.wants("provider") ? relayEvents(task) : options.onEvent,
  });
  return Promise.resolve(asking).then((reply) => {
    // With every field in place, `toMessage` has nothing to rebuild. The id and the role are never the model's to give.
    const ours = { id, role: "assistant" };
    const message = toMessage(
      Object.assign({}, ours, { content: "", tool_calls: [] }, reply as object, ours),
    ) as AIMessage;
    checkChoice(request, message);
    return relay?.close(message) ?? message;
  });
}

/** Shows a reply on the `messages` stream as it comes. */
class Relay {
  private shown = false;

  constructor(
    private readonly task: TaskInfo,
    private readonly id: string,
    private readonly options: CallOptions,
  ) {}

  readonly onDelta = async (delta: ModelDelta): Promise<void> => {
    this.shown = true;
    const chunk = { id: this.id, role: "assistant", content: "", ...delta };
    await this.task.show(chunk);
    await this.options.onDelta?.(delta);
  };

  /** The text has been shown already. What only the whole reply has, such as its calls, follows it. */
  async close(message: AIMessage): Promise<AIMessage> {
    if (this.shown) await this.task.show(closingChunk(message));
    return message;
  }
}

const relayEvents = (task: TaskInfo) => (event: unknown) => task.emit("provider", { event, namespace: task.namespace });

export function closingChunk({ reasoning: _, provider: __, ...message }: AIMessage): AIMessage {
  return { ...message, content: "" };
}

/** Parts a transcript into the text of its system messages, after `prompt`, and the rest. */
export function splitSystem(transcript: readonly Message[], prompt = ""): Pick<ModelRequest, "system" | "messages"> {
  const index = Object.isFrozen(transcript) ? indexOf(transcript) : undefined;
  const plain = index && Math.min(index.firstLoose, index.system[0] ?? Infinity) >= transcript.length;
  return plain ? { system: prompt, messages: transcript } : takeOutSystem(toMessages(transcript), prompt);
}

function takeOutSystem(all: readonly Message[], prompt: string): Pick<ModelRequest, "system" | "messages"> {
  const texts = all.flatMap((message) => (message.role === "system" ? message.content : []));
  return {
    system: [prompt, ...texts].filter(Boolean).join("\n\n"),
    messages: all.filter(({ role }) => role !== "system"),
  };
}
