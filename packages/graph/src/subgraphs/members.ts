import { GraphInterrupt } from "../core/control-flow.js";
import type { Run } from "../core/run.js";
import type { Scope } from "../core/scope.js";
import type { Checkpoint, Effect, Journal } from "../journal/journal.js";
import { getKey } from "../values/path.js";
import { sleep } from "../waiting.js";

// A member is a subgraph compiled with `checkpointer: true`. It keeps one namespace, and so its state, across calls.

/** How long a call waits for an earlier one of its own node, which may no longer make it. */
const PATIENCE_MS = 5000;

/** Lines up the calls that one step makes to one member, so that each starts from where the last one ended. */
export class Turns {
  /** The last call in each line. */
  private readonly lines = new Map<string, Promise<unknown>>();
  private readonly arrived = new Set<Effect | undefined>();
  /** For a run whose step was resumed, the half-done call that a later one has stood back for. */
  private readonly awaited = new Map<Run, Effect>();

  /** Does `work` when the calls before it have ended. While one of them is paused, the caller pauses too. */
  take<T>(run: Run, caller: Scope, work: () => Promise<T>): Promise<T> {
    this.arrived.add(run.call);
    const standBack = () => Promise.reject(caller.pause([]));
    const ahead = this.stillToCome(run, caller);
    // To pause now would stop the very node that is about to make that call.
    if (ahead?.entry.task === caller.task.id)
      return this.waitFor(ahead, caller).then(() => this.take(run, caller, work));
    if (ahead) {
      this.awaited.set(caller.run, ahead);
      return standBack();
    }
    const line = `${caller.at.checkpoint?.id} ${run.namespace.join("|")}`;
    const earlier = this.lines.get(line) ?? Promise.resolve();
    const turn = earlier.then(work, (error) => (error instanceof GraphInterrupt ? standBack() : work()));
    this.lines.set(line, turn);
    return turn;
  }

  /** Whether a call stood back in the step that `run` has just tried. It will not wait for the same one again. */
  letIn(run: Run): boolean {
    const call = this.awaited.get(run);
    if (call) this.arrived.add(call);
    return this.awaited.delete(run);
  }

  /** After a resume, calls may come in another order. One that was half done goes before any that had not begun. */
  private stillToCome({ call, journal, namespace, session }: Run, { at }: Scope): Effect | undefined {
    if (call?.head || session.replayer) return undefined;
    const ns = namespace.join("|");
    for (const { id } of at.next) {
      const { effects = [], result } = journal?.tasks.get(id) ?? {};
      const halfDone = effects.find(
        (other) => other.head?.ns === ns && other.status === "running" && !this.arrived.has(other),
      );
      if (halfDone && !result) return halfDone;
    }
    return undefined;
  }

  private async waitFor(call: Effect, caller: Scope): Promise<void> {
    const deadline = Date.now() + PATIENCE_MS;
    while (!this.arrived.has(call) && Date.now() < deadline && !caller.run.stopped) await sleep(5);
    this.arrived.add(call);
  }
}

/** Where a member left off, on the branch that its parent is on. */
export function memberCheckpoint({ journal, namespace }: Run, { at }: Scope): Checkpoint | undefined {
  if (!journal || !at.checkpoint) return undefined;
  const members = { ...at.checkpoint.members, ...movedMembers(journal, at.checkpoint) };
  return journal.checkpoints.get(getKey(members, namespace.join("|")) ?? 0);
}

/** Where the members got to, in the tasks of one checkpoint. */
export function movedMembers(journal: Journal, checkpoint: Checkpoint): Record<string, number> | undefined {
  let members: Record<string, number> | undefined;
  for (const task of checkpoint.entry.next) {
    for (const { entry, head } of journal.tasks.get(task.id)?.effects ?? []) {
      if (!head || head.ns.endsWith(`:${entry.id}`)) continue;
      members = { ...members, [head.ns]: Math.max(head.id, getKey(members ?? {}, head.ns) ?? 0) };
    }
  }
  return members;
}
