import { withRetries } from "../effects/retry.js";
import { StateMutationError } from "../errors.js";
import { tracer } from "../inspect/trace.js";
import type { Pause, Task } from "../journal/entries.js";
import { toFailure } from "../journal/failure.js";
import { announceResult, announceStart, announceStop } from "../streams/announce.js";
import { restoreBytes } from "../values/bytes.js";
import { explainMutation, mutationError } from "../values/read-only.js";
import { seal } from "../values/seal.js";
import { type Awaitable, isThenable } from "../waiting.js";
import { ParentCommand } from "./control-flow.js";
import { leave, type Route } from "./plan.js";
import type { Position } from "./position.js";
import { keepResult, OwnWrites, type Result, readResult, storedResult } from "./result.js";
import type { Run } from "./run.js";
import { ROUTING, Scope } from "./scope.js";
import { applyWrites, pick, type Values, type Write } from "./state.js";
import { type Place, placeOf } from "./topology.js";

export interface Finished extends Result {
  readonly status: "finished";
  readonly routes: readonly Route[];
  /** The step's starting state with this task's writes, if that had to be worked out. */
  readonly values?: Values;
}

export type Settled =
  | Finished
  | { status: "paused"; pauses: readonly Pause[] }
  | { status: "failed"; node: string; error: unknown }
  | { status: "cut off" };

/** How a task ended. One with siblings counts as finished only after the write that stores it. */
export type Ended = Settled | { status: "storing"; task: Finished; write: Promise<void> };

/**
 * Runs one node and then its routers, unless the journal has their outcome already. It never throws.
 * Each stage leads straight into the next, so a task that waits for nothing makes no promise.
 */
export function runTask(run: Run, at: Position, task: Task): Awaitable<Ended> {
  const record = run.session.replayer ? undefined : run.journal?.tasks.get(task.id);
  const stored = storedResult(at, task, record?.result);
  if (stored?.routes) return withRoutes(stored, stored.routes);
  if (record?.pauses && stillUnanswered(run, task, record.pauses)) return { status: "paused", pauses: record.pauses };
  announceStart(run, at, task);
  return stored ? runRouters(new Scope(run, at, task, ROUTING), stored) : runNode(new Scope(run, at, task));
}

/** When a resume answers other questions, a task that would only ask its own again is left alone. */
function stillUnanswered({ session, journal }: Run, task: Task, pauses: readonly Pause[]): boolean {
  const { answers } = session;
  if (!answers || pauses.length === 0 || pauses.some(({ id }) => answers.has(id))) return false;
  return journal?.pendingPauses([task]).length === pauses.length;
}

function runNode(scope: Scope): Awaitable<Ended> {
  try {
    const place = placeOf(scope.run.graph.topology, scope.task.node);
    const returned = place.retryPolicy
      ? withRetries(scope, place.retryPolicy, () => callNode(scope, place))
      : callNode(scope, place);
    if (!isThenable(returned)) return takeResult(scope, returned);
    return scope.promiseOf(returned).then(
      (value) => takeResult(scope, value),
      // A subgraph that leaves by `Command.PARENT` throws its command, which is then this node's result.
      (error) => (error instanceof ParentCommand ? takeResult(scope, error.commands) : stop(scope, error)),
    );
  } catch (error) {
    return stop(scope, error);
  }
}

function callNode(scope: Scope, { action, inputKeys, name }: Place): unknown {
  const { run, at, task } = scope;
  const given = task.send ? task.send.args : at.values;
  // Only `START` has no action. Its input is the run's, as writes.
  if (!action) return new OwnWrites(given as Write[]);
  const input = inputKeys && !task.send ? seal(pick(at.values, inputKeys), "input") : given;
  const work = () =>
    typeof action === "function" ? action(input as never, run.config) : action.runAsNode(scope, input);
  return scope.enter(tracer ? () => tracer?.({ kind: "node", name, step: at.step + 1 }, work) : work);
}

