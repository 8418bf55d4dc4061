import { type AbandonedEffect, abandonedEffects, Command, currentTask, messageOf } from "glassgraph/graph";
import type { ToolCall } from "../messages/message.js";
import { inCallOrder, openCalls } from "../messages/turn.js";
import { type CallOutcome, commandOf, failed, UNKNOWN_OUTCOME } from "../tools/outcome.js";
import type { MessagesState } from "../tools/tool-node.js";

const NEVER_RAN = "This call did not run: a new message arrived first.";
const UNFINISHED =
  "This call did not finish: it had paused or failed when a new message arrived. It may have done part of its work.";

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
    const effect = effects.findLast(({ key }) => key === call.id);
    const outcome = outcomeOf(call, effect);
    const update = outcome.command?.toParent ? undefined : commandOf(outcome)?.update;
    if (!update) return outcome.message;
    // This update may be what failed the step. It must not fail every later turn too.
    try {
      task?.preview(task.state, ...updates, update);
    } catch (error) {
      return failed(call, `This call ran, but its change to the state was refused. ${messageOf(error)}`).message;
    }
    updates.push(update);
    return outcome.message;
  });
  return [{ messages: inCallOrder(messages, results) }, ...updates].map((update) => new Command({ update }));
}

function outcomeOf(call: ToolCall, effect: AbandonedEffect | undefined): CallOutcome {
  if (!effect) return failed(call, NEVER_RAN);
  if (effect.status === "done") return effect.result as CallOutcome;
  return failed(call, effect.status === "running" ? UNKNOWN_OUTCOME : UNFINISHED);
}
