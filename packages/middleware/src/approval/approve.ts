import {
  type Fragment,
  isTool,
  type Loop,
  lastTurn,
  type Message,
  type MessagesState,
  type Overseer,
  openCalls,
  parseWith,
  type Tool,
  type ToolCall,
  type Toolkit,
  toolsByName,
} from "glassgraph/agent";
import {
  checkOptions,
  currentTask,
  effect,
  ejectable,
  InvalidOptionError,
  isRecord,
  messageOf,
  type NodeConfig,
  suggest,
} from "glassgraph/graph";
import { askApproval, type Decision, declined, type Proposal } from "./ask.js";
import { allowedBy, type Gates, gatesOf, type InterruptOn } from "./rules.js";

export interface ApprovalOptions {
  interruptOn: InterruptOn;
  /** The rules of the agents above this one. They hold as well, and `false` in `interruptOn` does not lift them. */
  inherited?: readonly InterruptOn[];
}

/** Pauses for a person's decision before the tools named in `interruptOn` run, through the node `approve`. */
export function humanInTheLoopMiddleware(options: ApprovalOptions): Fragment {
  checkOptions("humanInTheLoopMiddleware", options, ["interruptOn", "inherited"]);
  const layers = [...(options.inherited ?? []), options.interruptOn];
  const gated = gatesOf(...layers).size > 0;
  return {
    name: "approve",
    options,
    pauses: gated,
    wire(graph, loop) {
      checkToolNames(options.interruptOn, loop);
      if (!gated) return;
      graph.addNode("approve", approveNode(loop.allTools, ...layers));
      graph.insertBefore("dispatch", "approve", { when: needsApproval(...layers) });
    },
  };
}

/** Whether the model's latest reply calls a gated tool. */
export const needsApproval = ejectable(function needsApproval(
  ...interruptOn: readonly InterruptOn[]
): (state: MessagesState) => boolean {
  const gates = gatesOf(...interruptOn);
  return ({ messages }) => openCalls(messages).some(({ name }) => gates.has(name));
});

/** The node that asks about the gated calls of one reply. It runs no tool: it answers or edits the calls. */
export const approveNode = ejectable(function approveNode(toolkit: Toolkit, ...interruptOn: readonly InterruptOn[]) {
  const decide = overseerOf(...interruptOn);
  const tools = toolsByName(toolkit);
  return async function approve(state: MessagesState): Promise<{ messages?: Message[] }> {
    const messages = await decide(openCalls(state.messages), tools, state);
    return messages.length > 0 ? { messages } : {};
  };
});

/** Asks about those calls that are gated, and carries out the decisions. */
export function overseerOf(...interruptOn: readonly InterruptOn[]): Overseer {
  const gates = gatesOf(...interruptOn);
  return async (calls, tools, state) => {
    const gated = calls.filter(({ name, invalid }) => gates.has(name) && tools.has(name) && !invalid);
    if (gated.length === 0) return [];
    const proposals = await effect({ kind: "approval", name: "propose" }, async () =>
      (await Promise.all(gated.map((call) => propose(call, tools.get(call.name) as Tool, gates, state)))).flat(),
    );
    if (proposals.length === 0) return [];
    const decisions = await askApproval(proposals.map((item) => ({ ...item, tool: tools.get(item.call.name) })));
    return carryOut(state, new Map(decisions.map((item, index) => [proposals[index]?.call.id, item])));
  };
}

/** A rule's functions see the arguments as the tool would get them. Arguments that do not fit are always asked about. */
async function propose(call: ToolCall, { schema }: Tool, gates: Gates, given: MessagesState): Promise<Proposal[]> {
  const all = gates.get(call.name) ?? [];
  const parse = async () => parseWith(schema, call.args);
  const parsed = await parse().catch((error) => ({ problem: messageOf(error) }));
  if (!("value" in parsed)) {
    const description = `${call.name} needs approval, and its arguments do not fit: ${parsed.problem}`;
    return [{ call, description, allowedDecisions: allowedBy(all) }];
  }
  const toolCall = { ...call, args: parsed.value as ToolCall["args"] };
  const runtime = currentTask()?.config as NodeConfig<never>;
  const state = { ...given };
  const rules = [];
  for (const rule of all) {
    if (!rule.when || (await rule.when({ toolCall, state, runtime }))) rules.push(rule);
  }
  if (rules.length === 0) return [];
  const describe = rules.findLast((rule) => rule.description)?.description;
  const description = typeof describe === "function" ? await describe(toolCall, state, runtime) : describe;
  return [{ call: withDefaults(call, toolCall.args), description, allowedDecisions: allowedBy(rules) }];
}

/** The call as the model wrote it, so that an edit can start from it, with the plain values that the schema fills in. */
function withDefaults(call: ToolCall, parsed: unknown): ToolCall {
  const plain = Object.entries(isRecord(parsed) ? parsed : {}).filter(([, value]) =>
    /string|number|boolean/.test(typeof value),
  );
  return { ...call, args: { ...Object.fromEntries(plain), ...call.args } };
}

/** The reply with its edits, and a result for each call that is not to run. */
function carryOut({ messages }: MessagesState, decisions: ReadonlyMap<string | undefined, Decision>): Message[] {
  const reply = lastTurn(messages)?.reply;
  if (!reply) return [];
  const results = reply.tool_calls.flatMap(
    (call) => declined(call, decisions.get(call.id) ?? { type: "approve" }) ?? [],
  );
  const edited = reply.tool_calls.map((call) => {
    const decision = decisions.get(call.id);
    return decision?.type === "edit" ? { ...call, args: decision.editedAction.args } : call;
  });
  const changed = edited.some((call, index) => call !== reply.tool_calls[index]);
  return changed ? [{ ...reply, tool_calls: edited }, ...results] : results;
}

/** A misspelt name would leave the real tool ungated, so it is refused. */
function checkToolNames(interruptOn: InterruptOn, { allTools, fragments }: Loop): void {
  const tools = [...allTools, ...fragments.flatMap((fragment) => fragment.otherTools ?? [])];
  const known = new Set(tools.filter(isTool).map(({ name }) => name));
  const unknown = Object.keys(interruptOn).find((name) => !known.has(name));
  if (unknown === undefined) return;
  throw new InvalidOptionError(`interruptOn names the unknown tool "${unknown}". ${suggest(unknown, known)}`);
}
