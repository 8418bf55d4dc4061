import { START } from "../control.js";
import type { Effect } from "../journal/journal.js";
import { effect } from "./effect.js";
import { Scope } from "./scope.js";

// What a node can learn of its thread besides the state.

/** How far an effect got before new input abandoned its step. */
export interface AbandonedEffect extends Pick<Effect, "status" | "result"> {
  kind: string;
  name: string;
  key?: string;
}

/** The effects of the step that this run's input abandoned, so that a node can tell what became of them. */
export function abandonedEffects(): AbandonedEffect[] {
  const scope = Scope.current();
  const journal = scope?.run.journal;
  let at = scope?.at.checkpoint;
  while (at && at.entry.source !== "input") at = at.parent;
  // Earlier inputs may themselves have been abandoned before any node ran.
  while (at && (at.entry.source === "input" || at.entry.ran?.includes(START))) at = at.parent;
  return (at?.entry.next ?? [])
    .flatMap(({ id }) => journal?.tasks.get(id)?.effects ?? [])
    .map(({ entry: { kind, name, key }, status, result }) => ({ kind, name, key, status, result }));
}

/** Takes the unread items of the thread's inbox. They count as read once this step commits. */
export async function readInbox(): Promise<unknown[]> {
  const run = Scope.current()?.run;
  if (!run?.journal || run.caller) return [];
  const { session, journal } = run;
  const after = session.inboxRead ?? journal.inboxCursor;
  const items = await effect(
    { kind: "inbox", name: "inbox" },
    async () => (await session.saver?.inbox(journal.threadId, after)) ?? [],
  );
  session.inboxRead = items.at(-1)?.seq ?? session.inboxRead;
  return items.map(({ item }) => item);
}
