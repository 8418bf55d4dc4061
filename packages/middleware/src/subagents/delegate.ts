import { addUsage, type Message, ToolMessage, type ToolRuntime, textOf, type Usage } from "glassgraph/agent";
import { type FileOperation, filesField, HISTORY_FOLDER } from "glassgraph/backends";
import {
  Command,
  type CompiledStateGraph,
  currentTask,
  equal,
  isControlFlow,
  mergeEntries,
  messageOf,
  stateAtFailure,
} from "glassgraph/graph";
import type { Handover } from "../collect/collect.js";
import { changedFiles, type Files } from "../collect/merge.js";
import { shareBudget, tokensOf } from "../limits/budget.js";

/** What of the parent's state a subagent works on. */
export interface Sharing {
  /** The fields that it is given and may change, besides `files`. */
  fields?: readonly string[];
  /** Which of the state's files it is given, and which it may change. Default: all. */
  allows?(operation: FileOperation, path: string): boolean;
}

type State = Readonly<Record<string, unknown>> & { messages?: readonly Message[]; files?: Files; usage?: Usage };

/**
 * Runs `child` on one task, from inside a tool that `delegates`. Gives the call's result, with the child's
 * usage and its changes for `collect`. If the child fails, the result is an error and both are kept.
 */
export async function delegate(
  child: CompiledStateGraph,
  description: string,
  runtime: ToolRuntime,
  sharing: Sharing = {},
): Promise<Command> {
  const { state, toolCallId: id } = runtime;
  const given = sharedWith(child, state, sharing);
  const { left, failure } = await run(child, { ...given, messages: [{ role: "user", content: description }] }, runtime);

  const usage = usageOf(left);
  const { handover, refused } = handoverOf(given, withWholeFiles(child, given, left), sharing);
  const notes = refused.map((path) => `The subagent's change to ${path} was not applied: permission denied.`);
  const content = [failure ? `Error: ${failure}` : answerOf(left), ...notes].join("\n\n");
  const result = new ToolMessage({ content, tool_call_id: id, status: failure ? "error" : "success" });
  return new Command({
    update: {
      messages: [result],
      ...(state.usage !== undefined && { usage }),
      // A child with a `budget` node has paid for itself.
      ...(state.metered !== undefined && child.topology.places.has("budget") && { metered: tokensOf(usage) }),
      ...(handover && { handovers: { [id]: handover } }),
    },
  });
}

function sharedWith({ topology }: CompiledStateGraph, state: State, { fields = [], allows }: Sharing): State {
  const takes = (key: string) => topology.fields.has(key) && (topology.inputKeys?.includes(key) ?? true);
  const keys = ["files", ...fields].filter((key) => takes(key) && state[key] !== undefined);
  const given: State = Object.fromEntries(keys.map((key) => [key, state[key]]));
  const hidden = Object.keys(given.files ?? {}).filter((path) => isHistory(path) || allows?.("read", path) === false);
  if (!given.files || hidden.length === 0) return given;
  return { ...given, files: mergeEntries(given.files, Object.fromEntries(hidden.map((path) => [path, null]))) };
}

/** What an agent has summarized is part of its transcript, which neither side sees of the other. */
const isHistory = (path: string) => path.startsWith(`${HISTORY_FOLDER}/`);

async function run(
  child: CompiledStateGraph,
  input: object,
  { signal }: ToolRuntime,
): Promise<{ left: State; failure?: string }> {
  const config = currentTask()?.config;
  try {
    return { left: await child.invoke({ ...input }, { configurable: config && shareBudget(config) }) };
  } catch (error) {
    if (isControlFlow(error) || signal.aborted) throw error;
    // A child that failed before it took in its input has no files yet, which is not a deletion.
    const last: State | undefined = stateAtFailure(error);
    return {
      left: last?.messages?.length ? last : {},
      failure: `The subagent "${child.name}" failed, and may have done part of its work: ${messageOf(error)}`,
    };
  }
}

/** Its structured response, or else the last thing that it said. */
function answerOf({ messages = [], structuredResponse }: State): string {
  if (structuredResponse !== undefined) return JSON.stringify(structuredResponse);
  const last = messages.at(-1);
  // A team member keeps its conversation, and its answer to an earlier task is no answer to this one.
  const own = messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1);
  const said = last?.role === "tool" ? last : own.findLast(({ role, content }) => role === "assistant" && content);
  const cut =
    last?.role === "assistant" && last.incomplete === "length"
      ? "\n\n(This answer was cut off at the model's output limit.)"
      : "";
  return said ? textOf(said.content) + cut : "The subagent finished without an answer.";
}

function usageOf({ usage, messages = [] }: State): Usage {
  const replies = usage
    ? [usage]
    : messages.flatMap((message) => (message.role === "assistant" && message.usage) || []);
  return replies.reduce(addUsage, { input_tokens: 0, output_tokens: 0 });
}

/** A graph with a `files` field of its own making may hold plain text or only what it wrote. There, only `null` deletes. */
function withWholeFiles({ topology }: CompiledStateGraph, given: State, left: State): State {
  if (!given.files || !left.files || topology.fields.get("files") === filesField) return left;
  return { ...left, files: filesField.reducer?.(given.files, filesField.parse?.(left.files) ?? {}) };
}

function handoverOf(
  given: State,
  left: State,
  { fields = [], allows }: Sharing,
): { handover?: Handover; refused: string[] } {
  const changes = Object.entries(given.files && left.files ? changedFiles(given.files, left.files) : {});
  const refused = changes.flatMap(([path]) => (allows?.("write", path) === false ? path : []));
  const files = changes.filter(([path]) => !isHistory(path) && allows?.("write", path) !== false);
  const values = fields
    .filter((key) => Object.hasOwn(left, key) && !equal(given[key], left[key]))
    .map((key) => [key, { base: given[key], next: left[key] }]);
  if (files.length + values.length === 0) return { refused };
  return { refused, handover: { files: Object.fromEntries(files), values: Object.fromEntries(values) } };
}
