import { checkInput, reopen, takeInput } from "../core/begin.js";
import type { RunnableGraph } from "../core/compiled.js";
import type { RunConfig } from "../core/config.js";
import { Overwrite, START } from "../core/control.js";
import { isControlFlow } from "../core/control-flow.js";
import { type Outcome, runLoop } from "../core/loop.js";
import { type Position, writesUpTo } from "../core/position.js";
import { OwnWrites } from "../core/result.js";
import { type Placement, Run } from "../core/run.js";
import { Scope } from "../core/scope.js";
import { pick, toWrites, type Values, type Write } from "../core/state.js";
import { type AbandonedEffect, effectsAfter } from "../effects/abandoned.js";
import type { EffectSpec } from "../effects/effect.js";
import { beginEffect, candidatesFor, claim, claimEffect } from "../effects/lookup.js";
import { effectsOnTrail } from "../effects/trail.js";
import { InvalidResumeError } from "../errors.js";
import { tracer } from "../inspect/trace.js";
import type { StatusEntry } from "../journal/entries.js";
import { toFailure } from "../journal/failure.js";
import type { Effect } from "../journal/journal.js";
import { ignoringIdsAndTimes } from "../replay/tolerance.js";
import { equal } from "../values/compare.js";
import { isRecord } from "../values/path.js";
import { forwardAbort } from "../waiting.js";
import { memberCheckpoint } from "./members.js";

/** Runs a graph that is itself a node. Only what its own nodes wrote reaches the parent. */
export async function runAsNode(
  graph: RunnableGraph,
  caller: Scope,
  state: unknown,
  config: RunConfig,
): Promise<OwnWrites> {
  const { fields, inputKeys = fields.keys(), outputKeys } = graph.topology;
  const input = isRecord(state) ? pick(state, inputKeys) : state;
  const { values, writes = [] } = await callSubgraph(graph, caller, input, config, { asNode: true });
  const shared = writes.filter(({ key }) => caller.run.fields.has(key) && (outputKeys?.includes(key) ?? true));
  // Where only one side has a reducer, single writes would mean nothing there, so the final value goes.
  const bothReduce = ({ key }: Write) => fields.get(key)?.reducer && caller.run.fields.get(key)?.reducer;
  const replaced = shared.filter((write) => !bothReduce(write)).map(({ key }) => key);
  const finals = toWrites(caller.run, pick(values, replaced), `The node "${caller.task.node}"`, fields);
  return new OwnWrites([...shared.filter(bothReduce), ...finals]);
}

/** Runs a graph inside a task of another. If it pauses, so does the caller. */
export function callSubgraph(
  graph: RunnableGraph,
  caller: Scope,
  input: unknown,
  config: RunConfig,
  how: Pick<Placement, "asNode" | "stream"> = {},
): Promise<Outcome> {
  const { run: parent, task } = caller;
  parent.throwIfStopped();
  if (caller.blocked) throw caller.pause([]);
  // A graph that is the node is known by its task, so that it goes on even if the state was updated meanwhile.
  const spec = { kind: "graph", name: graph.name ?? task.node, input: how.asNode ? undefined : asData(input) };
  const call = parent.journal && graph.checkpointer !== false ? findCall(caller, spec) : undefined;
  const keepsNamespace = call !== undefined && graph.checkpointer === true;
  const member = spec.name === task.node ? task.node : `${task.node}/${spec.name}`;
  const segment = keepsNamespace ? member : `${task.node}:${call?.entry.id ?? ++parent.session.lastTaskId}`;
  const run = new Run(graph, parent.session, config, {
    caller,
    namespace: [...parent.namespace, segment],
    call,
    ...how,
  });
  caller.called = { run, input: spec.input };
  const go = () => runSubgraph(run, caller, input, config.signal);
  return caller.track(keepsNamespace ? run.session.turns.take(run, caller, go) : go());
}

/** An input as the journal can keep it. */
function asData(input: unknown): unknown {
  if (!isRecord(input) || !Object.values(input).some((value) => value instanceof Overwrite)) return input;
  const entries = Object.entries(input).map(([key, value]) => [key, value instanceof Overwrite ? value.value : value]);
  return Object.fromEntries(entries);
}

