import { type CallOutcome, commandOf, loopOf, type Message, openCalls } from "glassgraph/agent";
import { filesField } from "glassgraph/backends";
import { type AbandonedEffect, currentTask, effectsAfter, type Journal, type RunnableGraph } from "glassgraph/graph";
import type { Handover } from "../collect/collect.js";
import { FileMerge } from "../collect/merge.js";
import { type Child, childrenOf } from "./children.js";
import { handoverOf, type State } from "./sharing.js";

/** What each subagent that `messages` still wait for had changed, by call id. On disk that would have landed too. */
export async function salvage(
  messages: readonly Message[],
  effects: readonly AbandonedEffect[],
  subagents: readonly Child[],
): Promise<Record<string, Handover>> {
  const handovers: [string, Handover][] = [];
  for (const { id, name, args } of openCalls(messages)) {
    const { status, subgraph } = effectOf(id, effects) ?? {};
    const child = name === "task" && subagents.find(({ graph }) => graph.name === args.subagent_type);
    const last: State | undefined = subgraph?.values;
    if (!child || status === "done" || !hasBegun(last)) continue;
    const left = await withPendingFiles(child.graph, last, subgraph?.effects);
    const { handover } = handoverOf(child.graph, Object(subgraph?.input), left, child.sharing ?? {});
    if (handover) handovers.push([id, { ...handover, unfinished: true }]);
  }
  return Object.fromEntries(handovers);
}

/** How far a subagent with a thread of its own had got when it failed or was cancelled. */
export async function stoppedState(graph: RunnableGraph, journal?: Journal): Promise<State> {
  const last: State | undefined = journal?.head?.state.value;
  return journal?.head && hasBegun(last) ? withPendingFiles(graph, last, effectsAfter(journal, journal.head)) : {};
}

/** One that has not taken in its input has no files yet, which is not a deletion. */
export const hasBegun = (state?: State): state is State => Boolean(state?.messages?.length);

/** A stopped subagent's state, with the files that its last turn's calls and its own subagents had written. */
export async function withPendingFiles(
  graph: RunnableGraph,
  state: State,
  effects: readonly AbandonedEffect[] = [],
): Promise<State> {
  if (!state.files || graph.topology.fields.get("files") !== filesField) return state;
  const { messages = [] } = state;
  const loop = loopOf(Object(graph).builder);
  const handovers = { ...state.handovers, ...(await salvage(messages, effects, loop ? childrenOf(loop) : [])) };
  let { files } = state;
  for (const { id } of openCalls(messages)) {
    const effect = effectOf(id, effects);
    const update = Object(effect?.status === "done" && commandOf(effect.result as CallOutcome)?.update);
    files = updated(files, update.files);
    Object.assign(handovers, update.handovers);
  }
  const merge = new FileMerge(files);
  for (const handover of Object.values(handovers)) await merge.take(handover.files);
  return { ...state, files: updated(files, merge.update) };
}

const effectOf = (callId: string, effects: readonly AbandonedEffect[]) =>
  effects.findLast(({ kind, key }) => kind === "tool" && key === callId);

function updated<Files>(files: Files, update: unknown): Files {
  try {
    return (currentTask()?.preview({ files }, { files: update }).files as Files) ?? files;
  } catch {
    // This update may be what stopped the subagent. It must not stop its parent too.
    return files;
  }
}
