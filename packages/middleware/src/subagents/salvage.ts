import { addUsage, type CallOutcome, commandOf, type Message, openCalls, type Usage } from "glassgraph/agent";
import { filesField } from "glassgraph/backends";
import { type AbandonedEffect, currentTask, effectsAfter, type Journal, type RunnableGraph } from "glassgraph/graph";
import { type Handover, handoversInOrder } from "../collect/collect.js";
import { FileMerge } from "../collect/merge.js";
import type { Child } from "./children.js";
import { handoverOf, type State } from "./sharing.js";
import { countsUsage, usageOf } from "./usage.js";

/** The subagent that each `subagentNode` runs. */
export const childByNode = new WeakMap<object, Child>();

/** What the subagents that `messages` still wait for had changed, by call id, and spent. On disk that would have landed too. */
export async function salvage(
  messages: readonly Message[],
  effects: readonly AbandonedEffect[],
  subagents: readonly Child[],
): Promise<{ handovers: Record<string, Handover>; spent: Usage[] }> {
  const handovers: [string, Handover][] = [];
  const spent: Usage[] = [];
  for (const { id, name, args } of openCalls(messages)) {
    const { status, subgraph } = effectOf(id, effects) ?? {};
    const child = name === "task" && subagents.find(({ graph }) => graph.name === args.subagent_type);
    const last: State | undefined = subgraph?.values;
    if (!child || status === "done" || !hasBegun(last)) continue;
    const left = await withPendingWork(child.graph, last, subgraph?.effects);
    const handover = handoverIfAny(child, Object(subgraph?.input), left);
    if (handover) handovers.push([id, { ...handover, unfinished: true }]);
    spent.push(usageOf(child.graph, left, String(args.description)));
  }
  return { handovers: Object.fromEntries(handovers), spent };
}

function handoverIfAny({ graph, sharing = {} }: Child, given: State, left: State): Handover | undefined {
  try {
    return handoverOf(graph, given, left, sharing).handover;
  } catch {
    // Halfway, a `files` field of a graph's own making may hold what is no file. The others' work is still kept.
    return undefined;
  }
}

/** How far a subagent with a thread of its own had got when it failed or was cancelled. */
export async function stoppedState(graph: RunnableGraph, journal?: Journal): Promise<State> {
  const last: State | undefined = journal?.head?.state.value;
  return journal?.head && hasBegun(last) ? withPendingWork(graph, last, effectsAfter(journal, journal.head)) : {};
}

/** One that has not taken in its input has no files yet, which is not a deletion. */
export const hasBegun = (state?: State): state is State => Boolean(state?.messages?.length);

/** A stopped subagent's state, with what its last turn's calls and its own subagents had written and spent. */
export async function withPendingWork(
  graph: RunnableGraph,
  state: State,
  effects: readonly AbandonedEffect[] = [],
): Promise<State> {
  const { messages = [] } = state;
  const subagents = [...graph.topology.places.values()].flatMap(({ given }) => childByNode.get(Object(given)) ?? []);
  const { handovers, spent } = await salvage(messages, effects, subagents);
  const updates: State[] = openCalls(messages).map(({ id }) => {
    const effect = effectOf(id, effects);
    return Object(effect?.status === "done" && commandOf(effect.result as CallOutcome)?.update);
  });
  spent.push(...updates.flatMap(({ usage }) => usage ?? []));
  const usage = countsUsage(graph) ? state.usage : undefined;
  const counted = usage ? { ...state, usage: spent.reduce(addUsage, usage) } : state;
  if (!state.files || graph.topology.fields.get("files") !== filesField) return counted;

  const files = updates.reduce((sofar, update) => updated(sofar, update.files), state.files);
  const merge = new FileMerge(files);
  Object.assign(handovers, state.handovers, ...updates.map((update) => update.handovers));
  for (const [, handover] of handoversInOrder({ messages, handovers })) await merge.take(handover.files);
  return { ...counted, files: updated(files, merge.update) };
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
