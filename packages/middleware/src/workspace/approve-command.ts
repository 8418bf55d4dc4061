import type { JsonSchema, ToolMessage, ToolRuntime } from "glassgraph/agent";
import { type Backend, type ExecuteResult, NoSandboxError } from "glassgraph/backends";
import { currentTask } from "glassgraph/graph";
import { askApproval, DECISION_TYPES, declined } from "../approval/ask.js";

export const COMMAND_SCHEMA: JsonSchema = {
  type: "object",
  properties: { command: { type: "string", description: "The command line" } },
  required: ["command"],
  additionalProperties: false,
};

/** Runs a command. If its shell finds no sandbox, pauses for approval first, and may give the refusal as a result. */
export async function executeOrAsk(
  execute: NonNullable<Backend["execute"]>,
  command: string,
  { signal, toolCallId }: ToolRuntime,
): Promise<ExecuteResult | ToolMessage> {
  let description: string;
  try {
    return await execute(command, { signal, toolCallId });
  } catch (error) {
    if (!(error instanceof NoSandboxError)) throw error;
    description = error.message;
  }
  if (!currentTask()?.durable) {
    throw new NoSandboxError(`The command did not run: it needs approval, which takes a checkpointer. ${description}`);
  }
  const call = { id: toolCallId, name: "execute", args: { command } };
  const [decision = { type: "reject" }] = await askApproval([
    { call, description, tool: { schema: COMMAND_SCHEMA }, allowedDecisions: DECISION_TYPES },
  ]);
  const approved = { signal, toolCallId, approved: true };
  if (decision.type !== "edit") return declined(call, decision) ?? execute(command, approved);
  const edited = String(decision.editedAction.args.command);
  const result = await execute(edited, approved);
  return { ...result, output: `[The user changed the command to: ${edited}]\n${result.output}` };
}
