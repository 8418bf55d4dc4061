import { InvalidOptionError, isRecord, isSchema, type Schema } from "glassgraph/graph";
import { type AIMessage, type Message, textOf } from "../messages/message.js";
import { type AnySchema, parseWith, toJsonSchema } from "../tools/schema.js";
import { RefusalError, StructuredOutputError } from "./errors.js";
import { CUT_OFF, parseJson } from "./wire.js";

/** The tool that a model gives a structured response through. Offering a tool needs no forced choice and no prefill. */
export const ANSWER_TOOL = "final_answer";
export const ANSWER_DESCRIPTION = "Give your final answer. Call this once, when the work is done.";

export const answerPrompt = (name: string) =>
  `Give your final answer by calling the ${name} tool, not in plain text. A program reads it.`;

/** How many answers in a row may fail before the call does. */
const ATTEMPTS = 3;

/** The answer tool's arguments. Those are always an object, so any other kind of answer goes under `value`. */
export function answerSchema(schema: AnySchema): Schema {
  if (
    !isSchema(schema) &&
    !(isRecord(schema) && ["type", "anyOf", "oneOf", "allOf", "enum"].some((key) => key in schema))
  )
    throw new InvalidOptionError("A response format is a zod schema, or a JSON Schema with a type.");
  let converting: Promise<Record<string, unknown>> | undefined;
  const own = () => {
    converting ??= toJsonSchema(schema);
    return converting;
  };
  const input = async () => {
    const json = await own();
    if (json.type === "object") return json;
    const value = JSON.parse(JSON.stringify(json).replaceAll('"$ref":"#', '"$ref":"#/properties/value'));
    return { type: "object", properties: { value }, required: ["value"] };
  };
  const validate = async (args: unknown) => {
    const isWrapped = (await own()).type !== "object" && isRecord(args) && "value" in args;
    const parsed = await parseWith(schema, isWrapped ? args.value : args);
    return parsed.problem === undefined ? parsed : { issues: [{ message: parsed.problem }] };
  };
  const standard = { validate, jsonSchema: { input } };
  return { "~standard": standard };
}

/** A reply in plain text, as a call of the answer tool: with the text's JSON if it has any, else one that must be made again. */
export function asAnswer(reply: AIMessage, name: string): AIMessage {
  if (reply.incomplete === "refusal")
    throw new RefusalError(`The model refused to give a structured response. ${reply.content.slice(0, 500)}`.trim());
  if (reply.tool_calls.length > 0) return reply;
  const fenced = /```(?:json)?(.*)```/is.exec(reply.content.slice(Math.max(0, reply.content.indexOf("```"))));
  const value = parseJson(reply.content.trim()) ?? parseJson(fenced?.[1] ?? "");
  const unreadable = value === undefined ? `You answered in plain text. Call ${name} with the answer.` : undefined;
  const invalid = reply.incomplete ? CUT_OFF : unreadable;
  const args = invalid ? {} : isRecord(value) ? value : { value };
  return { ...reply, tool_calls: [{ id: `answer_${reply.id}`, name, args, ...(invalid && { invalid }) }] };
}

/** Throws if the model's latest replies were all answers that failed. */
export function checkAttempts(messages: readonly Message[], name: string): void {
  const problems: string[] = [];
  let replies = 0;
  for (let place = messages.length - 1; replies < ATTEMPTS; place--) {
    const message = messages[place];
    if (message?.role === "assistant" && message.tool_calls.some((call) => call.name === name)) replies++;
    else if (message?.role !== "tool") return;
    else if (message.name === name && message.status !== "error") return;
    else if (message.name === name) problems.push(textOf(message.content).replace(/^Error: /, ""));
  }
  throw new StructuredOutputError(`The model gave no valid response in ${ATTEMPTS} attempts. ${problems[0]}`);
}