function takeResult(scope: Scope, returned: unknown): Awaitable<Ended> {
  const { run, at, task } = scope;
  if (scope.pending > 0) return scope.idle().then(() => takeResult(scope, returned));
  if (scope.pauses) return stop(scope);
  try {
    return runRouters(new Scope(run, at, task, ROUTING), readResult(run, at, task, returned));
  } catch (error) {
    return stop(scope, error);
  }
}

function runRouters(scope: Scope, result: Result): Awaitable<Ended> {
  const { run, at, task } = scope;
  const { topology } = run.graph;
  // Besides its edges, a task leads where its `goto` says, or else on to the place it was inserted at.
  const held = result.goto.length > 0 ? [...result.goto] : (task.held ?? topology.onward.get(task.node));
  try {
    // Routers see their own node's writes. A task without siblings thereby folds the whole step.
    const folds = at.next.length === 1 || looksAtState(placeOf(topology, task.node), held);
    const values = folds ? applyWrites(run, at.values, [result]) : undefined;
    const routes = route(scope, result, held, values ?? at.values);
    if (Array.isArray(routes)) return conclude(scope, withRoutes(result, routes, values));
    return routes.then(
      (ready) => conclude(scope, withRoutes(result, ready, values)),
      (error) => stop(scope, error),
    );
  } catch (error) {
    return stop(scope, error);
  }
}

const looksAtState = ({ routers, after }: Place, held: readonly Route[] = []) =>
  routers.length > 0 || after.length > 0 || held.some((route) => route.leaving !== undefined);

/** Asks the routers. If one takes time or throws, the node's result is stored first, so that it never runs again. */
function route(scope: Scope, result: Result, held: Route[] | undefined, values: Values): Awaitable<Route[]> {
  const { run, at, task } = scope;
  try {
    const routes = scope.enter(() => leave(run.graph.topology, { node: task.node, held }, run.view(values)));
    return Array.isArray(routes) ? routes : Promise.all([routes, keepResult(run, at, result)]).then(([ready]) => ready);
  } catch (error) {
    return Promise.resolve(keepResult(run, at, result)).then(() => Promise.reject(error));
  }
}

function withRoutes({ id, node, writes, goto }: Result, routes: readonly Route[], values?: Values): Finished {
  return { status: "finished", id, node, writes, goto, routes, values };
}

function conclude(scope: Scope, task: Finished): Awaitable<Ended> {
  if (scope.pauses) return stop(scope);
  return scope.at.next.length === 1 ? task : storeAhead(scope, task);
}

/** A task with siblings is stored and announced at once, since its step may not commit. */
function storeAhead(scope: Scope, task: Finished): Awaitable<Ended> {
  const { run, at } = scope;
  try {
    const write = keepResult(run, at, task);
    if (write) return { status: "storing", task, write };
    announceResult(run, at, task);
    return task;
  } catch (error) {
    return stop(scope, error);
  }
}

/** Notes why a task did not finish. A question outweighs an error, since the node may have caught it and stumbled. */
async function stop(scope: Scope, thrown?: unknown): Promise<Settled> {
  const { run, at, task } = scope;
  const author = `The node "${task.node}"`;
  const aborted = run.stopped;
  let error = explainMutation(thrown, author);
  if (!scope.pauses) run.fail(error);
  await scope.idle();
  const { pauses } = scope;
  if (restoreBytes(at.values) && !(error instanceof StateMutationError)) error = mutationError(author, error);
  try {
    if (pauses) scope.record({ type: "pause", task: task.id, pauses });
    else if (!aborted && !(error instanceof ParentCommand))
      scope.record({ type: "error", task: task.id, error: toFailure(error) });
  } catch (unrecorded) {
    run.fail(unrecorded);
    return { status: "failed", node: task.node, error: unrecorded };
  }
  announceStop(run, at, task, pauses, error);
  return pauses ? { status: "paused", pauses } : { status: "failed", node: task.node, error };
}
