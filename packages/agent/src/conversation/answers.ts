import { Command, type Interrupt, InvalidResumeError, matchAnswers } from "glassgraph/graph";
import type { PendingApproval } from "./events.js";

/** The calls that a question asks about. None if it is not a request for approval. */
export function approvalsIn({ value }: Interrupt): PendingApproval[] {
  const { actionRequests, reviewConfigs } = Object(value);
  if (!Array.isArray(actionRequests)) return [];
  return actionRequests.map((request, index) => ({
    ...request,
    allowedDecisions: reviewConfigs?.[index]?.allowedDecisions ?? [],
  }));
}

/** Ties an answer to the questions that are pending now, so that after queueing it cannot answer later ones. */
export function address(command: Command, pending: readonly Interrupt[]): Command {
  if (pending.length === 0) throw new InvalidResumeError("Nothing in this conversation is waiting for an answer.");
  const decisions: unknown = Object(command.resume).decisions;
  const resume = pending.length > 1 && Array.isArray(decisions) ? deal(decisions, pending) : command.resume;
  return new Command({ ...command, resume: Object.fromEntries(matchAnswers(resume, pending)) });
}

/** Shares one list of decisions among several requests for approval, as when two members pause at once. */
function deal(decisions: readonly unknown[], pending: readonly Interrupt[]): Record<string, unknown> {
  const wanted = pending.flatMap(approvalsIn).length;
  if (decisions.length !== wanted || wanted === 0) {
    throw new InvalidResumeError(`Give one decision for each pending approval: ${wanted}, not ${decisions.length}.`);
  }
  const left = [...decisions];
  const shares = pending.map((question) => [question.id, left.splice(0, approvalsIn(question).length)] as const);
  return Object.fromEntries(shares.filter(([, own]) => own.length > 0).map(([id, own]) => [id, { decisions: own }]));
}
