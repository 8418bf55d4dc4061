import { InvalidGraphError, InvalidUpdateError } from "../errors.js";
import type { ResultEntry, Task } from "../journal/entries.js";
import { packRoutes, unpackRoutes } from "../journal/packed-routes.js";
import { restoreBytes } from "../values/bytes.js";
import { diff } from "../values/diff.js";
import { applyPatches } from "../values/patch.js";
import { getKey } from "../values/path.js";
import { mutationError } from "../values/read-only.js";
import { Command, START } from "./control.js";
import { ParentCommand } from "./control-flow.js";
import { type Route, toRoute } from "./plan.js";
import type { Position } from "./position.js";
import type { Run } from "./run.js";
import { refuseConflicts, toWrites, type Values, type Write } from "./state.js";

/** What a node gave. */
export interface Result {
  readonly id: number;
  readonly node: string;
  readonly writes: readonly Write[];
  readonly goto: readonly Route[];
  readonly routes?: readonly Route[];
}

/** The result of `START`, or of a graph used as a node: writes that are checked already. */
export class OwnWrites {
  constructor(readonly writes: readonly Write[]) {}
}

/** Checks what a node returned: an update, a `Command`, or a list of both. */
export function readResult(run: Run, at: Position, { id, node, send }: Task, returned: unknown): Result {
  const author = `The node "${node}"`;
  if (restoreBytes(at.values) || restoreBytes(send?.args)) throw mutationError(author);
  if (returned instanceof OwnWrites) return { id, node, writes: returned.writes, goto: [] };
  if (isCommand(returned)) return readCommands(run, id, node, [returned]);
  if (Array.isArray(returned) && returned.some(isCommand)) return readCommands(run, id, node, returned);
  return { id, node, writes: toWrites(run, returned, author), goto: [] };
}

function readCommands(run: Run, id: number, node: string, parts: readonly unknown[]): Result {
  const author = `The node "${node}"`;
  checkCommands(run, parts.filter(isCommand), author);
  const writes: Write[] = [];
  const goto: Route[] = [];
  const updates = parts.map((part) => {
    if (!isCommand(part)) return { node, writes: toWrites(run, part, author) };
    for (const target of part.goto) goto.push(toRoute(run.graph.topology, target, node, run.storable));
    return { node, writes: toWrites(run, part.update, author) };
  });
  refuseConflicts(run.fields, updates);
  for (const update of updates) for (const write of update.writes) writes.push(write);
  return { id, node, writes, goto };
}

const isCommand = (part: unknown) => part instanceof Command;

/** Refuses what a node may not command, and throws what is meant for the parent graph. */
function checkCommands(run: Run, commands: readonly Command[], author: string): void {
  const forParent: Command[] = [];
  for (const { resume, graph, update, goto } of commands) {
    if (resume !== undefined)
      throw new InvalidUpdateError(`${author} returned a resume, which only invoke and stream take.`);
    if (graph === Command.PARENT && run.caller) forParent.push(new Command({ update, goto }));
    else if (graph !== undefined)
      throw new InvalidGraphError(`${author} returned a Command for "${graph}", but this graph has no such parent.`);
  }
  if (forParent.length > 0) throw new ParentCommand(forParent);
}

/** Stores a result ahead of its step, so that the node does not run again if the step stops short. */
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

/** The result that `keepResult` stored, if any. */
export function storedResult({ values }: Position, task: Task, entry?: ResultEntry): Result | undefined {
  if (task.applied) return { id: task.id, node: task.node, writes: [], ...task.applied };
  return entry && unpackResult(values, task, entry);
}

function unpackResult(values: Values, { id, node }: Task, entry: ResultEntry): Result {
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
