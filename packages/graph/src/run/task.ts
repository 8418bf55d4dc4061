import { Command, START } from "../control.js";
import { InvalidGraphError, InvalidUpdateError, StateMutationError } from "../errors.js";
import type { Pause, ResultEntry, Task } from "../journal/entries.js";
import { leave, type Route, toRoute } from "../plan.js";
import { applyWrites, pick, refuseConflicts, toWrites, type Values, type Write } from "../state.js";
import { type Place, placeOf } from "../topology.js";
import { tracer } from "../trace.js";
import { restoreBytes } from "../values/bytes.js";
import { diff } from "../values/diff.js";
import { applyPatches } from "../values/patch.js";
import { getKey } from "../values/path.js";
import { explainMutation, mutationError } from "../values/read-only.js";
import { seal } from "../values/seal.js";
import { announceResult, announceStart, announceStop } from "./announce.js";
import { type Position, packRoutes, unpackRoutes } from "./position.js";
import { withRetries } from "./retry.js";
import type { Run } from "./run.js";
import { OwnWrites, ParentCommand, ROUTING, Scope, toFailure } from "./scope.js";

/** What a node gave. */
export interface Result {
  readonly id: number;
  readonly node: string;
  readonly writes: readonly Write[];
  readonly goto: readonly Route[];
  readonly routes?: readonly Route[];
}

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
      let returned = place.retryPolicy
        ? withRetries(scope, place.retryPolicy, () => callNode(scope, place))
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
    const onward =
      result.goto.length > 0 ? [...result.goto] : (task.held ?? run.graph.topology.onward.get(task.node) ?? []);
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
  if (!action) return new OwnWrites(given as Write[]);
  const input = inputKeys && !task.send ? seal(pick(at.values, inputKeys), "input") : given;
  const call = () =>
    typeof action === "function" ? action(input as never, run.config) : action.runAsNode(scope, input);
  return scope.enter(tracer ? () => tracer?.({ kind: "node", name, step: at.step + 1 }, call) : call);
}

const isThenable = (value: unknown) => typeof (value as PromiseLike<unknown> | undefined)?.then === "function";

/** A subgraph that leaves by `Command.PARENT` throws its command, which is then this node's result. */
function takeParentCommand(error: unknown): readonly Command[] {
  if (error instanceof ParentCommand) return error.commands;
  throw error;
}

function readResult(run: Run, at: Position, { id, node, send }: Task, returned: unknown): Result {
  if (restoreBytes(at.values) || restoreBytes(send?.args)) throw mutationError(`The node "${node}"`);
  if (returned instanceof OwnWrites) return { id, node, writes: returned.writes, goto: [] };
  const author = `The node "${node}"`;
  const read = (part: unknown): Result => {
    if (!(part instanceof Command)) return { id, node, writes: toWrites(run, part, author), goto: [] };
    const goto = part.goto.map((target) => toRoute(run.graph.topology, target, node, run.storable));
    return { id, node, writes: toWrites(run, part.update, author), goto };
  };
  if (returned instanceof Command || Array.isArray(returned))
    checkCommands(run, Array.isArray(returned) ? returned : [returned], author);
  if (!Array.isArray(returned) || !returned.some((part) => part instanceof Command)) return read(returned);
  const results = returned.map(read);
  refuseConflicts(run.fields, results);
  const all = { id, node, writes: [] as Write[], goto: [] as Route[] };
  for (const { writes, goto } of results) {
    for (const write of writes) all.writes.push(write);
    for (const route of goto) all.goto.push(route);
  }
  return all;
}

function checkCommands(run: Run, parts: readonly unknown[], author: string): void {
  const forParent: Command[] = [];
  for (const { resume, graph, update, goto } of parts.filter((part) => part instanceof Command)) {
    if (resume !== undefined)
      throw new InvalidUpdateError(`${author} returned a resume, which only invoke and stream take.`);
    if (graph === Command.PARENT && run.caller) forParent.push(new Command({ update, goto }));
    else if (graph !== undefined)
      throw new InvalidGraphError(`${author} returned a Command for "${graph}", but this graph has no such parent.`);
  }
  if (forParent.length > 0) throw new ParentCommand(forParent);
}

const looksAtState = ({ routers, after }: Place, onward: readonly Route[]) =>
  routers.length > 0 || after.length > 0 || onward.some((route) => route.leaving !== undefined);

/** Asks the routers. If one takes time or throws, the node's result is stored first, so that it never runs again. */
function route(scope: Scope, result: Result, held: Route[], values: Values): Route[] | Promise<Route[]> {
  const { run, at, task } = scope;
  const { topology } = run.graph;
  try {
    const view = { values, config: run.config, storable: run.storable };
    const routes = scope.enter(() => leave(topology, { node: task.node, held }, view));
    return Array.isArray(routes) ? routes : Promise.all([routes, keepResult(run, at, result)]).then(([ready]) => ready);
  } catch (error) {
    return Promise.resolve(keepResult(run, at, result)).then(() => Promise.reject(error));
  }
}

export function keepResult(run: Run, { values }: Position, result: Result): Promise<void> | undefined {
  const { writer } = run.session;
  if (!run.journal || !writer || result.node === START) return undefined;
  const writes = result.writes.map(({ key, value, overwrite }) => {
    const replaces = overwrite || !run.fields.get(key)?.reducer;
    const patch = replaces ? diff(getKey(values, key), value) : { set: value };
    return overwrite ? { key, patch, overwrite } : { key, patch };
  });
  const routes = result.routes && packRoutes(result.routes, values);
  writer.add({ type: "result", task: result.id, writes, goto: packRoutes(result.goto, values), routes });
  return writer.flush();
}

export function storedResult(
  { values }: Position,
  { id, node, applied }: Task,
  entry?: ResultEntry,
): Result | undefined {
  if (applied) return { id, node, writes: [], ...applied };
  if (!entry) return undefined;
  const writes = entry.writes.map(({ patch, ...write }) => ({
    ...write,
    value: applyPatches(getKey(values, write.key), [patch]),
  }));
  return {
    id,
    node,
    writes,
    goto: unpackRoutes(entry.goto, values),
    routes: entry.routes && unpackRoutes(entry.routes, values),
  };
}

/** Notes why a task did not finish. A question outweighs an error, since the node may have caught it and stumbled. */
async function stop(scope: Scope, error: unknown): Promise<Settled> {
  const { run, at, task } = scope;
  const aborted = run.stopper.signal.aborted;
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
