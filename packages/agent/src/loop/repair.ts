import { type AbandonedEffect, abandonedEffects, Command, currentTask, messageOf } from "glassgraph/graph";
import type { ToolCall } from "../messages/message.js";
import { inCallOrder, openCalls } from "../messages/turn.js";
import { type CallOutcome, commandOf, resultOf, UNKNOWN_OUTCOME } from "../tools/call.js";
import type { MessagesState } from "../tools/tool-node.js";

/** Whether the model's latest reply still has calls without a result. */
export function needsRepair({ messages }: MessagesState): boolean {
  return openCalls(messages).length > 0;
}

/** Gives each open call the truth from the journal: its result and update if it finished, else what is known. */
export function repairCalls({ messages }: MessagesState): Command[] {
  const effects = abandonedEffects().filter(({ kind }) => kind === "tool");
  const task = currentTask();
  const updates: unknown[] = [];
  const results = openCalls(messages).map((call) => {
    const outcome = outcomeOf(
      call,
      effects.findLast(({ key }) => key === call.id),
    );
    const update = outcome.command?.toParent ? undefined : commandOf(outcome)?.update;
    if (!update) return outcome.message;
    // This update may be what failed the step. It must not fail every later turn too.
    try {
      task?.preview(task.state, ...updates, update);
    } catch (error) {
      return resultOf(
        call,
        `Error: This call ran, but its change to the state was refused. ${messageOf(error)}`,
        "error",
      );
    }
    updates.push(update);
    return outcome.message;
  });
  return [{ messages: inCallOrder(messages, results) }, ...updates].map((update) => new Command({ update }));
}

function outcomeOf(call: ToolCall, effect: AbandonedEffect | undefined): CallOutcome {
  if (effect?.status === "done") return effect.result as CallOutcome;
  const truth = !effect
    ? "This call did not run: a new message arrived first."
    : effect.status === "running"
      ? UNKNOWN_OUTCOME
      : "This call did not finish: it had paused or failed when a new message arrived. It may have done part of its work.";
  return { message: resultOf(call, `Error: ${truth}`, "error") };
}
