import type { CheckpointEntry, EffectEntry, Entry } from "./entries.js";
import { Frames } from "./frames.js";
import type { Checkpoint, Journal } from "./journal.js";

const ENTRIES_PER_FRAME = 256;

/** A checkpoint and all that led to it, oldest first, as far back as `within` holds. */
export function ancestry(last: Checkpoint, within = (_: Checkpoint) => true): Checkpoint[] {
  const path: Checkpoint[] = [];
  for (let at: Checkpoint | undefined = last; at && within(at); at = at.parent) path.push(at);
  return path.reverse();
}

/**
 * The frames of a thread that has only the root checkpoints `roots`, each whole: with its state,
 * its tasks' effects and its subgraphs. `keep` says whether the newest one's unfinished work, and
 * the place reached in the inbox, come too.
 */
export function excerpt(
  journal: Journal,
  roots: readonly Checkpoint[],
  keep: { unfinished: boolean; inbox: boolean },
): string[] {
  const newest = roots.reduce((a, b) => (a.id > b.id ? a : b));
  const kept = reachable(journal, roots, new Set(keep.unfinished ? [] : newest.entry.next.map(({ id }) => id)));
  const frames = new Frames();
  const written: string[] = [];
  const survivors = journal.entries.filter((entry) => entry.type === "user" || kept.has(ownerOf(entry)));
  for (const [index, entry] of survivors.entries()) {
    if (entry.type === "effect") frames.add(standAloneEffect(journal, entry, kept));
    else if (entry.type !== "checkpoint") frames.add(entry);
    else {
      const inbox = keep.inbox && entry.id === newest.id ? journal.inboxCursor : undefined;
      frames.add({ ...standAloneCheckpoint(journal, entry, kept), inbox });
    }
    if (index % ENTRIES_PER_FRAME === ENTRIES_PER_FRAME - 1) written.push(frames.take());
  }
  return frames.dirty ? [...written, frames.take()] : written;
}

/** The ids of the checkpoints, tasks and effects that belong to `roots`. */
function reachable(journal: Journal, roots: readonly Checkpoint[], skippedTasks: ReadonlySet<number>): Set<number> {
  const kept = new Set<number>();
  const checkpoints = new Set(roots);
  for (const checkpoint of checkpoints) {
    kept.add(checkpoint.id);
    for (const id of Object.values(checkpoint.members ?? {})) checkpoints.add(journal.checkpoint(id));
    for (const { id } of checkpoint.entry.next) {
      if (skippedTasks.has(id)) continue;
      kept.add(id);
      for (const effect of journal.tasks.get(id)?.effects ?? []) {
        kept.add(effect.entry.id);
        for (let inner = effect.head; inner?.call === effect; inner = inner.parent) checkpoints.add(inner);
      }
    }
  }
  return kept;
}

function ownerOf(entry: Exclude<Entry, { type: "user" }>): number {
  return entry.type === "checkpoint" ? entry.id : entry.type === "status" ? entry.effect : entry.task;
}

/** The entry, with all that it took from checkpoints that are gone written out in full. */
function standAloneCheckpoint(journal: Journal, entry: CheckpointEntry, kept: ReadonlySet<number>): CheckpointEntry {
  const gone = (id?: number) => id !== undefined && !kept.has(id);
  const checkpoint = journal.checkpoint(entry.id);
  const { ns, call, shape, branch, members } = checkpoint;
  const inherited = gone(entry.parent) && { parent: undefined, ns, call: call?.entry.id, shape, branch, members };
  const whole = gone(entry.base ?? entry.parent) && { base: undefined, patch: { set: journal.valuesAt(checkpoint) } };
  const metadata = inherited
    ? ancestry(checkpoint).findLast((at) => at.entry.metadata)?.entry.metadata
    : entry.metadata;
  return { ...entry, ...inherited, ...whole, metadata };
}

function standAloneEffect(journal: Journal, entry: EffectEntry, kept: ReadonlySet<number>): EffectEntry {
  if (entry.base === undefined || kept.has(entry.base)) return entry;
  return { ...entry, base: undefined, input: { set: journal.effects.get(entry.id)?.input.value } };
}
