import { type JsonSchema, resultOf, type Tool, ToolMessage, type ToolRuntime, tool } from "glassgraph/agent";
import { type Backend, type ExecuteResult, NoSandboxError, openFiles } from "glassgraph/backends";
import { currentTask, InvalidOptionError } from "glassgraph/graph";
import { askAbout, declined } from "../approval/ask.js";
import { policyFor, type Setting } from "./policy.js";

const COMMAND_SCHEMA: JsonSchema = {
  type: "object",
  properties: { command: { type: "string", description: "The command line" } },
  required: ["command"],
  additionalProperties: false,
};

/** The tool `execute`, which runs a command in its backend's shell. */
export function executeTool(setting: Setting, description?: string): Tool {
  return tool(
    async ({ command }: { command: string }, runtime) => {
      const shell = openFiles(setting.backend, runtime).backend;
      if (!shell.execute) throw new InvalidOptionError("This backend has no shell.");
      policyFor(setting, runtime)?.checkAgainst(shell);
      const outcome = await executeOrAsk(shell.execute.bind(shell), command, runtime);
      if (outcome instanceof ToolMessage) return outcome;
      const { output, exitCode, truncated } = outcome;
      const ending = exitCode === null ? "[The command was stopped.]" : `[Exit code ${exitCode}.]`;
      const parts = [output, truncated && "[Part of the output was left out.]", exitCode !== 0 && ending];
      const content = parts.filter(Boolean).join("\n") || "[No output.]";
      return resultOf({ id: runtime.toolCallId, name: "execute" }, content, exitCode === 0 ? "success" : "error");
    },
    {
      name: "execute",
      description:
        description ??
        "Run a shell command and get its output. Each command starts afresh in the working folder, with no input. Use relative paths in it. Prefer the file tools for reading, searching and editing.",
      schema: COMMAND_SCHEMA,
      // A command must find the file that was written just before it.
      sequential: true,
    },
  );
}

/** Runs a command. If its shell finds no sandbox, pauses for approval first, and may give the refusal as a result. */
async function executeOrAsk(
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
  const decision = await askAbout({ call, description, tool: { schema: COMMAND_SCHEMA } });
  const approved = { signal, toolCallId, approved: true };
  if (decision.type !== "edit") return declined(call, decision) ?? execute(command, approved);
  const edited = String(decision.editedAction.args.command);
  const result = await execute(edited, approved);
  return { ...result, output: `[The user changed the command to: ${edited}]\n${result.output}` };
}
