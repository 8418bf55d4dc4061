import { type Content, type MessageLike, type ModelRequest, type ToolCall, textOf, toMessages } from "glassgraph/agent";
import { words } from "../script.js";
import { openAIError } from "./chat.js";
import {
  argsOf,
  Calls,
  demand,
  demandKeys,
  demandTools,
  type Event,
  mediaAt,
  newId,
  type Protocol,
  pieces,
  sign,
  type Written,
} from "./protocol.js";

interface Part {
  type: string;
  text?: string;
  refusal?: string;
  image_url?: string;
  filename?: string;
  file_data?: string;
  file_url?: string;
}

interface Item {
  type?: string;
  id?: string;
  role?: string;
  status?: string;
  content?: string | Part[];
  call_id?: string;
  name?: string;
  arguments?: string;
  output?: string | Part[];
  summary?: Part[];
  encrypted_content?: string;
}

interface Body {
  model: string;
  instructions?: string;
  input: string | Item[];
  tools?: { type: string; name: string; description?: string; parameters: Record<string, unknown>; strict?: boolean }[];
  store?: boolean;
  include?: string[];
}

/** OpenAI's Responses API, with nothing stored between requests. */
export const responses: Protocol<Body> = {
  base: "/v1",
  path: "/responses",
  read,
  write,
  error: openAIError,
  overflow: () => "Your input exceeds the context window of this model.",
};

const FIELDS =
  "model input instructions tools tool_choice parallel_tool_calls store include stream max_output_tokens max_tool_calls temperature top_p reasoning text metadata service_tier truncation prompt_cache_key prompt_cache_retention safety_identifier user";

function read(body: Body): ModelRequest {
  demandKeys("body", body, FIELDS);
  const { model, tools = [], include = [] } = body;
  const input = typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input;
  demand(typeof model === "string" && input?.length > 0, "model and input are required");
  demand(
    !(/gpt-4/.test(model) && include.includes("reasoning.encrypted_content")),
    "This model has no encrypted content",
  );
  const own = tools.filter(({ type }) => type === "function");
  for (const tool of own) {
    demandKeys("tools", tool, "type name description parameters strict");
    demand(typeof tool.strict === "boolean", "tools.strict: without it, optional parameters become required");
  }
  for (const [place, item] of input.entries()) checkReasoning(item, input[place - 1], input[place + 1]);
  return {
    system: body.instructions ?? "",
    messages: toMessages(transcriptOf(input)),
    tools: demandTools(own.map(({ name, description = "", parameters }) => ({ name, description, parameters }))),
  };
}

/** The item that follows reasoning has the reasoning's id in its own, so each can be checked for the other. */
function checkReasoning({ type, id = "", encrypted_content: secret }: Item, before?: Item, after?: Item): void {
  const [, reasoning] = /_after_(.*)/.exec(id) ?? [];
  demand(!reasoning || before?.id === reasoning, `Item '${id}' was provided without its required 'reasoning' item`);
  if (type !== "reasoning") return;
  demand(secret, `Item '${id}' was not found: nothing is stored, and it has no encrypted_content`);
  const isOurs = id.startsWith("rs_mock");
  demand(!isOurs || secret === sign(id), `The encrypted content of '${id}' could not be verified`);
  demand(isOurs ? after?.id?.endsWith(id) : after?.id, `Item '${id}' was provided without its required following item`);
}

