import type { Configurable } from "../core/config.js";
import { handOut } from "../core/state.js";
import { type Interrupt, toInterrupt } from "../effects/interrupt.js";
import type { CheckpointEntry, Failure, Task } from "../journal/entries.js";
import type { Checkpoint, Journal } from "../journal/journal.js";

export interface CheckpointConfig {
  configurable: Configurable & { thread_id: string; checkpoint_ns: string; checkpoint_id?: string };
}

/** A thread at one checkpoint. */
export interface StateSnapshot<State = Record<string, unknown>> {
  values: State;
  /** The nodes that run next. At the head, only those that have not finished. */
  next: string[];
  tasks: TaskSnapshot[];
  metadata?: { source: CheckpointEntry["source"]; step: number; branch?: string; [key: string]: unknown };
  config: CheckpointConfig;
  createdAt?: string;
  parentConfig?: CheckpointConfig;
}

export interface TaskSnapshot {
  id: string;
  name: string;
  interrupts: Interrupt[];
  error?: Failure;
  /** The task's latest subgraph: its config, or with `subgraphs: true` its snapshot. */
  state?: CheckpointConfig | StateSnapshot;
}

export function configOf(journal: Journal, checkpoint?: Checkpoint): CheckpointConfig {
  const at = checkpoint && { checkpoint_id: String(checkpoint.id) };
  return { configurable: { thread_id: journal.threadId, checkpoint_ns: checkpoint?.ns ?? "", ...at } };
}

/** The checkpoint that a config names: by id, or the latest in its namespace. */
export function checkpointIn(
  journal: Journal,
  { checkpoint_id, checkpoint_ns = "" }: Configurable = {},
): Checkpoint | undefined {
  return checkpoint_id === undefined ? journal.heads.get(checkpoint_ns) : journal.checkpoint(checkpoint_id);
}

export function snapshotOf(journal: Journal, checkpoint: Checkpoint | undefined, subgraphs = false): StateSnapshot {
  if (!checkpoint) return { values: {}, next: [], tasks: [], config: configOf(journal) };
  const { entry, parent, branch, ns } = checkpoint;
  const unfinished = entry.next.filter(({ id, applied }) => !(applied ?? journal.tasks.get(id)?.result)?.routes);
  const next = journal.heads.get(ns) === checkpoint && unfinished.length > 0 ? unfinished : entry.next;
  return {
    values: handOut(journal.valuesAt(checkpoint)),
    next: next.map(({ node }) => node),
    tasks: entry.next.map((task) => taskSnapshot(journal, task, subgraphs)),
    metadata: { ...entry.metadata, source: entry.source, step: entry.step, ...(branch && { branch }) },
    config: configOf(journal, checkpoint),
    createdAt: new Date(entry.at).toISOString(),
    parentConfig: parent && configOf(journal, parent),
  };
}

function taskSnapshot(journal: Journal, task: Task, subgraphs: boolean): TaskSnapshot {
  const { error, effects = [] } = journal.tasks.get(task.id) ?? {};
  const calls = effects.flatMap(({ head }) => head ?? []);
  const inner = calls.find(({ entry }) => entry.next.length > 0) ?? calls.at(-1);
  return {
    id: String(task.id),
    name: task.node,
    interrupts: journal.pendingPauses([task]).map(toInterrupt),
    ...(error && { error }),
    ...(inner && { state: subgraphs ? snapshotOf(journal, inner, true) : configOf(journal, inner) }),
  };
}
