import { checkOptions } from "glassgraph/graph";
import type { AIMessage, Message, MessageLike } from "../messages/message.js";
import { toMessages } from "../messages/reducer.js";
import { resultOf } from "../tools/outcome.js";
import { type AnySchema, parseWith, type ValueOf } from "../tools/schema.js";
import { describeTools, type Toolkit, tool, toolsByName } from "../tools/tool.js";
import { type BindOptions, toToolChoice } from "./choice.js";
import {
  type ChatModel,
  callModel,
  closingChunk,
  type GenerateOptions,
  type ModelDelta,
  type ModelRequest,
  type Reply,
  splitSystem,
} from "./model.js";
import { ANSWER_DESCRIPTION, ANSWER_TOOL, answerPrompt, answerSchema, asAnswer, checkAttempts } from "./structured.js";

export type ModelInput = MessageLike | readonly MessageLike[];

export interface InvokeOptions {
  signal?: AbortSignal;
}

/** A piece of a streamed reply. The last one has the calls, the usage and the whole `message`. */
export interface ModelChunk extends ModelDelta, Partial<Pick<AIMessage, "tool_calls" | "usage" | "incomplete">> {
  role: "assistant";
  content: string;
  message?: AIMessage;
}

export interface StructuredModel<Value> {
  invoke(input: ModelInput, options?: InvokeOptions): Promise<Value>;
}

type Structured<Value, Raw> = Raw extends true ? { raw: AIMessage; parsed: Value } : Value;

/** Gives a `ChatModel` the calls that a hand-written node uses. */
export abstract class BaseChatModel implements ChatModel {
  /** The tools given to `bindTools`. */
  readonly boundTools: Toolkit = [];

  abstract generate(request: ModelRequest, options: GenerateOptions): Promise<Reply>;

  async invoke(input: ModelInput, options: InvokeOptions = {}): Promise<AIMessage> {
    return callModel(this, await requestFor(input, this.boundTools), { signal: options.signal });
  }

  /** The reply piece by piece. Leaving the loop early ends the request. */
  async *stream(input: ModelInput, options: InvokeOptions = {}): AsyncGenerator<ModelChunk> {
    const request = await requestFor(input, this.boundTools);
    const { readable, writable } = new TransformStream<ModelChunk, ModelChunk>();
    const writer = writable.getWriter();
    const left = new AbortController();
    const signal = options.signal ? AbortSignal.any([options.signal, left.signal]) : left.signal;
    let shown = false;
    const onDelta = (delta: ModelDelta) => {
      shown = true;
      return writer.write({ role: "assistant", content: "", ...delta });
    };
    const reply = callModel(this, request, { signal, stream: true, onDelta });
    const close = () => writer.close().catch(() => {});
    reply.then(close, close);
    try {
      yield* readable;
      const message = await reply;
      yield { ...(shown ? closingChunk(message) : message), message };
    } finally {
      left.abort();
    }
  }

  /** The same model, offering `tools` in each call. */
  bindTools(tools: Toolkit, options: BindOptions = {}): this {
    toolsByName(tools);
    return Object.create(this, { boundTools: { value: tools }, toolChoice: { value: toToolChoice(options, tools) } });
  }

  /** A model that gives a value of `schema`. An answer that does not fit is sent back with the reason. */
  withStructuredOutput<S extends AnySchema, Raw extends boolean = false>(
    schema: S,
    options: { name?: string; includeRaw?: Raw; method?: string; strict?: boolean } = {},
  ): StructuredModel<Structured<ValueOf<S>, Raw>> {
    // The value is always checked, so `method` and `strict` have nothing to change.
    checkOptions("withStructuredOutput", options, ["name", "includeRaw", "method", "strict"]);
    const { name = ANSWER_TOOL, includeRaw } = options;
    const tools = [tool(() => {}, { name, description: ANSWER_DESCRIPTION, schema: answerSchema(schema) })] as const;
    return {
      invoke: async (input, { signal } = {}) => {
        const answer = await askUntilValid(this, await requestFor(input, tools), tools[0], signal);
        return (includeRaw ? answer : answer.parsed) as Structured<ValueOf<S>, Raw>;
      },
    };
  }
}

async function requestFor(input: ModelInput, tools: Toolkit): Promise<ModelRequest> {
  const transcript = Array.isArray(input) && Object.isFrozen(input) ? input : toMessages(input);
  return { ...splitSystem(transcript), ...(await describeTools(tools)) };
}

async function askUntilValid(
  model: ChatModel,
  request: ModelRequest,
  { name, schema }: { name: string; schema: AnySchema },
  signal: AbortSignal | undefined,
): Promise<{ raw: AIMessage; parsed: unknown }> {
  const system = [request.system, answerPrompt(name)].filter(Boolean).join("\n\n");
  const failures: Message[] = [];
  for (;;) {
    checkAttempts(failures, name);
    const raw = await callModel(
      model,
      { ...request, system, messages: [...request.messages, ...failures] },
      { signal },
    );
    // Only one tool is offered, so a call under another name is still meant as the answer.
    const calls = asAnswer(raw, name).tool_calls.map((call) => ({ ...call, name }));
    failures.push({ ...raw, tool_calls: calls });
    for (const call of calls) {
      const parsed = call.invalid ? { problem: call.invalid } : await parseWith(schema, call.args);
      if ("value" in parsed) return { raw, parsed: parsed.value };
      failures.push(resultOf(call, `Error: ${parsed.problem}`, "error"));
    }
  }
}