function transcriptOf(input: readonly Item[]): MessageLike[] {
  const calls = new Calls();
  const transcript: MessageLike[] = [];
  let reply: { role: "assistant"; content: string; tool_calls: ToolCall[] } | undefined;
  for (const { type = "message", role, content, output, call_id: id = "", name = "", arguments: json } of input) {
    if (type === "function_call_output") {
      reply = undefined;
      transcript.push({ role: "tool", tool_call_id: id, name: calls.answer(id), content: toContent(output, "input") });
    } else if (type === "message" && role !== "assistant") {
      reply = undefined;
      calls.demandAnswered();
      demand(role === "user" || role === "system" || role === "developer", `role: "${role}" is not allowed`);
      transcript.push({ role, content: toContent(content, "input") });
    } else if (type === "message" || type === "function_call") {
      if (!reply) {
        calls.demandAnswered();
        reply = { role: "assistant", content: "", tool_calls: [] };
        transcript.push(reply);
      }
      if (type === "message") reply.content += textOf(toContent(content, "output"));
      else {
        demand(id.length <= 64 && typeof json === "string", `${id}: call_id is too long, or arguments is not a string`);
        calls.add(id, name);
        reply.tool_calls.push({ id, name, args: argsOf(json) ?? {} });
      }
    } else demand(type === "reasoning" || type.endsWith("_call"), `${type}: unknown kind of item`);
  }
  calls.demandAnswered();
  return transcript;
}

function toContent(content: Item["content"], side: "input" | "output"): Content {
  demand(content !== undefined, "an item's content is missing");
  if (typeof content === "string") return content;
  return content.map(({ type, text, refusal, image_url, filename, file_data, file_url }) => {
    if (type === `${side}_text` || (side === "output" && type === "refusal"))
      return { type: "text", text: text ?? refusal ?? "" };
    demand(side === "input" && /^input_(image|file)$/.test(type), `${type}: not allowed in ${side}`);
    demand(!file_data || filename, "input_file: file_data needs a filename");
    return type === "input_image" ? mediaAt("image", image_url) : mediaAt("file", file_data ?? file_url);
  });
}

function write({ content: text, calls, reasoning, incomplete, usage }: Written, body: Body) {
  const part =
    incomplete === "refusal" ? { type: "refusal", refusal: text } : { type: "output_text", text, annotations: [] };
  const message = { type: "message", id: newId("msg"), role: "assistant", status: "completed", content: [part] };
  const output: Item[] = [
    ...(text || incomplete === "refusal" ? [message] : []),
    ...calls.map(({ id, name, json }) => ({
      type: "function_call",
      id: newId("fc"),
      call_id: id,
      name,
      arguments: json,
    })),
  ];
  if (reasoning !== undefined) {
    const id = newId("rs_mock");
    const secret = body.include?.includes("reasoning.encrypted_content") ? sign(id) : undefined;
    if (output[0]) output[0].id += `_after_${id}`;
    output.unshift({
      type: "reasoning",
      id,
      summary: [{ type: "summary_text", text: reasoning }],
      encrypted_content: secret,
    });
  }
  const whole = {
    id: newId("resp"),
    object: "response",
    model: body.model,
    status: incomplete === "length" ? "incomplete" : "completed",
    incomplete_details: incomplete === "length" ? { reason: "max_output_tokens" } : null,
    output,
    usage: {
      input_tokens: usage.input_tokens,
      output_tokens: usage.output_tokens,
      input_tokens_details: { cached_tokens: usage.cache_read_tokens, cache_write_tokens: usage.cache_write_tokens },
      output_tokens_details: { reasoning_tokens: usage.reasoning_tokens },
    },
  };
  const events = [
    { type: "response.created", response: { ...whole, status: "in_progress", output: [], usage: null } },
    ...output.flatMap(eventsOf),
    { type: `response.${whole.status}`, response: whole },
  ];
  return { whole, events };
}

function eventsOf(item: Item, output_index: number): Event[] {
  const { type, id, call_id, name, summary = [], content = [], arguments: json = "" } = item;
  const [part] = typeof content === "string" ? [] : content;
  const deltas = (kind: string, texts: string[]) =>
    texts.map((delta) => ({ type: `response.${kind}.delta`, output_index, item_id: id, delta }));
  return [
    { type: "response.output_item.added", output_index, item: { type, id, call_id, name } },
    ...deltas("reasoning_summary_text", words(summary[0]?.text)),
    ...deltas("output_text", words(part?.text)),
    ...deltas("refusal", words(part?.refusal)),
    ...deltas("function_call_arguments", pieces(json)),
    { type: "response.output_item.done", output_index, item },
  ];
}
