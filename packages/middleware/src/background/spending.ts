import { addUsage, type Usage } from "glassgraph/agent";
import { ancestry, type Checkpoint, type CompiledStateGraph } from "glassgraph/graph";
import type { State } from "../subagents/sharing.js";
import { countsUsage, usageOf } from "../subagents/usage.js";

/** All the tokens of a task's thread. Each message to it starts a run, and `usage` starts anew with each. */
export function spentUpTo(
  head: Checkpoint | undefined,
  graph: CompiledStateGraph,
  last: State = head?.state.value ?? {},
): Usage {
  const counts = head && countsUsage(graph);
  const earlier = counts
    ? ancestry(head).flatMap(({ entry, parent }) => (entry.source === "input" && parent) || [])
    : [];
  return earlier.map(({ state }) => usageOf(graph, state.value)).reduce(addUsage, usageOf(graph, last));
}

/** What was spent between two totals. A thread that was pruned meanwhile gives nothing back. */
export function usageSince(before: Usage | undefined, now: Usage): Usage {
  const since = { ...now };
  for (const key of Object.keys(now) as (keyof Usage)[])
    since[key] = Math.max(0, (now[key] ?? 0) - (before?.[key] ?? 0));
  return since;
}
