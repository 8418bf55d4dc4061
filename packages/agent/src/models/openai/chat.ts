import { InvalidOptionError } from "glassgraph/graph";
import type { OpenAI } from "openai";
import type { AIMessage } from "../../messages/message.js";
import { askingInstead, openAIChoice } from "../choice.js";
import { memoized, type Spoken } from "../history.js";
import type { ToolSpec } from "../model.js";
import {
  type Dialect,
  defined,
  isText,
  NO_REASONING,
  nativeOf,
  type Part,
  parametersOf,
  partsOf,
  wellFormed,
} from "../wire.js";
import { type Completion, check, foldCompletion, type Native, toReply } from "./chat-reply.js";
import type { ChatOpenAIOptions, Protocol } from "./model.js";

type ChatMessage = OpenAI.ChatCompletionMessageParam;
type ChatPart = OpenAI.ChatCompletionContentPart;

/** The Chat Completions protocol, as OpenAI and the servers that imitate it speak it. */
export function chatProtocol(provider: string, options: ChatOpenAIOptions): Protocol<Completion, Completion> {
  const { model, maxTokens, temperature, topP, stop, reasoningEffort, reasoning, promptCache = "5m" } = options;
  if (reasoning && provider !== "openrouter")
    throw new InvalidOptionError("Chat Completions has no reasoning option. Use reasoningEffort.");
  const dialect: Dialect = { provider, model, protocol: "chat" };
  const convert = memoized((message: Spoken) => toMessage(message, dialect));
  const specs = memoized((tools: readonly ToolSpec[]) => tools.map(toTool));
  const caches = promptCache && provider === "openrouter" && model.startsWith("anthropic/");
  return {
    path: "/chat/completions",
    write(request, history, stream) {
      // DeepSeek thinks unasked, and then refuses a forced call.
      const {
        system,
        tools,
        providerTools = [],
        toolChoice,
      } = provider === "deepseek" ? askingInstead(request) : request;
      const offered = [...specs(tools), ...providerTools];
      const opening: ChatMessage[] = system ? [{ role: "system", content: wellFormed(system) }] : [];
      return {
        messages: [...opening, ...withAttachments(history.map(convert))],
        tools: offered.length > 0 ? offered : undefined,
        ...openAIChoice(toolChoice, (name) => ({ function: { name } })),
        [provider === "openai" ? "max_completion_tokens" : "max_tokens"]: maxTokens,
        temperature,
        top_p: topP,
        stop,
        reasoning,
        reasoning_effort: reasoningEffort,
        stream_options: stream ? { include_usage: true } : undefined,
        cache_control: caches ? { type: "ephemeral", ...(promptCache === "1h" && { ttl: "1h" }) } : undefined,
      };
    },
    fold: foldCompletion,
    check,
    read: (completion) => toReply(completion, dialect),
  };
}

function toTool(spec: ToolSpec): OpenAI.ChatCompletionFunctionTool {
  const { name, description } = spec;
  return { type: "function", function: { name, description, parameters: parametersOf(spec) } };
}

interface Converted {
  message: ChatMessage;
  /** A result's images and PDFs, which a tool message cannot hold. */
  attached?: ChatPart[];
}

/** Puts the media of a reply's results in a user message after the last of them. */
function withAttachments(converted: readonly Converted[]): ChatMessage[] {
  const messages: ChatMessage[] = [];
  let content: ChatPart[] = [];
  for (const [place, { message, attached }] of converted.entries()) {
    messages.push(message);
    if (attached) content.push(...attached);
    if (content.length === 0 || converted[place + 1]?.message.role === "tool") continue;
    messages.push({ role: "user", content });
    content = [];
  }
  return messages;
}

function toMessage(message: Spoken, dialect: Dialect): Converted {
  if (message.role === "assistant") return { message: toAssistant(message, dialect) };
  const parts = partsOf(message, dialect);
  const text = parts.flatMap((part) => (isText(part) ? part.text : [])).join("\n");
  const media = parts.filter((part) => !isText(part));
  if (message.role === "user")
    return { message: { role: "user", content: media.length > 0 ? parts.map(toPart) : text } };
  const { tool_call_id } = message;
  if (media.length === 0) return { message: { role: "tool", tool_call_id, content: text } };
  return {
    message: { role: "tool", tool_call_id, content: `${text}\n[The result's files follow.]`.trimStart() },
    attached: [{ type: "text", text: `Files from the call ${tool_call_id}:` }, ...media.map(toPart)],
  };
}

function toPart(part: Part): ChatPart {
  if (part.type === "text") return part;
  if (part.type === "image") return { type: "image_url", image_url: { url: part.url } };
  return { type: "file", file: { filename: part.name, file_data: part.url } };
}

/** Gemini wants its signature on each reply's first call, and takes this one for a call that it did not write. */
const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };

function toAssistant(reply: AIMessage, dialect: Dialect): ChatMessage {
  const { field, details, extras = [] } = nativeOf<Native>(reply, dialect) ?? {};
  const calls = reply.tool_calls.map(({ id, name, args }, index) =>
    defined({
      id,
      type: "function" as const,
      function: { name, arguments: JSON.stringify(args) },
      extra_content: extras[index] ?? (dialect.provider === "google-genai" && index === 0 ? UNSIGNED : undefined),
    }),
  );
  return defined({
    role: "assistant",
    content: wellFormed(reply.content),
    tool_calls: calls.length > 0 ? calls : undefined,
    // DeepSeek refuses a tool turn without this field, even one that another model wrote.
    ...(dialect.provider === "deepseek" && { reasoning_content: NO_REASONING }),
    ...(field && reply.reasoning && { [field]: reply.reasoning }),
    reasoning_details: details,
  });
}
