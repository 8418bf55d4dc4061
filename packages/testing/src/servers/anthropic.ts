import { type ContentBlock, type MessageLike, type ModelRequest, textOf, toMessages } from "glassgraph/agent";
import { isRecord } from "glassgraph/graph";
import { words } from "../script.js";
import { type Block, type Body, blocksOf, checkThinking, isThinking, signatureFor } from "./anthropic-thinking.js";
import {
  argsOf,
  Calls,
  demand,
  demandKeys,
  demandTools,
  type Event,
  IMAGE,
  newId,
  type Protocol,
  pieces,
  type Written,
} from "./protocol.js";

const ERRORS: Record<number, string> = {
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  500: "api_error",
  529: "overloaded_error",
};

/** Anthropic's Messages API. A model named `deepseek-…` gets the rules of DeepSeek's copy of it. */
export const anthropic: Protocol<Body> = {
  base: "",
  path: "/v1/messages",
  read,
  write,
  error: (status, message) => ({ type: "error", error: { type: ERRORS[status] ?? "invalid_request_error", message } }),
  overflow: (tokens, limit) => `prompt is too long: ${tokens} tokens > ${limit} maximum`,
};

const FIELDS =
  "model max_tokens messages system tools tool_choice thinking stream stop_sequences temperature top_p top_k metadata output_config cache_control container service_tier speed inference_geo";
const BLOCK_FIELDS: Record<string, string> = {
  text: "text citations cache_control",
  image: "source cache_control",
  document: "source title context citations cache_control",
  tool_use: "id name input caller toolset_name cache_control",
  tool_result: "tool_use_id content is_error cache_control",
  thinking: "thinking signature",
  redacted_thinking: "data",
};

function read(body: Body): ModelRequest {
  checkSettings(body);
  const { messages, tools = [], model } = body;
  demand(Array.isArray(tools), "tools: must be a list");
  demand(Array.isArray(messages) && messages.length > 0, "messages: at least one message is required");
  for (const message of messages) demandKeys("messages", message, "role content");
  const blocks = [...blocksOf(body.system ?? []), ...messages.flatMap(({ content }) => blocksOf(content))];
  for (const block of blocks) checkBlock(block, model);
  const marks = [...tools, ...blocks, body].flatMap(({ cache_control: mark }) => (mark ? (mark.ttl ?? "5m") : []));
  demand(marks.length <= 4, "cache_control: at most 4 blocks may have it");
  demand(!/5m.*1h/.test(marks.join()), "cache_control: a 1h entry must not follow a 5m one");
  checkServerCalls(body);
  checkThinking(body);
  const own = tools.filter(({ type = "custom" }) => type === "custom");
  return {
    system: blocksOf(body.system ?? [])
      .map(({ text }) => text)
      .join("\n\n"),
    messages: toMessages(transcriptOf(body)),
    tools: demandTools(
      own.map(({ name, description = "", input_schema: parameters }) => ({ name, description, parameters })),
    ),
  };
}

function checkSettings(body: Body): void {
  demandKeys("body", body, FIELDS);
  const { model, max_tokens: most, thinking, tool_choice: choice } = body;
  demand(typeof model === "string" && Number.isInteger(most) && most > 0, "model and max_tokens are required");
  const isRecent = /claude-[a-z]+-(4-[7-9]|[5-9])/.test(model);
  const samples = ["temperature", "top_p", "top_k"].find((key) => key in body);
  demand(!(isRecent && samples), `${samples}: this model takes no sampling parameters`);
  demand(!(isRecent && thinking?.type === "enabled"), "thinking: this model takes adaptive, not enabled");
  demand(!(model.includes("-4-5") && thinking?.type === "adaptive"), "thinking: this model has no adaptive mode");
  const budget = thinking?.budget_tokens ?? 0;
  if (thinking?.type === "enabled" && model.includes("claude"))
    demand(budget >= 1024 && budget < most, "thinking.budget_tokens: must be at least 1024, and below max_tokens");
  const thinks = thinking?.type === "enabled" || /deepseek|claude-[a-z]+-5-/.test(model);
  demand(
    !(thinks && /^(any|tool)$/.test(choice?.type ?? "")),
    "tool_choice: this model cannot be forced to call a tool",
  );
}

function checkBlock(block: Block, model: string): void {
  const { type, source, content } = block;
  if (BLOCK_FIELDS[type]) demandKeys(type, block, `type ${BLOCK_FIELDS[type]}`);
  else demand(/_tool_(use|result)$/.test(type), `${type}: unknown kind of block`);
  if (model.includes("deepseek")) demand(!/^(document|redacted)/.test(type), `${type}: unsupported`);
  if (type === "text") demand(block.text?.trim(), "text content blocks must contain non-whitespace text");
  if (type === "tool_use")
    demand(/^[\w-]+$/.test(block.id ?? ""), `tool_use.id: "${block.id}" does not match the pattern`);
  if (type.endsWith("tool_use")) demand(isRecord(block.input), `${type}.input: must be an object`);
  if (source?.type === "base64") {
    const media = source.media_type ?? "";
    demand(type === "image" ? IMAGE.test(media) : media === "application/pdf", `${type}: ${media} is unsupported`);
    demand(source.data && (type !== "image" || source.data.length <= 10 * 2 ** 20), `${type}: empty, or too large`);
  }
  if (type !== "tool_result") return;
  demand(!block.is_error || content?.length, "tool_result: content cannot be empty if is_error is true");
  if (typeof content !== "string") for (const inner of content ?? []) checkBlock(inner, model);
}

