import { InvalidOptionError } from "glassgraph/graph";
import type { OpenAI } from "openai";
import type { AIMessage, ToolCall } from "../../messages/message.js";
import { openAIChoice } from "../choice.js";
import { reported } from "../errors.js";
import { memoized, type Spoken } from "../history.js";
import type { Reply, ToolSpec } from "../model.js";
import type { Fold } from "../transport.js";
import * as wire from "../wire.js";
import type { ChatOpenAIOptions, Protocol } from "./model.js";

type Event = OpenAI.Responses.ResponseStreamEvent;
type Response = OpenAI.Responses.Response;
type Input = OpenAI.Responses.ResponseInputItem;
type Output = OpenAI.Responses.ResponseOutputItem;

/** OpenAI's Responses protocol, without state on the server: every request carries all earlier items. */
export function responsesProtocol(provider: string, options: ChatOpenAIOptions): Protocol<Event, Response> {
  const { model, maxTokens, temperature, topP, reasoningEffort, reasoning } = options;
  if (options.stop)
    throw new InvalidOptionError("The Responses API has no stop. Drop it, or set useResponsesApi: false.");
  const dialect: wire.Dialect = { provider, model, protocol: "responses" };
  const items = memoized((message: Spoken) => toItems(message, dialect));
  const specs = memoized((tools: readonly ToolSpec[]) => tools.map(toTool));
  const reasons = !/gpt-[34]|-chat/.test(model);
  return {
    path: "/responses",
    write({ system, tools, providerTools = [], toolChoice }, history) {
      const offered = [...specs(tools), ...providerTools];
      return {
        instructions: wire.wellFormed(system) || undefined,
        input: history.flatMap(items),
        tools: offered.length > 0 ? offered : undefined,
        ...openAIChoice(toolChoice, (name) => ({ name })),
        store: false,
        include: reasons ? ["reasoning.encrypted_content"] : undefined,
        max_output_tokens: maxTokens,
        temperature,
        top_p: topP,
        reasoning: reasoningEffort ? { effort: reasoningEffort, ...reasoning } : reasoning,
      };
    },
    fold,
    check,
    read: (response) => toReply(response, dialect),
  };
}

/** Without `strict: false`, the service may make optional parameters required. */
function toTool(spec: ToolSpec): OpenAI.Responses.FunctionTool {
  const { name, description } = spec;
  return { type: "function", name, description, parameters: wire.parametersOf(spec), strict: false };
}

function toItems(message: Spoken, dialect: wire.Dialect): Input[] {
  if (message.role === "assistant") return ownItems(message, dialect) ?? plainItems(message);
  const parts = wire.partsOf(message, dialect);
  const [first] = parts;
  const content = parts.length === 1 && first?.type === "text" ? first.text : parts.map(toContent);
  if (message.role === "user") return [{ role: "user", content }];
  return [{ type: "function_call_output", call_id: message.tool_call_id, output: content }];
}

function toContent(part: wire.Part): OpenAI.Responses.ResponseInputContent {
  if (part.type === "text") return { type: "input_text", text: part.text };
  if (part.type === "image") return { type: "input_image", image_url: part.url, detail: "auto" };
  return { type: "input_file", ...(part.data ? { filename: part.name, file_data: part.url } : { file_url: part.url }) };
}

function plainItems({ content, tool_calls: calls }: AIMessage): Input[] {
  const said: Input[] = content ? [{ role: "assistant", content: wire.wellFormed(content) }] : [];
  return [...said, ...calls.map(toFunctionCall)];
}

function toFunctionCall({ id, name, args }: ToolCall): OpenAI.Responses.ResponseFunctionToolCall {
  return { type: "function_call", call_id: id, name, arguments: JSON.stringify(args) };
}

/** The items as the model wrote them. Reasoning and what follows it go together, so an edited reply sends none. */
function ownItems(reply: AIMessage, dialect: wire.Dialect): Input[] | undefined {
  const items = wire.nativeOf<{ items: Output[] }>(reply, dialect)?.items;
  const calls = [...reply.tool_calls];
  if (!items || textOf(items) !== reply.content || items.filter(isCall).length > calls.length) return undefined;
  const restored = items.map((item) =>
    isCall(item) ? { ...item, ...toFunctionCall(calls.shift() as ToolCall) } : item,
  );
  while (restored.at(-1)?.type === "reasoning") restored.pop();
  return [...(restored as Input[]), ...calls.map(toFunctionCall)];
}

function fold(): Fold<Event, Response> {
  const done: Output[] = [];
  let response: Response | undefined;
  return {
    add(event) {
      switch (event.type) {
        case "response.output_text.delta":
        case "response.refusal.delta":
          return { content: event.delta };
        case "response.reasoning_summary_text.delta":
        case "response.reasoning_text.delta":
          return { reasoning: event.delta };
        case "response.output_item.done":
          done[event.output_index] = event.item;
          return undefined;
        case "response.completed":
        case "response.incomplete":
        case "response.failed":
          response = check({ ...event.response, output: Object.assign([], event.response.output, done).flat() });
          return undefined;
        case "error":
          throw reported(event);
        default:
          return undefined;
      }
    },
    end: () => response,
  };
}

function check(response: Response): Response {
  const isOver = response?.status === "completed" || response?.status === "incomplete";
  if (isOver && Array.isArray(response.output)) return response;
  throw reported(response?.error ?? `The response's status is ${response?.status}.`);
}

function toReply({ output, status, incomplete_details: details, usage }: Response, dialect: wire.Dialect): Reply {
  const parts = output.flatMap((item) => (item.type === "message" ? item.content : []));
  const refused = details?.reason === "content_filter" || parts.some(({ type }) => type === "refusal");
  const stopped = status === "incomplete" ? wire.CUT_OFF : undefined;
  const thoughts = output.filter((item) => item.type === "reasoning");
  const isPlain = output.every((item) => isCall(item) || (item.type === "message" && !item.phase && !isCited(item)));
  // Nothing is stored on the server, so reasoning can go back only with its encrypted content.
  const keeps = !isPlain && !refused && thoughts.every((item) => item.encrypted_content);
  const items = output.map((item) => (isCall(item) ? { type: item.type, id: item.id } : item));
  const said = thoughts.flatMap(({ summary = [], content }) => [...summary, ...(content ?? [])]);
  return wire.defined({
    content: textOf(output),
    tool_calls: (refused ? [] : output.filter(isCall)).map((call) =>
      wire.toCall(call.call_id, call.name, call.arguments ?? "", stopped),
    ),
    reasoning: said.map(({ text }) => text).join("\n\n") || undefined,
    usage: wire.toUsage({
      input_tokens: usage?.input_tokens,
      output_tokens: usage?.output_tokens,
      cache_read_tokens: usage?.input_tokens_details?.cached_tokens,
      cache_write_tokens: usage?.input_tokens_details?.cache_write_tokens,
      reasoning_tokens: usage?.output_tokens_details?.reasoning_tokens,
    }),
    incomplete: refused ? "refusal" : stopped ? "length" : undefined,
    provider: keeps ? wire.tagged(dialect, { items: items.map(wire.defined) }) : undefined,
  });
}

const isCall = (item: Output) => item.type === "function_call";
const isCited = ({ content }: OpenAI.Responses.ResponseOutputMessage) =>
  content.some((part) => part.type === "output_text" && part.annotations?.length);

function textOf(items: readonly Output[]): string {
  const parts = items.flatMap((item) => (item.type === "message" ? item.content : []));
  return parts.map((part) => (part.type === "refusal" ? part.refusal : part.text)).join("");
}
