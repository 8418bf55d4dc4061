import { withRetries } from "../effects/retry.js";
import { StateMutationError } from "../errors.js";
import { tracer } from "../inspect/trace.js";
import type { Pause, Task } from "../journal/entries.js";
import { toFailure } from "../journal/failure.js";
import { announceResult, announceStart, announceStop } from "../streams/announce.js";
import { restoreBytes } from "../values/bytes.js";
import { explainMutation, mutationError } from "../values/read-only.js";
import { seal } from "../values/seal.js";
import { isThenable } from "../waiting.js";
import type { Command } from "./control.js";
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

/** Runs one node and its routers, unless the journal has their outcome already. It never rejects. */
export async function runTask(run: Run, at: Position, task: Task): Promise<Settled> {
  const record = run.session.replayer ? undefined : run.journal?.tasks.get(task.id);
  let result = storedResult(at, task, record?.result);
  if (result?.routes) return finish(result, result.routes);
  if (record?.pauses && stillUnanswered(run, task, record.pauses)) return { status: "paused", pauses: record.pauses };

  const place = placeOf(run.graph.topology, task.node);
  let scope = new Scope(run, at, task);
  announceStart(run, at, task);
  try {
    if (!result) {
      const { retryPolicy } = place;
      let returned = retryPolicy
        ? withRetries(scope, retryPolicy, () => callNode(scope, place))
        : callNode(scope, place);
      try {
        if (isThenable(returned)) returned = await returned;
      } catch (error) {
        returned = takeParentCommand(error);
      }
      if (scope.busy) await scope.idle();
      if (scope.pauses) return await stop(scope, undefined);
      result = readResult(run, at, task, returned);
    }
    const alone = at.next.length === 1;
    const onward = onwardFrom(run, task, result);
    // Routers see their own node's writes. A task without siblings thereby folds the whole step.
    const values = alone || looksAtState(place, onward) ? applyWrites(run, at.values, [result]) : undefined;
    scope = new Scope(run, at, task, ROUTING);
    const routing = route(scope, result, onward, values ?? at.values);
    const finished = finish(result, Array.isArray(routing) ? routing : await routing, values);
    if (scope.pauses) return await stop(scope, undefined);
    if (alone) return finished;
    if (run.journal) await keepResult(run, at, finished);
    announceResult(run, at, finished);
    return finished;
  } catch (error) {
    return stop(scope, explainMutation(error, `The node "${task.node}"`));
  }
}

function finish({ id, node, writes, goto }: Result, routes: readonly Route[], values?: Values): Finished {
  return { status: "finished", id, node, writes, goto, routes, values };
}

/** When a resume answers other questions, a task that would only ask its own again is left alone. */
function stillUnanswered({ session, journal }: Run, task: Task, pauses: readonly Pause[]): boolean {
  const { answers } = session;
  if (!answers || pauses.length === 0 || pauses.some(({ id }) => answers.has(id))) return false;
  return journal?.pendingPauses([task]).length === pauses.length;
}

function callNode(scope: Scope, { action, inputKeys, name }: Place): unknown {
  const { run, at, task } = scope;
  const given = task.send ? task.send.args : at.values;
  // Only `START` has no action. Its input is the run's, as writes.
  if (!action) return new OwnWrites(given as Write[]);
  const input = inputKeys && !task.send ? seal(pick(at.values, inputKeys), "input") : given;
  const call = () =>
    typeof action === "function" ? action(input as never, run.config) : action.runAsNode(scope, input);
  return scope.enter(tracer ? () => tracer?.({ kind: "node", name, step: at.step + 1 }, call) : call);
}

/** A subgraph that leaves by `Command.PARENT` throws its command, which is then this node's result. */
function takeParentCommand(error: unknown): readonly Command[] {
  if (error instanceof ParentCommand) return error.commands;
  throw error;
}

/** Where a task leads besides its edges: where its `goto` says, or else on to the place it was inserted at. */
function onwardFrom({ graph }: Run, { node, held }: Task, { goto }: Result): Route[] {
  return goto.length > 0 ? [...goto] : (held ?? graph.topology.onward.get(node) ?? []);
}

const looksAtState = ({ routers, after }: Place, onward: readonly Route[]) =>
  routers.length > 0 || after.length > 0 || onward.some((route) => route.leaving !== undefined);

/** Asks the routers. If one takes time or throws, the node's result is stored first, so that it never runs again. */
function route(scope: Scope, result: Result, held: Route[], values: Values): Route[] | Promise<Route[]> {
  const { run, at, task } = scope;
  const { topology } = run.graph;
  try {
    const routes = scope.enter(() => leave(topology, { node: task.node, held }, run.view(values)));
    return Array.isArray(routes) ? routes : Promise.all([routes, keepResult(run, at, result)]).then(([ready]) => ready);
  } catch (error) {
    return Promise.resolve(keepResult(run, at, result)).then(() => Promise.reject(error));
  }
}

/** Notes why a task did not finish. A question outweighs an error, since the node may have caught it and stumbled. */
async function stop(scope: Scope, error: unknown): Promise<Settled> {
  const { run, at, task } = scope;
  const aborted = run.stopped;
  if (!scope.pauses) run.fail(error);
  await scope.idle();
  const { pauses } = scope;
  if (restoreBytes(at.values) && !(error instanceof StateMutationError))
    error = mutationError(`The node "${task.node}"`, error);
  try {
    if (pauses) scope.record({ type: "pause", task: task.id, pauses });
    else if (!aborted && !(error instanceof ParentCommand))
      scope.record({ type: "error", task: task.id, error: toFailure(error) });
  } catch (unrecorded) {
    return { status: "failed", node: task.node, error: unrecorded };
  }
  announceStop(run, at, task, pauses, error);
  return pauses ? { status: "paused", pauses } : { status: "failed", node: task.node, error };
}
