import type { MessagesState, ToolCall } from "glassgraph/agent";
import { checkOptions, InvalidOptionError, isRecord, type NodeConfig, suggest } from "glassgraph/graph";
import { DECISION_TYPES, type DecisionType } from "./ask.js";

type State = MessagesState & Readonly<Record<string, unknown>>;

export interface ApprovalRule {
  /** Default: all four. */
  allowedDecisions?: readonly DecisionType[];
  /** What the reviewer is told. */
  description?: string | ((toolCall: ToolCall, state: State, runtime: NodeConfig<never>) => string | Promise<string>);
  /** Asks only about the calls for which this holds. Its answer is recorded, so a resume cannot change it. */
  when?(request: { toolCall: ToolCall; state: State; runtime: NodeConfig<never> }): boolean | Promise<boolean>;
}

/** The tools that need a person's decision, by name. */
export type InterruptOn = Readonly<Record<string, boolean | ApprovalRule>>;

/** The rules for each gated tool. A subagent has its parent's as well as its own, and all of them hold. */
export type Gates = ReadonlyMap<string, readonly ApprovalRule[]>;

export function gatesOf(...layers: readonly InterruptOn[]): Gates {
  const gates = new Map<string, ApprovalRule[]>();
  for (const layer of layers) {
    if (!isRecord(layer)) throw new InvalidOptionError("interruptOn takes an object: { tool_name: true }.");
    for (const [name, rule] of Object.entries(layer)) {
      if (rule === false) continue;
      const rules = [...(gates.get(name) ?? []), rule === true ? {} : checkRule(name, rule)];
      if (allowedBy(rules).length === 0) {
        throw new InvalidOptionError(`interruptOn.${name} leaves no decision, so its pause could never be answered.`);
      }
      gates.set(name, rules);
    }
  }
  return gates;
}

/** The decisions that every one of `rules` allows. */
export function allowedBy(rules: readonly ApprovalRule[]): DecisionType[] {
  return DECISION_TYPES.filter((type) => rules.every((rule) => rule.allowedDecisions?.includes(type) ?? true));
}

function checkRule(name: string, rule: ApprovalRule): ApprovalRule {
  const owner = `interruptOn.${name}`;
  checkOptions(owner, rule, ["allowedDecisions", "description", "when"]);
  const { allowedDecisions = [], when } = rule;
  if (when !== undefined && typeof when !== "function")
    throw new InvalidOptionError(`${owner}.when must be a function.`);
  if (!Array.isArray(allowedDecisions)) throw new InvalidOptionError(`${owner}.allowedDecisions must be a list.`);
  for (const type of allowedDecisions) {
    if (DECISION_TYPES.includes(type)) continue;
    throw new InvalidOptionError(
      `${owner} allows the unknown decision "${type}". ${suggest(`${type}`, DECISION_TYPES)}`,
    );
  }
  return rule;
}
