import { type Journal, messageOf } from "glassgraph/graph";
import { useLayoutEffect, useState } from "preact/hooks";
import type { ListedThread } from "../viewer/protocol.js";
import { visible } from "./read/words.js";
import type { Source } from "./source.js";

const POLL_MS = { journal: 400, threads: 1000 };

export interface Polled<T> {
  value?: T;
  problem?: string;
}

interface Loaded {
  journal: Journal;
  /** Asked along with new steps. The list of threads comes later, and until then they would look stopped. */
  running: boolean;
}

export function useThreads(source: Source): Polled<ListedThread[]> {
  return usePolled(source, "", POLL_MS.threads, () => source.threads(), JSON.stringify);
}

/** A thread that is kept up to date. The journal grows in place, so it is the wrapper that is new with each change. */
export function useJournal(source: Source, threadId: string): Polled<Loaded> {
  async function read(last?: Loaded): Promise<Loaded> {
    const known = last?.journal.frames.count;
    const journal = await source.read(threadId, last?.journal);
    const stirs = last !== undefined && (last.running || journal.frames.count !== known);
    return { journal, running: stirs && isRunning(await source.threads(), threadId) };
  }
  const versionOf = ({ journal, running }: Loaded) => `${journal.epoch} ${journal.frames.count} ${running}`;
  return usePolled(source, threadId, POLL_MS.journal, read, versionOf);
}

export function isRunning(threads: readonly ListedThread[], threadId: string): boolean {
  return threads.some((thread) => thread.threadId === threadId && thread.running);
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
        problem = visible(messageOf(error));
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
