import { END, ejectable } from "glassgraph/graph";
import type { ToolCall } from "../messages/message.js";
import { lastTurn, openCalls } from "../messages/turn.js";
import type { MessagesState } from "../tools/tool-node.js";

/** From a tool's name to the node that runs it. With `by`, the value of that argument picks one of `nodes`. */
export type DispatchTable = Readonly<Record<string, string | { by: string; nodes: Readonly<Record<string, string>> }>>;

/** After the model: on to its calls, or to the end. If it gave no reply, its `goto` decides. */
export function afterAgent({ messages }: MessagesState): "dispatch" | typeof END | [] {
  const last = messages.at(-1);
  // `updateState` asks again, and may have put a message behind a reply whose calls are still open.
  if (last?.role !== "assistant") return openCalls(messages).length > 0 ? "dispatch" : [];
  return last.tool_calls.length > 0 ? "dispatch" : END;
}

/** At `dispatch`: every node that has a call to run. With none left, the turn passes idly through `tools`. */
export const dispatchBy = ejectable(function dispatchBy(table: DispatchTable): (state: MessagesState) => string[] {
  return ({ messages }) => {
    const nodes = openCalls(messages).map((call) => nodeFor(table, call));
    return nodes.length > 0 ? nodes : ["tools"];
  };
});

/** At `join`: back to the model, unless one of the `direct` tools has given its result and the state has what it `needs`. */
export const afterResults = ejectable(function afterResults(
  direct: readonly string[],
  needs?: string,
): (state: MessagesState) => "agent" | typeof END {
  return (state) => {
    if (needs !== undefined && !Object.hasOwn(state, needs)) return "agent";
    const ends = lastTurn(state.messages)?.results.some(
      ({ name = "", status }) => status === "success" && direct.includes(name),
    );
    return ends ? END : "agent";
  };
});

/** Picks out the calls that the table sends to `node`. */
export const callsFor = ejectable(function callsFor(table: DispatchTable, node: string): (call: ToolCall) => boolean {
  return (call) => nodeFor(table, call) === node;
});

export function nodesOf(table: DispatchTable): string[] {
  const named = Object.values(table).flatMap((entry) =>
    typeof entry === "string" ? entry : Object.values(entry.nodes),
  );
  return [...new Set(["tools", ...named])];
}

function nodeFor(table: DispatchTable, { name, args }: ToolCall): string {
  const entry = Object.hasOwn(table, name) ? table[name] : undefined;
  if (typeof entry !== "object") return entry ?? "tools";
  const choice = args[entry.by];
  return (typeof choice === "string" && Object.hasOwn(entry.nodes, choice) && entry.nodes[choice]) || "tools";
}
