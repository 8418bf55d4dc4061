import { START } from "../control.js";
import type { Effect } from "../journal/journal.js";
import type { Values } from "../state.js";
import { effect } from "./effect.js";
import { Scope } from "./scope.js";

// What a node can learn of its thread besides the state.

/** How far an effect got before new input abandoned its step. */
export interface AbandonedEffect extends Pick<Effect, "status" | "result"> {
  kind: string;
  name: string;
  key?: string;
  /** If it had called a subgraph: that one's input, and the state that it got to. */
  subgraph?: { input: unknown; values: Values };
}

/** The effects of the step that this run's input abandoned, so that a node can tell what became of them. */
export function abandonedEffects(): AbandonedEffect[] {
  const scope = Scope.current();
  const journal = scope?.run.journal;
  let at = scope?.at.checkpoint;
  while (at && at.entry.source !== "input") at = at.parent;
  // Earlier inputs may themselves have been abandoned before any node ran.
  while (at && (at.entry.source === "input" || at.entry.ran?.includes(START))) at = at.parent;
  const effects = (at?.entry.next ?? []).flatMap(({ id }) => journal?.tasks.get(id)?.effects ?? []);
  const calls = new Map(effects.filter(({ head }) => head).map((call) => [call.entry.within, call]));
  return effects.map(({ entry: { id, kind, name, key }, status, result }) => {
    const call = calls.get(id);
    const subgraph = call?.head && { input: call.input.value, values: call.head.state.value as Values };
    return { kind, name, key, status, result, subgraph };
  });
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
