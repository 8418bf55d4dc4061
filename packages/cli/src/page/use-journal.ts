import { type Journal, messageOf } from "glassgraph/graph";
import { useLayoutEffect, useState } from "preact/hooks";
import type { ListedThread } from "../viewer/protocol.js";
import type { Source } from "./source.js";

const POLL_MS = { journal: 400, threads: 1000 };

export interface Polled<T> {
  value?: T;
  problem?: string;
}

export function useThreads(source: Source): Polled<ListedThread[]> {
  return usePolled(source, "", POLL_MS.threads, () => source.threads(), JSON.stringify);
}

/** A thread that is kept up to date. The journal grows in place, so it is the wrapper that is new with each change. */
export function useJournal(source: Source, threadId: string): Polled<{ journal: Journal }> {
  return usePolled<{ journal: Journal }>(
    source,
    threadId,
    POLL_MS.journal,
    async (last) => ({ journal: await source.read(threadId, last?.journal) }),
    ({ journal }) => `${journal.epoch} ${journal.frames.count}`,
  );
}

/** Reads again and again, never twice at once, and renders only when `versionOf` says that something changed. */
function usePolled<T>(
  { live }: Source,
  key: string,
  ms: number,
  read: (last?: T) => Promise<T>,
  versionOf: (value: T) => string,
): Polled<T> {
  const [polled, setPolled] = useState<Polled<T>>({});
  // The first request leaves before the first paint, so that the two overlap.
  useLayoutEffect(() => {
    let wanted = true;
    let value: T | undefined;
    let version: string | undefined;
    async function poll() {
      let problem: string | undefined;
      try {
        if (!(document.hidden && value)) value = await read(value);
      } catch (error) {
        problem = messageOf(error);
      }
      if (!wanted) return;
      const now = problem ?? (value && versionOf(value));
      if (now !== version) setPolled({ value, problem });
      version = now;
      if (live) setTimeout(poll, ms);
    }
    poll();
    return () => {
      wanted = false;
    };
  }, [key]);
  return polled;
}
