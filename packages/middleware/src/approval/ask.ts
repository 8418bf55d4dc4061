import { parseWith, resultOf, type Tool, type ToolCall, type ToolMessage } from "glassgraph/agent";
import { currentTask, interrupt, isRecord, type Schema, suggest } from "glassgraph/graph";

export const DECISION_TYPES = ["approve", "edit", "reject", "respond"] as const;
export type DecisionType = (typeof DECISION_TYPES)[number];

export type Decision =
  | { type: "approve" }
  | { type: "edit"; editedAction: { name: string; args: ToolCall["args"] } }
  | { type: "reject"; message?: string }
  | { type: "respond"; message: string };

/** The value of a pause for approval. The two lists run in step. */
export interface ApprovalRequest {
  actionRequests: { id: string; name: string; args: ToolCall["args"]; description: string; agent: string }[];
  reviewConfigs: { actionName: string; allowedDecisions: readonly DecisionType[] }[];
}

/** The answer to such a pause: one decision for each request, in order. */
export interface ApprovalResponse {
  decisions: Decision[];
}

/** A call that a person is to decide on. */
export interface Proposal {
  call: ToolCall;
  allowedDecisions: readonly DecisionType[];
  description?: string;
  /** Edited arguments must fit its schema. */
  tool?: Pick<Tool, "schema">;
}

/** Pauses the run until each proposal has a valid decision. Any other answer is refused, and the pause stays. */
export async function askApproval(proposals: readonly Proposal[]): Promise<Decision[]> {
  const agent = currentTask()?.graph ?? "main";
  const request: ApprovalRequest = {
    actionRequests: proposals.map(({ call: { id, name, args }, description = `${name} needs approval.` }) => {
      return { id, name, args, description, agent };
    }),
    reviewConfigs: proposals.map(({ call, allowedDecisions }) => ({ actionName: call.name, allowedDecisions })),
  };
  const checks = proposals.map(checkFor);
  return interrupt(request, { responseSchema: responseSchema(checks) }).decisions;
}

/** The same from inside a tool, for its own call. Every kind of decision is allowed. */
export async function askAbout(proposal: Omit<Proposal, "allowedDecisions">): Promise<Decision> {
  const [decision = { type: "reject" }] = await askApproval([{ ...proposal, allowedDecisions: DECISION_TYPES }]);
  return decision;
}

/** The result of a call that is not to run, or undefined if it is. */
export function declined(call: ToolCall, decision: Decision): ToolMessage | undefined {
  if (decision.type === "respond") return resultOf(call, decision.message);
  if (decision.type !== "reject") return undefined;
  const reason = decision.message ? `They said: ${decision.message}` : "Do not try it again unless they ask.";
  return resultOf(call, `The user rejected this call, so it did not run. ${reason}`, "error");
}

/** Says what is wrong with a decision, if anything. */
type Check = (decision: unknown) => string | undefined;

function responseSchema(checks: readonly Check[]): Schema<ApprovalResponse, unknown> {
  const validate = (answer: unknown) => {
    const { decisions, ...rest } = Object(answer);
    if (!Array.isArray(decisions) || Object.keys(rest).length > 0) {
      return { issues: [{ message: 'it must look like { decisions: [{ type: "approve" }] }' }] };
    }
    if (decisions.length !== checks.length) {
      return { issues: [{ message: `give one decision for each request: ${checks.length}, not ${decisions.length}` }] };
    }
    const issues = checks.flatMap((check, index) => {
      const message = check(decisions[index]);
      return message ? { message, path: ["decisions", index] } : [];
    });
    return issues.length > 0 ? { issues } : { value: { decisions } };
  };
  return { "~standard": { validate } };
}

const FIELD = { approve: "type", edit: "editedAction", reject: "message", respond: "message" };

function checkFor({ call, allowedDecisions, tool }: Proposal): Check {
  const checkEdit: Check = (action) => {
    if (!isRecord(action) || !isRecord(action.args)) return "an edit needs editedAction: { name, args }";
    if (action.name !== call.name) return `an edit must keep the name "${call.name}"`;
    const parsed = tool && parseWith(tool.schema, action.args);
    // An async schema cannot be waited for here. It is applied all the same before the call runs.
    if (parsed instanceof Promise) return void parsed.catch(() => {});
    return parsed?.problem && `the edited arguments do not fit ${call.name}: ${parsed.problem}`;
  };
  return (decision) => {
    const given = Object(decision);
    const type = allowedDecisions.find((allowed) => allowed === given.type);
    if (!type) return `the type for ${call.name} must be one of ${allowedDecisions.join(", ")}`;
    const stray = Object.keys(given).find((key) => key !== "type" && key !== FIELD[type] && given[key] !== undefined);
    if (stray) return `"${type}" takes no "${stray}". ${suggest(stray, new Set(["type", FIELD[type]])).slice(0, -1)}`;
    if (type === "edit") return checkEdit(given.editedAction);
    const needsText = type === "respond" || given.message !== undefined;
    return needsText && typeof given.message !== "string" ? `the message of "${type}" must be a string` : undefined;
  };
}
