import { type Content, type MessageLike, type ModelRequest, textOf, toMessages } from "glassgraph/agent";
import { words } from "../script.js";
import {
  argsOf,
  Calls,
  demand,
  demandKeys,
  demandTools,
  mediaAt,
  newId,
  type Protocol,
  pieces,
  sign,
  type Written,
} from "./protocol.js";

interface ChatMessage {
  role: string;
  content?:
    | string
    | null
    | { type: string; text?: string; image_url?: { url: string }; file?: { file_data: string } }[];
  tool_call_id?: string;
  reasoning_content?: string;
  tool_calls?: {
    id: string;
    function: { name: string; arguments: string };
    extra_content?: { google?: { thought_signature?: string } };
  }[];
}

interface Body {
  model: string;
  messages: ChatMessage[];
  tools?: { function: { name: string; description?: string; parameters: Record<string, unknown> } }[];
  tool_choice?: unknown;
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  reasoning_effort?: string;
}

/** Chat Completions. A model named `gpt-…`, `deepseek-…` or `gemini-…` also gets its maker's own rules and habits. */
export const chat: Protocol<Body> = {
  base: "/v1",
  path: "/chat/completions",
  read,
  write,
  error: openAIError,
  overflow: (tokens, limit) => `This model's maximum context length is ${limit} tokens, but you sent ${tokens}.`,
};

export function openAIError(status: number, message: string): object {
  return {
    error: { message, type: status >= 500 ? "server_error" : "invalid_request_error", param: null, code: null },
  };
}

const FIELDS =
  "model messages tools tool_choice parallel_tool_calls stream stream_options max_tokens max_completion_tokens temperature top_p stop seed n user reasoning_effort response_format frequency_penalty presence_penalty metadata store service_tier";

function read(body: Body): ModelRequest {
  const { model, messages, tools } = body;
  demand(typeof model === "string" && messages?.length > 0, "model and messages are required");
  const more = model.includes("/")
    ? "reasoning cache_control provider"
    : model.startsWith("deepseek")
      ? "thinking"
      : "";
  demandKeys("body", body, `${FIELDS} ${more}`);
  demand(tools === undefined || tools?.length > 0, "tools: must not be empty");
  demand(body.stream || !body.stream_options, "stream_options: allowed only with stream");
  demand(!(/^(gpt-[5-9]|o\d)/.test(model) && "max_tokens" in body), "max_tokens: use max_completion_tokens");
  const needsResponses = /^gpt-(5\.[4-9]|[6-9])/.test(model) && body.reasoning_effort !== "none";
  demand(!(tools && needsResponses), "tools: with reasoning, this model takes them only in the Responses API");
  demand(tools || !(body.tool_choice || "parallel_tool_calls" in body), "tool_choice: allowed only with tools");
  const forces = body.tool_choice === "required" || typeof body.tool_choice === "object";
  demand(!model.startsWith("deepseek") || !forces, "tool_choice: not while thinking");
  const system = messages[0]?.role === "system" ? messages[0] : undefined;
  const calls = new Calls();
  const transcript = messages.slice(system ? 1 : 0).map((message) => toMessage(message, model, calls));
  calls.demandAnswered();
  return {
    system: system ? textOf(toContent(system)) : "",
    messages: toMessages(transcript),
    tools: demandTools((tools ?? []).map((tool) => ({ description: "", ...tool.function }))),
  };
}

function toMessage(message: ChatMessage, model: string, calls: Calls): MessageLike {
  const { role, tool_call_id: id = "" } = message;
  const content = toContent(message);
  const hasMedia = typeof content !== "string" && content.some(({ type }) => type !== "text");
  demand(!hasMedia || (role === "user" && !/^deepseek(?!.*flash)/.test(model)), `${role}: content must be text`);
  if (role === "tool") {
    demandKeys("tool", message, "role content tool_call_id");
    return { role, content, tool_call_id: id, name: calls.answer(id) };
  }
  calls.demandAnswered();
  demand(role === "user" || role === "assistant", `role: "${role}" is not allowed here`);
  if (role === "user") return { role, content };
  checkAssistant(message, model);
  const tool_calls = (message.tool_calls ?? []).map(({ id, function: { name, arguments: json } }) => {
    demand(id.length <= 40 && argsOf(json), `${id}: the id is over 40 characters, or the arguments are no JSON object`);
    calls.add(id, name);
    return { id, name, args: argsOf(json) };
  });
  return { role, content, tool_calls };
}