function checkServerCalls({ messages }: Body): void {
  const open = new Set<string | undefined>();
  for (const { role, content } of messages) {
    for (const { type, id, tool_use_id: answered } of blocksOf(content)) {
      if (type.endsWith("_tool_use")) open.add(id);
      else if (type.endsWith("_tool_result")) demand(open.delete(answered), `${type}: ${answered} has no call`);
      else if (role === "user") demand(open.size === 0 || type === "tool_result", "a server tool's call has no result");
    }
  }
}

function transcriptOf({ messages, model }: Body): MessageLike[] {
  const calls = new Calls();
  const transcript: MessageLike[] = [];
  for (const [place, { role, content }] of messages.entries()) {
    const blocks = blocksOf(content);
    demand(role === "user" || role === "assistant", `messages.${place}.role: "${role}" is not allowed`);
    demand(blocks.length > 0, `messages.${place}: content must not be empty`);
    const said: ContentBlock[] = [];
    if (role === "assistant") {
      if (messages[place - 1]?.role === "user") calls.demandAnswered();
      const uses = blocks.filter(({ type }) => type === "tool_use");
      for (const { id = "", name = "" } of uses) calls.add(id, name);
      const text = blocks.map((block) => block.text ?? "").join("");
      transcript.push({
        role,
        content: text,
        tool_calls: uses.map(({ id, name, input }) => ({ id, name, args: input })),
      });
      continue;
    }
    for (const block of blocks) {
      if (block.type !== "tool_result") {
        calls.demandAnswered();
        said.push(toContent(block));
        continue;
      }
      const { tool_use_id: id = "", content: result = "", is_error } = block;
      const output = typeof result === "string" ? result : result.map(toContent);
      transcript.push({
        role: "tool",
        tool_call_id: id,
        name: calls.answer(id),
        content: output,
        status: is_error ? "error" : "success",
      });
    }
    // Consecutive user messages arrive as one, and a script sees them apart again.
    if (said.some(({ type }) => type !== "text")) transcript.push({ role, content: said });
    else transcript.push(...said.map((block) => ({ role, content: textOf([block]) })));
  }
  calls.demandAnswered();
  const last = messages.at(-1);
  const resumes = blocksOf(last?.content ?? []).some(({ type }) => type === "server_tool_use");
  demand(
    last?.role === "user" || resumes || /claude-(3|[a-z]+-4-[0-5])/.test(model),
    "This model does not support prefill",
  );
  return transcript;
}

function toContent({ type, text = "", source }: Block): ContentBlock {
  demand(/^(text|image|document)$/.test(type), `${type}: not allowed in a user's message`);
  if (type === "text") return { type, text };
  const where = source?.url ? { url: source.url } : { data: source?.data, mimeType: source?.media_type };
  return { type: type === "image" ? type : "file", ...where };
}

function write({ content: text, calls, reasoning, incomplete, usage }: Written, body: Body) {
  const thinking = reasoning ?? (body.model.includes("deepseek") ? "" : undefined);
  const content: Block[] = [
    ...(thinking === undefined ? [] : [{ type: "thinking", thinking, signature: signatureFor(thinking, body) }]),
    ...(text ? [{ type: "text", text }] : []),
    ...calls.map(({ id, name, json }) => ({ type: "tool_use", id, name, input: argsOf(json) ?? {} })),
  ];
  const { cache_read_tokens: read = 0, cache_write_tokens: written = 0, reasoning_tokens: thinking_tokens } = usage;
  const input = {
    input_tokens: usage.input_tokens - read - written,
    cache_read_input_tokens: read,
    cache_creation_input_tokens: written,
  };
  const output = { output_tokens: usage.output_tokens, output_tokens_details: { thinking_tokens } };
  const stop_reason =
    incomplete === "length" ? "max_tokens" : (incomplete ?? (calls.length > 0 ? "tool_use" : "end_turn"));
  const head = { id: newId("msg"), type: "message", role: "assistant", model: body.model };
  const firstCall = content.length - calls.length;
  const events = [
    {
      type: "message_start",
      message: { ...head, content: [], stop_reason: null, usage: { ...input, output_tokens: 1 } },
    },
    ...content.flatMap((block, index) => eventsOf(block, index, calls[index - firstCall]?.json)),
    { type: "message_delta", delta: { stop_reason }, usage: output },
    { type: "message_stop" },
  ];
  return { whole: { ...head, content, stop_reason, usage: { ...input, ...output } }, events };
}

function eventsOf(block: Block, index: number, json = ""): Event[] {
  const empty = isThinking(block)
    ? { thinking: "", signature: "" }
    : block.type === "text"
      ? { text: "" }
      : { input: {} };
  const deltas = [
    ...words(block.thinking).map((thinking) => ({ type: "thinking_delta", thinking })),
    ...(block.signature ? [{ type: "signature_delta", signature: block.signature }] : []),
    ...words(block.text).map((text) => ({ type: "text_delta", text })),
    ...pieces(json).map((partial_json) => ({ type: "input_json_delta", partial_json })),
  ];
  return [
    { type: "content_block_start", index, content_block: { ...block, ...empty } },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
}
