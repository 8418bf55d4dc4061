import { reopen, takeInput } from "../core/begin.js";
import type { RunnableGraph } from "../core/compiled.js";
import type { RunConfig } from "../core/config.js";
import { START } from "../core/control.js";
import { advance, isFinished, type Outcome, runLoop } from "../core/loop.js";
import type { Route } from "../core/plan.js";
import { type Position, positionAt, writesUpTo } from "../core/position.js";
import { Run } from "../core/run.js";
import { type Replayer, Session } from "../core/session.js";
import { handOut, type Values, withDefaults } from "../core/state.js";
import { runTasks } from "../core/step.js";
import type { Finished, Settled } from "../core/task.js";
import { NotFoundError } from "../errors.js";
import type { Task } from "../journal/entries.js";
import { ancestry } from "../journal/excerpt.js";
import { revive, toFailure } from "../journal/failure.js";
import type { Checkpoint, Journal } from "../journal/journal.js";
import { withInput } from "../subgraphs/subgraph.js";
import { checkpointIn } from "../threads/snapshot.js";
import { valuesSoFar, valuesWith } from "../threads/stopped-step.js";
import { equal, firstDifference } from "../values/compare.js";
import type { Divergence, Site } from "./divergence.js";
import { Recording } from "./recording.js";

export interface ReplayResult<State = Record<string, unknown>> {
  /** The state at the end, or before the step that diverged. */
  values: State;
  /** How many steps matched the recording, those of subgraphs included. */
  steps: number;
  divergence?: Divergence;
}

/** Runs today's nodes and routers over each recorded step that led to a checkpoint, and compares. */
export async function replay(graph: RunnableGraph, journal: Journal, config: RunConfig): Promise<ReplayResult> {
  const last = checkpointIn(journal, config.configurable);
  if (!last || last.ns) {
    throw new NotFoundError(
      `The thread "${journal.threadId}" has no ${last ? "such root checkpoint" : "steps"} to replay.`,
    );
  }
  const session = new Session(config);
  session.open(journal);
  const player = new Player(journal);
  session.replayer = player;
  // Each call of the graph had a run of its own, with the metadata that it was given.
  const runFrom = ({ entry }: Checkpoint) => new Run(graph, session, { metadata: entry.metadata, ...config });
  const { at } = await player.play(ancestry(last), runFrom);
  const { steps, divergence } = player;
  const values = divergence || last !== journal.head ? at.values : valuesSoFar(runFrom(last), journal, at);
  return { values: handOut(values, graph.topology.outputKeys), steps, ...(divergence && { divergence }) };
}

class Player extends Recording implements Replayer {
  steps = 0;

  /** Plays a line of checkpoints. What came from outside, such as input or `updateState`, is taken as it was. */
  async play(path: readonly Checkpoint[], runFrom: (checkpoint: Checkpoint) => Run, input?: unknown) {
    let at = positionAt(path[0] as Checkpoint);
    let settled: readonly Settled[] = [];
    let run: Run | undefined;
    for (const [index, checkpoint] of path.entries()) {
      const following = path[index + 1];
      try {
        if (!run || checkpoint.entry.source !== "loop") {
          run = runFrom(checkpoint);
          at = run.caller ? withInput(run, reopen(run, checkpoint), input) : reopen(run, checkpoint);
        }
        run.session.config.signal?.throwIfAborted();
        if (following?.entry.source !== "loop") settled = await this.unfinishedStep(run, at, following);
        else at = (await this.step(run, at, following)) ?? at;
      } catch (error) {
        if (!run || run.session.config.signal?.aborted) throw error;
        this.report({ run, at, task: at.next[0] as Task }, "error", undefined, toFailure(error));
      }
      if (this.divergedIn(run)) break;
    }
    return { at, settled, ended: at.next.length === 0 && !this.divergedIn(run as Run) };
  }

  async subgraph(run: Run, input: unknown): Promise<Outcome> {
    if (run.graph.checkpointer === false) return runLoop(run, takeInput(run, undefined, input));
    const call = this.enter(run);
    if (!call?.head) return { values: {}, pauses: [] };
    const path = stepsOfCall(call.head);
    // A call that began before the state around it was updated had another input than it is given now.
    const predatesUpdate = (path[0]?.call ?? call).entry.id < (beforeForks(run.caller?.at.checkpoint)?.id ?? 0);
    if (predatesUpdate && path.length > 1 && path[0]?.entry.next[0]?.node === START) path.shift();
    const { at, settled, ended } = await this.play(path, () => run, input);
    const { values } = at;
    run.values = ended ? values : valuesWith(run, at, settled.filter(isFinished));
    if (ended) return { values, writes: writesUpTo(call.head) };
    if (this.divergedIn(run)) return { values, pauses: [] };
    for (const task of settled) if (task.status === "failed") throw task.error;
    if (call.error) throw revive(call.error);
    return { values, pauses: [] };
  }

