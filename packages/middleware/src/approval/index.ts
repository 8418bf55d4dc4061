export { type ApprovalOptions, approveNode, humanInTheLoopMiddleware, needsApproval } from "./approve.js";
export {
  type ApprovalRequest,
  type ApprovalResponse,
  askApproval,
  type Decision,
  type DecisionType,
  type Proposal,
} from "./ask.js";
export type { ApprovalRule, InterruptOn } from "./rules.js";
