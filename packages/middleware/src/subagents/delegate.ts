import { ToolMessage, type ToolRuntime, textOf, toJson, type Usage } from "glassgraph/agent";
import {
  Command,
  type CompiledStateGraph,
  currentTask,
  effectsAtFailure,
  isControlFlow,
  messageOf,
  resumedInput,
  stateAtFailure,
} from "glassgraph/graph";
import { shareBudget, tokensOf } from "../limits/budget.js";
import { hasBegun, withPendingWork } from "./salvage.js";
import { asOverwrites, handoverOf, type Sharing, type State, sharedWith } from "./sharing.js";
import { usageOf } from "./usage.js";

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
  const given = sharedWith(child, runtime.state, sharing);
  // The parent's state may have been updated during a pause. What the child never had, it has not deleted.
  const first = (resumedInput(child) as State | undefined) ?? given;
  const input = { ...asOverwrites(child, given, sharing), messages: [{ role: "user", content: description }] };
  const outcome = await run(child, input, runtime);
  return handBack(child, first, { ...outcome, description }, runtime, sharing);
}

interface Outcome {
  left: State;
  failure?: string;
  /** Whether it stopped without an account of its work. */
  unfinished?: boolean;
  /** Default: what `left` says. */
  usage?: Usage;
  /** The task, which tells its messages from those of a member's earlier tasks. */
  description?: string;
}

/** A call's result, from the state that `child` was `given` and the one that it `left`. */
export function handBack(
  child: CompiledStateGraph,
  given: State,
  { left, failure = refusalIn(left), unfinished, description, usage = usageOf(child, left, description) }: Outcome,
  { state, toolCallId: id }: ToolRuntime,
  sharing: Sharing,
): Command {
  const { handover, refused } = handoverOf(child, given, left, sharing);
  const notes = refused.map((path) => `The subagent's change to ${path} was not applied: permission denied.`);
  const content = [failure ? `Error: ${failure}` : answerOf(left), ...notes].join("\n\n");
  const result = new ToolMessage({ content, tool_call_id: id, status: failure ? "error" : "success" });
  return new Command({
    update: {
      messages: [result],
      ...(state.usage !== undefined && { usage }),
      // A child with a `budget` node has paid for itself.
      ...(state.metered !== undefined && child.topology.places.has("budget") && { metered: tokensOf(usage) }),
      ...(handover && { handovers: { [id]: unfinished ? { ...handover, unfinished } : handover } }),
    },
  });
}

async function run(child: CompiledStateGraph, input: object, { signal }: ToolRuntime): Promise<Outcome> {
  const config = currentTask()?.config;
  try {
    return { left: await child.invoke({ ...input }, { configurable: config && shareBudget(config) }) };
  } catch (error) {
    if (isControlFlow(error) || signal.aborted) throw error;
    const last: State | undefined = stateAtFailure(error);
    return {
      left: hasBegun(last) ? await withPendingWork(child, last, effectsAtFailure(error)) : {},
      unfinished: true,
      failure: `The subagent "${child.name}" failed, and may have done part of its work: ${messageOf(error)}`,
    };
  }
}

function refusalIn({ messages }: State): string | undefined {
  const last = messages?.at(-1);
  if (last?.role !== "assistant" || last.incomplete !== "refusal") return undefined;
  return `The subagent's model refused the task. ${last.content}`.trim();
}

/** Its structured response, or else the last thing that it said. */
function answerOf({ messages = [], structuredResponse }: State): string {
  if (structuredResponse !== undefined) return toJson(structuredResponse);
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
