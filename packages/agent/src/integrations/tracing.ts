import type { Attributes, Tracer } from "@opentelemetry/api";
import { checkOptions, isControlFlow, messageOf, optionalPeer, type Span, setTracer } from "glassgraph/graph";
import { type AIMessage, type Message, textOf } from "../messages/message.js";
import type { ModelRequest } from "../models/model.js";
import { type CallOutcome, toJson } from "../tools/outcome.js";

export interface TracingOptions {
  /** Default: the one registered with `@opentelemetry/api`. Typed by shape, since that package may be absent. */
  tracerProvider?: { getTracer(name: string): { startSpan(name: string): unknown } };
  /** Puts prompts, replies, tools' arguments and results, and error messages on the spans. */
  captureContent?: boolean;
}

/** A span in the words of the GenAI conventions. */
interface Description {
  name: string;
  remote?: boolean;
  attributes: Attributes;
  /** What the work's result adds. An `error.type` marks the span as failed. */
  after?(result: unknown): Attributes;
}

const THREAD = "gen_ai.conversation.id";

/** Reports every run, node, model call and tool call of this process to OpenTelemetry. Gives the way to stop. */
export async function enableTracing(options: TracingOptions = {}): Promise<() => void> {
  checkOptions("enableTracing", options, ["tracerProvider", "captureContent"]);
  const api = await optionalPeer("@opentelemetry/api", import("@opentelemetry/api"));
  const { tracerProvider = api.trace, captureContent = false } = options;
  const tracer = tracerProvider.getTracer("glassgraph") as Tracer;
  const threadKey = api.createContextKey(THREAD);

  setTracer(<T>(work: Span, run: () => T): T => {
    const outer = api.context.active();
    const thread = (work.kind === "run" && work.threadId) || (outer.getValue(threadKey) as string | undefined);
    const { name, remote, attributes, after } = describe(work, captureContent);
    const kind = remote ? api.SpanKind.CLIENT : api.SpanKind.INTERNAL;
    const span = tracer.startSpan(name, { kind, attributes: { ...attributes, [THREAD]: thread } }, outer);
    const end = (more: Attributes = {}, message?: string) => {
      if (more["error.type"]) span.setStatus({ code: api.SpanStatusCode.ERROR, message });
      span.setAttributes(more).end();
    };
    return observe(
      () => api.context.with(api.trace.setSpan(outer, span).setValue(threadKey, thread), run),
      (result) => end(span.isRecording() ? after?.(result) : undefined),
      (error) => end(describeError(error), captureContent ? messageOf(error) : undefined),
    );
  });
  return () => setTracer(undefined);
}

/** Tells how `run` ends, now or later, and returns or throws what it does. */
function observe<T>(run: () => T, onResult: (result: unknown) => void, onError: (error: unknown) => void): T {
  let result: T;
  try {
    result = run();
  } catch (error) {
    onError(error);
    throw error;
  }
  if (result instanceof Promise) result.then(onResult, onError);
  else onResult(result);
  return result;
}

function describe(span: Span, content: boolean): Description {
  if (span.kind === "node") {
    return { name: `node ${span.name}`, attributes: { "glassgraph.node": span.name, "glassgraph.step": span.step } };
  }
  if (span.kind === "run") {
    return {
      name: span.name ? `invoke_agent ${span.name}` : "invoke_agent",
      attributes: { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": span.name },
      after: (outcome) => (Object(outcome).pauses ? { "glassgraph.paused": true } : {}),
    };
  }
  if (span.effect === "model") return describeModel(span.input as RecordedRequest, content);
  if (span.effect === "tool") return describeTool(span, content);
  return { name: `${span.effect} ${span.name}`, attributes: {} };
}

function describeError(error: unknown): Attributes {
  if (isControlFlow(error)) return Object(error).code === "PARENT_COMMAND" ? {} : { "glassgraph.paused": true };
  return { "error.type": error instanceof Error ? error.name : "_OTHER" };
}

type RecordedRequest = ModelRequest & { provider: string; model: string; params: Attributes };

function describeModel({ provider, model, params, system, messages }: RecordedRequest, content: boolean): Description {
  return {
    name: `chat ${model}`.trim(),
    remote: true,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": provider === "google-genai" ? "gcp.gemini" : provider || undefined,
      "gen_ai.request.model": model || undefined,
      "gen_ai.request.max_tokens": params.maxTokens,
      "gen_ai.request.temperature": params.temperature,
      "gen_ai.request.top_p": params.topP,
      ...(content && {
        "gen_ai.system_instructions": toJson([{ type: "text", content: system }]),
        "gen_ai.input.messages": toJson(messages.map(toParts)),
      }),
    },
    after(result) {
      const reply = result as AIMessage;
      const incomplete = reply.incomplete === "refusal" ? "content_filter" : reply.incomplete;
      const reason = incomplete ?? (reply.tool_calls.length > 0 ? "tool_call" : "stop");
      return {
        "gen_ai.response.finish_reasons": [reason],
        "gen_ai.usage.input_tokens": reply.usage?.input_tokens,
        "gen_ai.usage.output_tokens": reply.usage?.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": reply.usage?.cache_read_tokens,
        "gen_ai.usage.cache_creation.input_tokens": reply.usage?.cache_write_tokens,
        "gen_ai.usage.reasoning.output_tokens": reply.usage?.reasoning_tokens,
        ...(content && { "gen_ai.output.messages": toJson([{ ...toParts(reply), finish_reason: reason }]) }),
      };
    },
  };
}

function describeTool({ name, key, input }: Span & { kind: "effect" }, content: boolean): Description {
  return {
    name: `execute_tool ${name}`,
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.type": "function",
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.id": key,
      ...(content && { "gen_ai.tool.call.arguments": toJson(input) }),
    },
    after(result) {
      const { message }: Partial<CallOutcome> = Object(result);
      return {
        "error.type": message?.status === "error" ? "tool_error" : undefined,
        ...(content && message && { "gen_ai.tool.call.result": textOf(message.content) }),
      };
    },
  };
}

/** A message in the conventions' form. Images and files are left out, for their size. */
function toParts(message: Message) {
  const { role } = message;
  const text = textOf(message.content);
  if (role === "tool")
    return { role, parts: [{ type: "tool_call_response", id: message.tool_call_id, response: text }] };
  const calls = role === "assistant" ? message.tool_calls : [];
  return {
    role,
    parts: [
      ...(text ? [{ type: "text", content: text }] : []),
      ...calls.map(({ id, name, args }) => ({ type: "tool_call", id, name, arguments: args })),
    ],
  };
}
