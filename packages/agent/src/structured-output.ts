import { Annotation, Command, ejectable } from "glassgraph/graph";
import type { Fragment } from "./loop/fragment.js";
import { ANSWER_DESCRIPTION, ANSWER_TOOL, answerPrompt, answerSchema } from "./models/structured.js";
import { resultOf, toJson } from "./tools/outcome.js";
import type { AnySchema, ValueOf } from "./tools/schema.js";
import { type Tool, tool } from "./tools/tool.js";

/** What `responseFormat` adds to an agent's state. */
export type StructuredState<Format> = [Format] extends [undefined] ? unknown : { structuredResponse: ValueOf<Format> };

/** The state's `structuredResponse`. A new input clears it, so an earlier turn's answer never stands for this one. */
export const structuredResponseField = Annotation<unknown>({ reducer: (_, answer) => answer, perRun: true });

/**
 * Makes an agent end with a value of `schema`, in the state's `structuredResponse`. It adds no node:
 * the answer is a tool call, so one that does not fit goes back to the model like any bad arguments.
 */
export function structuredOutput(schema: AnySchema): Fragment {
  return {
    name: "structuredOutput",
    state: { structuredResponse: structuredResponseField },
    tools: [finalAnswerTool(schema)],
    prompt: answerPrompt(ANSWER_TOOL),
    answerTool: ANSWER_TOOL,
  };
}

/** The tool whose arguments become `structuredResponse`, and whose result, the same value as JSON, ends the run. */
export const finalAnswerTool = ejectable(function finalAnswerTool(schema: AnySchema): Tool {
  return tool(
    (structuredResponse, { toolCallId }) => {
      const result = resultOf({ id: toolCallId, name: ANSWER_TOOL }, toJson(structuredResponse));
      return new Command({ update: { structuredResponse, messages: [result] } });
    },
    {
      name: ANSWER_TOOL,
      description: ANSWER_DESCRIPTION,
      schema: answerSchema(schema),
      idempotent: true,
      returnDirect: true,
    },
  );
});
