import { type Fragment, inCallOrder, lastTurn, type MessagesState, type ToolMessage, textOf } from "glassgraph/agent";
import { Annotation, equal, mergeEntries, Overwrite } from "glassgraph/graph";
import { type FileChanges, FileMerge, type Files } from "./merge.js";
import { mergeValue, reduce, type ValueChange } from "./merge-value.js";

/** What one subagent changed, waiting to be merged. */
export interface Handover {
  files: FileChanges;
  /** Its changes to the fields of `stateSchema`. */
  values: Readonly<Record<string, ValueChange>>;
  /** It gave no account of its work, so its result is to name the files. */
  unfinished?: boolean;
}

export interface CollectState extends MessagesState {
  readonly files?: Files;
  readonly handovers?: Readonly<Record<string, Handover>>;
}

/** Joins a turn's results before anything else is decided, through the node `collect`. */
export function collectMiddleware(): Fragment {
  return {
    name: "collect",
    privateState: { handovers: handoversField },
    wire(graph) {
      graph.addNode("collect", collectResults);
      graph.insertBefore("join", "collect", { when: needsCollect });
    },
  };
}

/** The state's `handovers`, by the id of the call that each answers. */
export const handoversField = Annotation<Record<string, Handover>>({ reducer: mergeEntries, default: () => ({}) });

/** Whether a subagent changed something, or results arrived out of order. */
export function needsCollect(state: CollectState): boolean {
  const hasOneResult = state.messages.at(-2)?.role === "assistant";
  return hasHandovers(state) || (!hasOneResult && inCallOrder(state.messages).length > 0);
}

export function hasHandovers({ handovers = {} }: CollectState): boolean {
  return Object.keys(handovers).length > 0;
}

/** Merges the subagents' changes and puts the results in order, both by call. A conflict is told in its call's result. */
export async function collectResults(state: CollectState): Promise<Record<string, unknown>> {
  const turn = lastTurn(state.messages);
  const handovers = handoversInOrder(state);
  const files = new FileMerge(state.files ?? {});
  const values = new Map<string, Overwrite>();
  const amended: ToolMessage[] = [];
  for (const [id, handover] of handovers) {
    const conflicts = [...(await files.take(handover.files)), ...takeValues(state, values, handover)];
    const result = turn?.results.find(({ tool_call_id }) => tool_call_id === id);
    const notes = [...conflicts.map((conflict) => `Conflict: ${conflict}`), ...accountOf(handover)];
    if (!result || notes.length === 0) continue;
    // They go first, where the preview of a long result still shows them.
    const content = [...notes, "", textOf(result.content)].join("\n");
    amended.push({ ...result, content });
  }
  return {
    messages: inCallOrder(state.messages, amended),
    ...Object.fromEntries(values),
    ...(Object.keys(files.update).length > 0 && { files: files.update }),
    ...(handovers.length > 0 && { handovers: new Overwrite({}) }),
  };
}

export function handoversInOrder({ messages, handovers = {} }: CollectState): [callId: string, Handover][] {
  const order = lastTurn(messages)?.reply.tool_calls.map(({ id }) => id) ?? [];
  return Object.entries(handovers).sort(([a], [b]) => order.indexOf(a) - order.indexOf(b));
}

const MOST_NAMED = 50;

function accountOf({ files, unfinished }: Handover): string[] {
  const paths = Object.keys(files);
  if (!unfinished || paths.length === 0) return [];
  const rest = paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : "";
  return [`Before it stopped, the subagent changed ${paths.slice(0, MOST_NAMED).join(", ")}${rest}.`];
}

function takeValues(state: CollectState, values: Map<string, Overwrite>, handover: Handover): string[] {
  return Object.entries(handover.values).flatMap(([key, change]) => {
    const current = values.has(key) ? values.get(key)?.value : Reflect.get(state, key);
    const merged =
      change.update === undefined || equal(current, change.base)
        ? mergeValue(current, change)
        : { value: reduce(key, current, change.update) };
    if (merged) values.set(key, new Overwrite(merged.value, { parsed: change.parsed }));
    return merged
      ? []
      : `Other work changed the state's "${key}" too, so this subagent's change to it was not applied.`;
  });
}