  /** Plays a step that was committed as `next`. Gives the position after it, unless it diverged. */
  private async step(run: Run, at: Position, next: Checkpoint): Promise<Position | undefined> {
    this.expect(at.next, { committed: true });
    const settled = await runTasks(run, at);
    if (this.divergedIn(run)) return undefined;
    for (const [index, task] of at.next.entries()) this.checkTask({ run, at, task }, settled[index] as Settled);
    if (this.divergedIn(run) || !settled.every(isFinished)) return undefined;

    const actual = advance(run, at, settled, next.entry.mail ?? false);
    const recorded = positionAt(next, withDefaults(run, next.state.value));
    const exact = equal(recorded.values, actual.values);
    if (!exact && !this.sameState({ run, at }, settled, recorded.values, actual.values)) return undefined;
    if (!this.sameRoutes({ run, at }, recorded, actual)) return undefined;

    if (at.next[0]?.node !== START) this.steps++;
    // Going on with the state that the code built keeps what its reducers know of it, such as an index.
    const values = next.state.hold(exact ? actual.values : recorded.values);
    at.checkpoint?.state.release();
    const tasks = recorded.next.map(({ id, send }, index) => ({ ...(actual.next[index] as Route), id, send }));
    return { ...recorded, values, next: tasks, waiting: actual.waiting };
  }

  /** Plays as much as was recorded of a step that paused, failed or was abandoned. */
  private async unfinishedStep(run: Run, at: Position, following?: Checkpoint): Promise<Settled[]> {
    // What the step did belongs to another branch.
    if (following?.entry.source === "fork") return [];
    const goesOn = new Map(following?.entry.next.map((task) => [task.id, task]));
    const tasks = at.next.filter((task) => {
      if (goesOn.has(task.id)) return goesOn.get(task.id)?.applied && !task.applied;
      if (this.journal.tasks.get(task.id)?.held) return false;
      // A subgraph's last task may have left by `Command.PARENT`, which the journal does not note.
      return this.journal.tasks.has(task.id) || run.caller;
    });
    this.expect(tasks, { committed: false });
    const settled = await runTasks(run, { ...at, next: tasks });
    for (const [index, task] of tasks.entries()) this.checkTask({ run, at, task }, settled[index] as Settled);
    return settled;
  }

  private checkTask(site: Site, outcome: Settled): void {
    const recorded = this.journal.tasks.get(site.task.id)?.error;
    if (outcome.status === "finished") {
      if (recorded) this.report(site, "error", recorded, undefined);
      else if (this.wasCommitted(site.task)) this.checkNothingSkipped(site);
    } else if (outcome.status === "failed") {
      const unexpected = recorded || this.wasCommitted(site.task);
      if (unexpected) this.compare(site, "error", recorded, toFailure(outcome.error));
    } else if (outcome.status === "paused" && this.wasCommitted(site.task) && !this.divergedIn(site.run)) {
      this.report(site, "interrupt", "The node finished.", "The node pauses.");
    }
  }

  private sameState(where: Omit<Site, "task">, finished: readonly Finished[], recorded: Values, actual: Values) {
    const key = firstDifference(recorded, actual, this.tolerance(where.at))?.path[0];
    if (key === undefined) return true;
    const writer = finished.findIndex(({ writes }) => writes.some((write) => write.key === key));
    return this.report({ ...where, task: where.at.next[Math.max(writer, 0)] as Task }, "state", recorded, actual);
  }

  private sameRoutes(where: Omit<Site, "task">, recorded: Agenda, actual: Agenda): boolean {
    const [before, now] = [recorded, actual].map(({ next, waiting }) => [
      ...next.map(({ node, send }) => (send ? { node, args: send.args } : node)),
      ...waiting.map(({ node }) => ({ waiting: node })),
    ]);
    const index = firstDifference(before, now, this.tolerance(where.at))?.path[0];
    if (index === undefined) return true;
    const chooser = recorded.next[Number(index)]?.chosenBy ?? actual.next[Number(index)]?.chosenBy;
    const task = where.at.next.find(({ node }) => node === chooser) ?? (where.at.next[0] as Task);
    return this.report({ ...where, task }, "route", before, now);
  }
}

/** A subgraph call's checkpoints up to `last`. If the call was forked, those before the fork are under the old call. */
function stepsOfCall(last: Checkpoint): Checkpoint[] {
  const own = ancestry(last, ({ call }) => call === last.call);
  const forkedFrom = own[0]?.entry.source === "fork" && own[0].parent;
  return forkedFrom ? [...stepsOfCall(forkedFrom), ...own] : own;
}

function beforeForks(checkpoint: Checkpoint | undefined): Checkpoint | undefined {
  return checkpoint?.entry.source === "fork" && checkpoint.parent ? beforeForks(checkpoint.parent) : checkpoint;
}

type Agenda = { next: readonly Route[]; waiting: readonly Route[] };
