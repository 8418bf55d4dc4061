import { matchAnswers } from "../effects/interrupt.js";
import { InvalidGraphError, InvalidResumeError, InvalidUpdateError } from "../errors.js";
import type { Checkpoint, Journal } from "../journal/journal.js";
import { validate } from "../schema.js";
import { announceCheckpoint, announceValues } from "../streams/announce.js";
import { branchAt, isUnderWay } from "../threads/branch.js";
import { applyUpdate } from "../threads/stopped-step.js";
import { isRecord } from "../values/path.js";
import { describeType } from "../values/seal.js";
import { Command, START } from "./control.js";
import { planStep, type Route, toRoute } from "./plan.js";
import { blankPosition, moveTo, type Position, positionAt } from "./position.js";
import type { Run } from "./run.js";
import { pick, startOfRun, toWrites, type Write, withDefaults } from "./state.js";

// Nothing here flushes, so an input or an answer that is refused leaves the thread as it was.

/** Where a root graph's call starts: with new input, or where the thread stopped. */
export function begin(run: Run, input: unknown): Position {
  const from = startingPoint(run);
  if (input instanceof Command) return obey(run, from, input);
  if (input !== null && input !== undefined) return takeInput(run, from, input, from !== run.journal?.head);
  if (!from) {
    const why = run.journal ? `the thread "${run.journal.threadId}" is empty` : "the graph has no checkpointer";
    throw new InvalidResumeError(`A null input goes on with a saved run, but ${why}. Pass an object to start one.`);
  }
  const at = from === run.journal?.head ? reopen(run, from) : fork(run, reopen(run, from));
  announceValues(run, at.values);
  return at;
}

/** The root checkpoint that the config names. One inside a subgraph that has since moved on is forked first. */
function startingPoint({ session: { config, journal, writer } }: Run): Checkpoint | undefined {
  const id = config.configurable?.checkpoint_id;
  if (id === undefined || !writer) return journal?.head;
  const named = writer.journal.checkpoint(id);
  if (!named.ns) return named;
  if (named !== named.call?.head || !isUnderWay(writer.journal, named)) branchAt(writer, named, {});
  return writer.journal.head;
}

/** New input abandons whatever was pending, and is the result of a task called `START`. */
export function takeInput(run: Run, from: Checkpoint | undefined, input: unknown, forks = false): Position {
  const task = { node: START, send: { args: checkInput(run, input) } };
  const values = startOfRun(run, from?.state.hold() ?? {});
  // A subgraph is given its input again on every resume, so it need not store it.
  const next = [run.caller ? { node: START } : task];
  const at = moveTo(run, from, {
    source: "input",
    step: from ? from.entry.step + 1 : -1,
    values,
    next,
    waiting: [],
    forks,
  });
  announceCheckpoint(run, at);
  return { ...at, next: at.next.map(({ id }) => ({ ...task, id })) };
}

/** The input as writes. */
export function checkInput(run: Run, input: unknown): Write[] {
  const { inputKeys, inputSchema, outputKeys } = run.graph.topology;
  if (!isRecord(input))
    throw new InvalidUpdateError(`The input is ${describeType(input)}. Give an object of state keys.`);
  const checked = inputSchema && validate(inputSchema, input);
  if (checked?.problem !== undefined)
    throw new InvalidUpdateError(`The input does not fit its schema: ${checked.problem}.`);
  const heldIn = run.asNode && !run.caller?.task.send ? run.caller?.run.fields : undefined;
  const writes = toWrites(run, inputKeys ? pick(input, inputKeys) : input, "The input", heldIn);
  if (!heldIn || run.graph.checkpointer !== true) return writes;
  // A node that keeps its state has handed its writes up, so what its parent now has holds them already.
  return writes.map((write) => ((outputKeys?.includes(write.key) ?? true) ? { ...write, overwrite: true } : write));
}

/** A stored position, ready to run on today's graph. */
export function reopen(run: Run, checkpoint: Checkpoint): Position {
  const at = positionAt(checkpoint, checkpoint.state.hold());
  const gone = [...at.next, ...at.waiting].find(({ node }) => !run.graph.topology.places.has(node));
  if (!gone) return { ...at, values: withDefaults(run, at.values) };
  throw new InvalidGraphError(
    `The thread "${run.journal?.threadId}" waits on the node "${gone.node}", which this graph no longer has. ` +
      "Put the node back, move on with updateState(config, values, asNode), or send new input.",
  );
}

/** A new branch from an old position. Its tasks are new, so it inherits no unfinished work. */
function fork(run: Run, at: Position): Position {
  const next = at.next.map(({ id: _, ...route }) => route);
  return moveTo(run, at.checkpoint, {
    ...at,
    source: "fork",
    step: at.step + 1,
    ran: at.checkpoint?.entry.ran,
    next,
    forks: true,
  });
}

/** A `Command` as input brings answers, or changes the state and adds to what runs next, or both. */
function obey(run: Run, named: Checkpoint | undefined, command: Command): Position {
  const changes = command.update !== undefined || command.goto.length > 0;
  if (command.graph !== undefined || (command.resume === undefined && !changes)) {
    throw new InvalidResumeError("A Command given as input needs resume, update or goto, and no graph.");
  }
  const from = command.resume === undefined ? named : takeAnswers(run, named, command.resume);
  let at = from ? reopen(run, from) : blankPosition(run);
  if (from !== run.journal?.head) at = fork(run, at);
  if (changes) at = redirect(run, at, command);
  announceValues(run, at.values);
  return at;
}

/** Matches `resume` to the pending questions, and gives the checkpoint that asks them. */
function takeAnswers({ journal, session }: Run, named: Checkpoint | undefined, resume: unknown) {
  if (journal && !ranOnUnasked(journal, named)) {
    throw new InvalidResumeError(
      "That checkpoint is not the thread's head. Fork from it with invoke(null, config), then answer.",
    );
  }
  session.answers = matchAnswers(resume, journal?.pendingPauses() ?? []);
  return journal?.head;
}

/** Whether the run from `from` came straight to the head, so that an answer sent with its config cannot be a stale one. */
function ranOnUnasked(journal: Journal, from: Checkpoint | undefined): boolean {
  for (let at = journal.head; at && at !== from; at = at.parent) {
    if (at.entry.source === "fork") return at.parent === from;
    const asked = at.parent?.entry.next.some(({ id }) => journal.tasks.get(id)?.pauses);
    if (asked || at.entry.source !== "loop") return false;
  }
  return true;
}

function redirect(run: Run, at: Position, { update, goto }: Command): Position {
  const { topology } = run.graph;
  const { values, next: pending } = applyUpdate(run, at, toWrites(run, update, "The Command"));
  const routes = goto.map((target) => toRoute(topology, target, "The Command", run.storable));
  const planned = planStep(topology, routes, run.view(values));
  const isNew = ({ node, send }: Route) => send || !pending.some((task) => task.node === node && !task.send);
  return moveTo(run, at.checkpoint, {
    source: "update",
    step: at.step,
    ran: at.checkpoint?.entry.ran,
    values,
    next: [...pending, ...planned.next.filter(isNew)],
    waiting: [...at.waiting, ...planned.waiting],
  });
}
