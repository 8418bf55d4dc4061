import type { Interrupt } from "glassgraph/graph";
import type { AIMessage, ToolCall, ToolMessage, Usage } from "../messages/message.js";

/** What `query` yields: `system` first, `result` last, and the rest as it happens. */
export type QueryEvent<Structured = unknown> = SystemEvent | RunEvent | PromptResult<Structured>;

export interface SystemEvent {
  type: "system";
  subtype: "init";
  thread_id: string;
  model?: string;
  tools: readonly string[];
  workspace?: string;
}

/** `namespace` is empty for the agent itself, and leads to the member or subagent otherwise. */
export type RunEvent = { namespace: readonly string[] } & (
  | { type: "stream_event"; event: unknown }
  | { type: "assistant"; message: AIMessage }
  | { type: "user"; message: ToolMessage }
);

/** How one prompt ended. */
export interface PromptResult<Structured = unknown> {
  type: "result";
  subtype: "success" | "interrupted" | "error_max_turns" | "error_abort" | "error";
  /** The agent's latest text, finished or not. For the subtype `error`, the error's message. */
  result: string;
  is_error: boolean;
  /** The tokens that this call spent, members and subagents included. */
  usage: Usage;
  /** The replies that the agent's own model gave in this call. */
  num_turns: number;
  thread_id: string;
  structuredResult?: Structured;
  /** Set if the model's last reply is not a whole answer. */
  incomplete?: AIMessage["incomplete"];
  /** For `interrupted`: the calls that wait for a decision, in the order in which `decisions` answers them. */
  approvals?: PendingApproval[];
  /** For `interrupted`: every question, approval or not. */
  interrupts?: Interrupt[];
  /** The skills that could not be loaded, if there are any. */
  skillErrors?: readonly { path: string; reason: string }[];
  /** What was thrown, if `is_error`. */
  error?: unknown;
}

export interface PendingApproval extends Pick<ToolCall, "id" | "name" | "args"> {
  description: string;
  agent: string;
  allowedDecisions: readonly string[];
}