function checkAssistant(message: ChatMessage, model: string): void {
  const isGemini = model.startsWith("gemini");
  const more = isGemini || model.startsWith("gpt-") ? "" : "reasoning_content reasoning reasoning_details";
  demandKeys("assistant", message, `role content tool_calls refusal name ${more}`);
  const { content, tool_calls: calls } = message;
  demand(calls ? calls.length > 0 : content, "assistant: needs content, or a list of calls that is not empty");
  for (const call of calls ?? []) demandKeys("tool_calls", call, `id type function ${isGemini ? "extra_content" : ""}`);
  const [first] = calls ?? [];
  if (!first) return;
  if (model.startsWith("deepseek")) demand(message.reasoning_content, "reasoning_content must be passed back");
  const signature = first.extra_content?.google?.thought_signature;
  const isSigned = signature === sign(model) || signature === "skip_thought_signature_validator";
  demand(!isGemini || isSigned, "The function call is missing a thought_signature");
}

function toContent({ content }: ChatMessage): Content {
  if (!Array.isArray(content)) return content ?? "";
  return content.map(({ type, text = "", image_url: image, file }) => {
    demand(/^(text|image_url|file)$/.test(type), `${type}: unknown kind of content`);
    if (type === "text") return { type, text };
    return type === "file" ? mediaAt(type, file?.file_data) : mediaAt("image", image?.url);
  });
}

function write({ content: text, calls, reasoning, incomplete, usage: counts }: Written, body: Body) {
  const { model } = body;
  const isGemini = model.startsWith("gemini");
  const thought = isGemini || model.startsWith("gpt-") ? undefined : reasoning;
  const tool_calls = calls.map(({ id, name, json }, index) => ({
    id,
    type: "function",
    function: { name, arguments: json },
    extra_content: isGemini && index === 0 ? { google: { thought_signature: sign(model) } } : undefined,
  }));
  const stop = calls.length > 0 && !isGemini ? "tool_calls" : "stop";
  const finish_reason = incomplete === "refusal" ? "content_filter" : (incomplete ?? stop);
  const usage = {
    prompt_tokens: counts.input_tokens,
    completion_tokens: counts.output_tokens,
    prompt_tokens_details: { cached_tokens: counts.cache_read_tokens, cache_write_tokens: counts.cache_write_tokens },
    completion_tokens_details: { reasoning_tokens: counts.reasoning_tokens },
  };
  const inPieces = tool_calls.flatMap((call, index) => [
    { ...call, index, function: { name: call.function.name, arguments: "" } },
    ...pieces(call.function.arguments).map((json) => ({ index, function: { arguments: json } })),
  ]);
  const deltas = [
    { role: "assistant" },
    ...words(thought).map((reasoning_content) => ({ reasoning_content })),
    ...words(text).map((content) => ({ content })),
    ...(isGemini ? tool_calls : inPieces).map((call) => ({ tool_calls: [call] })),
  ];
  const head = { id: newId("chatcmpl"), model };
  const chunk = (rest: object) => ({ ...head, object: "chat.completion.chunk", ...rest });
  const events = [
    ...deltas.map((delta) => chunk({ choices: [{ index: 0, delta, finish_reason: null }] })),
    chunk({ choices: [{ index: 0, delta: {}, finish_reason }] }),
    ...(body.stream_options?.include_usage ? [chunk({ choices: [], usage })] : []),
    "[DONE]",
  ];
  const message = {
    role: "assistant",
    content: text || null,
    reasoning_content: thought,
    ...(calls.length > 0 && { tool_calls }),
  };
  return {
    whole: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage },
    events,
  };
}
