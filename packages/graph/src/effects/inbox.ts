import { Scope } from "../core/scope.js";
import { effect } from "./effect.js";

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