/** The recorded call that this one goes on with, or else a new one. */
function findCall(caller: Scope, spec: EffectSpec): Effect | undefined {
  const found = claimEffect(caller, spec);
  const unclaimed = candidatesFor(caller, spec);
  if (found || caller.run.session.replayer) return found ?? claim(caller, unclaimed[0]);
  if (caller.guessed?.some(({ input }) => equal(input.value, spec.input))) {
    throw new InvalidResumeError(
      `The node "${caller.task.node}" made its calls of "${spec.name}" in another order than before it paused, and one ` +
        "was taken for another. The step was not stored. invoke(null, config) runs it again with the calls told apart.",
    );
  }
  // A call that waits for an answer is the same call if it is the only one, or has new ids and times only.
  const waiting = unclaimed.find(({ head, entry: { at }, input }) => {
    if (!head || caller.run.journal?.pendingPauses(head.entry.next).length === 0) return false;
    const tolerance = ignoringIdsAndTimes({
      recorded: [caller.at.checkpoint?.entry.at ?? at, at],
      replayed: [at, Date.now()],
    });
    return unclaimed.length === 1 || equal(input.value, spec.input, tolerance);
  });
  if (waiting) caller.guessed = [...(caller.guessed ?? []), waiting];
  return claim(caller, waiting) ?? beginEffect(caller, spec);
}

async function runSubgraph(run: Run, caller: Scope, input: unknown, signal?: AbortSignal): Promise<Outcome> {
  const undo = [caller.run.stopper.signal, signal].map((outer) => forwardAbort(outer, run.stopper));
  try {
    const { graph, namespace, session } = run;
    const work = () => session.replayer?.subgraph(run, input) ?? resumeOrStart(run, caller, input);
    const outcome = await (tracer ? tracer({ kind: "run", name: graph.name, namespace }, work) : work());
    if (outcome.pauses) throw caller.pause(outcome.pauses);
    noteEnd(run, { status: "done" });
    return outcome;
  } catch (error) {
    const stopped = isControlFlow(error) || caller.run.stopped;
    caller.failed = (caller.failed ?? new Map()).set(error, run);
    if (!stopped) noteEnd(run, { status: "failed", error: toFailure(error) });
    throw error;
  } finally {
    for (const stopListening of undo) stopListening();
  }
}

/** In the node or tool that called it, the last state of the subgraph that threw `error`. */
export function stateAtFailure(error: unknown): Values | undefined {
  return Scope.current()?.failed?.get(error)?.values;
}

/** There too, the effects of the step that it failed in. Without a checkpointer, only those with a key. */
export function effectsAtFailure(error: unknown): AbandonedEffect[] {
  const scope = Scope.current();
  const run = scope?.failed?.get(error);
  if (!scope || !run) return [];
  scope.salvages = true;
  return run.journal && run.call?.head ? effectsAfter(run.journal, run.call.head) : effectsOnTrail(run);
}

/** The input that `graph` first got, if the calling node or tool runs again and that call is about to go on. */
export function resumedInput(graph: RunnableGraph): unknown {
  const scope = Scope.current();
  return scope && candidatesFor(scope, { kind: "graph", name: graph.name ?? scope.task.node })[0]?.input.value;
}

function noteEnd({ call, caller }: Run, end: Pick<StatusEntry, "status" | "error">): void {
  if (!call || call.status === "done") return;
  caller?.record({ type: "status", effect: call.entry.id, ...end, ms: Date.now() - call.entry.at });
}

async function resumeOrStart(run: Run, caller: Scope, input: unknown): Promise<Outcome> {
  const head = run.call?.head;
  if (!head) return runLoop(run, takeInput(run, memberCheckpoint(run, caller), input));
  const outcome = await runLoop(run, withInput(run, reopen(run, head), input));
  return run.asNode ? { ...outcome, writes: [...writesUpTo(head), ...(outcome.writes ?? [])] } : outcome;
}

/** Gives the input back to a subgraph's `START` task, which does not store it. */
export function withInput(run: Run, at: Position, input: unknown): Position {
  if (at.next[0]?.node !== START) return at;
  return { ...at, next: at.next.map((task) => ({ ...task, send: { args: checkInput(run, input) } })) };
}
