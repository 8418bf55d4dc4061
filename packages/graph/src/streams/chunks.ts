import type { Interrupt } from "../effects/interrupt.js";
import type { Failure } from "../journal/entries.js";
import type { StateSnapshot } from "../threads/snapshot.js";
import type { StreamMode } from "./queue.js";

/** A whole message, or a piece of one that a model is still writing. Pieces share their message's id. */
export interface StreamedMessage {
  id: string;
  role: string;
  content: string | readonly unknown[];
  reasoning?: string;
  [key: string]: unknown;
}

/** Where a streamed message came from. */
export interface MessageMetadata {
  node: string;
  step: number;
  /** Empty in the root graph. */
  namespace: readonly string[];
  /** The name of the graph, such as a subagent's. */
  agent?: string;
  tags: readonly string[];
  /** `node` and `step`, under the names that LangGraph programs read. */
  langgraph_node: string;
  langgraph_step: number;
}

export interface TaskEvent {
  id: string;
  name: string;
  input?: unknown;
  result?: unknown;
  error?: Failure;
  interrupts: Interrupt[];
}

export type ToolEvent = { toolCallId: string; name: string } & (
  | { event: "on_tool_start"; input: unknown }
  | { event: "on_tool_end"; output: unknown }
  | { event: "on_tool_error"; error: unknown }
);

interface Chunks<State, Output> {
  updates: Record<string, Partial<State>> & { __interrupt__?: Interrupt[] };
  values: Output & { __interrupt__?: Interrupt[] };
  messages: [StreamedMessage, MessageMetadata];
  custom: unknown;
  tasks: TaskEvent;
  tools: ToolEvent;
  /** Each event of a model's stream, as its provider sent it. */
  provider: { event: unknown; namespace: readonly string[] };
  checkpoints: StateSnapshot<State>;
  debug: { step: number; timestamp: string } & (
    | { type: "task" | "task_result"; payload: TaskEvent }
    | { type: "checkpoint"; payload: StateSnapshot<State> }
  );
}

type Labelled<Mode, All> = Mode extends keyof All ? [Mode, All[Mode]] : never;
type ModeOf<Config> = Config extends { streamMode: infer Mode } ? Mode : "updates";
type Parts<Mode, All> = Mode extends readonly StreamMode[] ? Labelled<Mode[number], All> : [All[Mode & keyof All]];

/** What `stream` yields for a config: `[namespace?, mode?, chunk]`, or the bare chunk. */
export type ChunkOf<Config, State, Output> = Config extends { subgraphs: true }
  ? [readonly string[], ...Parts<ModeOf<Config>, Chunks<State, Output>>]
  : ModeOf<Config> extends readonly StreamMode[]
    ? Parts<ModeOf<Config>, Chunks<State, Output>>
    : Parts<ModeOf<Config>, Chunks<State, Output>>[0];
