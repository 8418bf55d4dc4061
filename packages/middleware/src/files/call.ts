import {
  type Content,
  type JsonSchema,
  resultOf,
  type ToolCall,
  type ToolMessage,
  type ToolRuntime,
} from "glassgraph/agent";
import { FileError, type Files, openFiles } from "glassgraph/backends";
import { Command, effect } from "glassgraph/graph";
import { askAbout, declined } from "../approval/ask.js";
import { policyFor, type Setting } from "./policy.js";
import type { FileToolSpec } from "./specs.js";

interface FileTool extends Setting {
  spec: FileToolSpec;
  schema: JsonSchema;
}

interface Outcome {
  content: Content;
  changes: Files["changes"];
}

/** Runs one call of a file tool. If it meets an "ask" rule, which it does before it changes anything, it pauses. */
export function runFileCall(
  tool: FileTool,
  call: ToolCall,
  runtime: ToolRuntime,
): Promise<Content | Command | ToolMessage> {
  const { backend, spec } = tool;
  const policy = policyFor(tool, runtime);
  const attempt: Attempt = (args, approved = false) => {
    const files = openFiles(backend, runtime, { policy, approved });
    return spec.run(files, args as never).then((content) => ({ content, changes: files.changes }));
  };
  return policy?.has("ask") ? askIfNeeded(tool, call, attempt) : attempt(call.args).then((done) => finish(call, done));
}

type Attempt = (args: ToolCall["args"], approved?: boolean) => Promise<Outcome>;

async function askIfNeeded(tool: FileTool, call: ToolCall, attempt: Attempt) {
  // Recorded, so that the answer is heeded even if the files have changed by the time it comes.
  const first = await effect({ kind: "approval", name: "attempt" }, () => attempt(call.args).catch(toQuestion));
  if (typeof first !== "string") return finish(call, first);
  const decision = await askAbout({ call, tool, description: first });
  if (decision.type !== "edit") return declined(call, decision) ?? finish(call, await attempt(call.args, true));
  const { args } = decision.editedAction;
  const { content, changes } = await attempt(args, true);
  const note = `The user changed this call's arguments to ${JSON.stringify(args)}.`;
  const noted: Content =
    typeof content === "string" ? `${note}\n${content}` : [{ type: "text", text: note }, ...content];
  return finish(call, { content: noted, changes });
}

function toQuestion(error: unknown): string {
  if (error instanceof FileError && error.code === "FILE_NEEDS_APPROVAL") return error.message;
  throw error;
}

function finish(call: ToolCall, { content, changes }: Outcome): Content | Command {
  if (Object.keys(changes).length === 0) return content;
  return new Command({ update: { files: changes, messages: [resultOf(call, content)] } });
}
