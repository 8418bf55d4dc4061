import { START } from "../core/control.js";
import type { Position } from "../core/position.js";
import type { Run } from "../core/run.js";
import { asUpdate, handOut, type Values } from "../core/state.js";
import type { Finished } from "../core/task.js";
import { toInterrupt } from "../effects/interrupt.js";
import type { Pause, Task } from "../journal/entries.js";
import { toFailure } from "../journal/failure.js";
import { snapshotOf } from "../threads/snapshot.js";
import { isMessage } from "../values/message.js";

// What the loop tells a stream's reader. Without a reader, each of these returns at once.

export function announceStart(run: Run, at: Position, { id, node, send }: Task): void {
  if (run.streams.length === 0 || node === START) return;
  announceEvent(run, at.step + 1, "task", {
    id: String(id),
    name: node,
    input: send ? send.args : at.values,
    interrupts: [],
  });
}

export function announceResult(run: Run, at: Position, { id, node, writes }: Finished): void {
  if (run.streams.length === 0 || node === START) return;
  if (run.wants("messages")) {
    const written = writes.flatMap(({ key, value }) => newMessages(run, value, at.values[key]));
    for (const message of written) run.show(message, node, at.step + 1);
  }
  const update = asUpdate(writes);
  run.emit("updates", { [node]: update });
  announceEvent(run, at.step + 1, "task_result", { id: String(id), name: node, result: update, interrupts: [] });
}

/** The messages in a write that neither the state nor the stream has had. */
function newMessages(run: Run, written: unknown, before: unknown): { id: string }[] {
  const isUnseen = (item: unknown): item is { id: string } =>
    isMessage(item) && typeof item.id === "string" && "content" in item && !run.session.shown.has(item.id);
  const unseen = [written].flat().filter(isUnseen);
  if (!Array.isArray(before) || unseen.length === 0) return unseen;
  const old = new Set(before.slice(-unseen.length * 2));
  return unseen.filter((message) => !old.has(message));
}

export function announceStop(
  run: Run,
  at: Position,
  task: Pick<Task, "id" | "node">,
  pauses: readonly Pause[] | undefined,
  error: unknown,
): void {
  if (run.streams.length === 0 || task.node === START) return;
  const why = pauses ? { interrupts: pauses.map(toInterrupt) } : { interrupts: [], error: toFailure(error) };
  announceEvent(run, at.step + 1, "task_result", { id: String(task.id), name: task.node, result: {}, ...why });
}

/** Tasks with siblings were announced as each finished. */
export function announceStep(run: Run, at: Position, finished: readonly Finished[], next: Position): void {
  if (run.streams.length === 0) return;
  if (finished.length === 1) announceResult(run, at, finished[0] as Finished);
  announceCheckpoint(run, next);
}

export function announceCheckpoint(run: Run, at: Position): void {
  if (run.streams.length === 0) return;
  if (at.next[0]?.node !== START) announceValues(run, at.values);
  if (!run.journal || !at.checkpoint || !(run.wants("checkpoints") || run.wants("debug"))) return;
  announceEvent(run, at.step, "checkpoint", snapshotOf(run.journal, at.checkpoint));
}

export function announceValues(run: Run, values: Values): void {
  if (run.wants("values")) run.emit("values", handOut(values, run.graph.topology.outputKeys));
}

export function announcePause(run: Run, values: Values, pauses: readonly Pause[]): void {
  if (run.session.refusal) return;
  const chunk = { __interrupt__: pauses.map(toInterrupt) };
  run.emit("updates", chunk);
  if (run.wants("values")) run.emit("values", { ...handOut(values, run.graph.topology.outputKeys), ...chunk });
}

function announceEvent(run: Run, step: number, type: "task" | "task_result" | "checkpoint", payload: object): void {
  run.emit(type === "checkpoint" ? "checkpoints" : "tasks", payload);
  if (run.wants("debug")) run.emit("debug", { step, type, timestamp: new Date().toISOString(), payload });
}
