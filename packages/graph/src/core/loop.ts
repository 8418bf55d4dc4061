import { GraphRecursionError, RunDrainedError } from "../errors.js";
import { giveWay } from "../event-loop.js";
import type { Pause } from "../journal/entries.js";
import { announcePause, announceStep } from "../streams/announce.js";
import { holdsAt } from "../threads/breakpoints.js";
import { valuesSoFar, valuesWith } from "../threads/stopped-step.js";
import { restoreBytes } from "../values/bytes.js";
import { explainMutation, mutationError } from "../values/read-only.js";
import type { RunnableGraph } from "./compiled.js";
import { START } from "./control.js";
import { planStep } from "./plan.js";
import { type Move, moveTo, type Position } from "./position.js";
import { keepResult } from "./result.js";
import type { Run } from "./run.js";
import { applyWrites, type Values, type Write } from "./state.js";
import { runTasks } from "./step.js";
import type { Finished, Settled } from "./task.js";
import { placeOf } from "./topology.js";

/** How a run ended, short of an error. */
export interface Outcome {
  values: Values;
  /** Set if it paused. Empty at a breakpoint, which asks nothing. */
  pauses?: readonly Pause[];
  /** For a graph used as a node: all that its own nodes wrote. */
  writes?: Write[];
}

/** The loop. It takes steps from `start` until nothing is left to do, or the run pauses. */
export async function runLoop(run: Run, start: Position): Promise<Outcome> {
  const writes: Write[] = [];
  let at = start;
  // Steps that wait for nothing follow each other at once, but none runs before the caller has its promise.
  await null;
  // Taking in the input is a step of its own, which `recursionLimit` does not count.
  for (let taken = at.next[0]?.node === START ? -1 : 0; at.next.length > 0; taken++) {
    run.values = at.values;
    run.trail = undefined;
    const waiting = breathe(run);
    if (waiting) await waiting;
    run.throwIfStopped();
    if (holdsAt(run, at)) return pause(run, at, []);
    checkMayGoOn(run, at, taken);

    run.session.writer?.catchUpWhenIdle();
    let settled = runTasks(run, at);
    if (settled instanceof Promise) settled = await settled;
    while (!settled.every(isFinished)) {
      if (!onlyWaitsForTurn(run, settled)) return pause(run, at, await stopStep(run, at, settled));
      settled = await runTasks(run, at);
    }

    const mail = run.watchesMail && (await run.session.hasMail());
    const next = commit(run, at, settled, mail);
    const storing = store(run, at, next);
    if (storing) await storing;
    announceStep(run, at, settled, next);
    at = next;
    if (run.asNode) for (const write of ownWrites(settled)) writes.push(write);
  }
  return { values: at.values, writes };
}

/** Waits for a stream's reader. Also lets timers and other runs go on, which a loop of quick nodes never would. */
function breathe({ streams }: Run): Promise<unknown> | undefined {
  const turn = giveWay();
  return streams.length > 0 ? Promise.all([turn, ...streams.map((stream) => stream.drained())]) : turn;
}

function checkMayGoOn(run: Run, at: Position, taken: number): void {
  if (run.session.config.drain?.aborted && taken >= 0) {
    throw new RunDrainedError("The run stopped between two steps, as asked. invoke(null, config) goes on.");
  }
  if (taken < run.recursionLimit) return;
  throw new GraphRecursionError(
    `The run took its limit of ${taken} steps, and "${at.next[0]?.node}" is still to come. ` +
      `Raise recursionLimit${run.journal ? ", or go on with invoke(null, config)" : ""}.`,
  );
}

export const isFinished = (task: Settled): task is Finished => task.status === "finished";

/** Whether the step asks nothing, and stopped only because a subgraph's call came before its turn. */
function onlyWaitsForTurn(run: Run, settled: readonly Settled[]): boolean {
  if (!run.session.turns.letIn(run) || run.stopped) return false;
  return settled.every((task) => task.status !== "paused" || task.pauses.length === 0);
}

/** Ends a step that cannot commit. What its tasks did is stored; then it throws, or gives its questions. */
async function stopStep(run: Run, at: Position, settled: readonly Settled[]): Promise<Pause[]> {
  const { refusal, answers } = run.session;
  // A refused answer or input leaves the thread as it was.
  const refused = (refusal && answers) || settled.some((task) => task.status === "failed" && task.node === START);
  if (!refused) await run.session.writer?.flush();
  if (run.caller && run.stopped) run.values = valuesWith(run, at, settled.filter(isFinished));
  run.throwIfStopped();
  for (const task of settled) if (task.status === "failed") throw task.error;
  if (refusal && !run.caller) throw refusal;
  return settled.flatMap((task) => (task.status === "paused" ? task.pauses : []));
}

function pause(run: Run, at: Position, pauses: readonly Pause[]): Outcome {
  const values = valuesSoFar(run, run.journal, at);
  announcePause(run, values, pauses);
  return { values, pauses };
}

/** Folds a step's writes through the reducers, and follows its routes. */
export function advance(run: Run, at: Position, finished: readonly Finished[], mail: boolean): Move {
  const lone = finished.length === 1 ? finished[0] : undefined;
  const values = lone?.values ?? applyWrites(run, at.values, finished);
  const taken = lone?.routes ?? finished.flatMap((task) => task.routes);
  const routes = at.waiting.length > 0 ? at.waiting.concat(taken) : taken;
  const { next, waiting } = planStep(run.graph.topology, routes, run.view(values, mail));
  const ran = lone ? [lone.node] : [...new Set(finished.map((task) => task.node))];
  if (restoreBytes(at.values)) throw mutationError(`The node "${ran.join('" or "')}"`);
  const writes = run.asNode ? ownWrites(finished) : undefined;
  return { source: "loop", step: at.step + 1, values, next, waiting, ran, writes, mail: mail || undefined };
}

const ownWrites = (finished: readonly Finished[]) =>
  finished.flatMap(({ node, writes }) => (node === START ? [] : writes));

/**
 * A step is stored before the next begins, and before anyone hears of it. Between two steps of pure nodes that
 * nobody watches, it can share the next write: a crash would lose only what the journal can give again.
 */
function store({ journal, session, streams, graph, caller }: Run, from: Position, to: Position) {
  const { writer } = session;
  if (!journal || !writer) return undefined;
  const canWait = streams.length === 0 && to.next.length > 0 && isPure(graph, from) && isPure(graph, to);
  if (!canWait) return caller ? writer.flush() : writer.flushNow();
  writer.putOff();
  return undefined;
}

const isPure = ({ topology }: RunnableGraph, { next }: Position) =>
  next.every(({ node }) => placeOf(topology, node).pure);

/** Adds the step's checkpoint to the journal. */
function commit(run: Run, at: Position, finished: readonly Finished[], mail: boolean): Position {
  try {
    return moveTo(run, at.checkpoint, advance(run, at, finished, mail));
  } catch (error) {
    // Tasks with siblings were stored as each finished. A write that fails stops the run by itself.
    if (finished.length === 1) keepResult(run, at, finished[0] as Finished)?.catch(() => {});
    throw explainMutation(error, "A junction's router or a `when`");
  }
}
