import {
  type AgentState,
  AIMessage,
  ANSWER_TOOL,
  asAnswer,
  type CallOutcome,
  type Content,
  lastTurn,
  loopOf,
  type Message,
  messagesStateReducer,
  openCalls,
  type Reply,
  resultOf,
} from "glassgraph/agent";
import {
  type CompiledStateGraph,
  checkOptions,
  type Effect,
  type ForkOptions,
  InvalidOptionError,
  type RunConfig,
  Saver,
  type StateSnapshot,
  suggest,
} from "glassgraph/graph";
import { hasLargeResult, longestResult, type OffloadOptions, offloadNode } from "./context/offload.js";
import { FILE_TOOLS } from "./files/specs.js";
import { optionsOf } from "./fragments.js";

export interface ForkRunOptions extends Omit<ForkOptions, "answer"> {
  /** New results by call id, for calls of the latest reply. A call that has not run yet then never does. */
  toolResults?: Readonly<Record<string, Content>>;
  /** Stands for the reply that the step asks for, or for the one that the step before it got. */
  reply?: string | Reply;
  /** Stands for the answer to the step's approval or other interrupt. */
  approval?: unknown;
}

export interface ForkedRun {
  /** Go on live with `invoke(null, config)`. */
  config: RunConfig & { configurable: { thread_id: string } };
  /** The files outside the state, on disk or in a store, that the thread changed since. They do not rewind. */
  changedFiles: string[];
  /** The shell commands that it ran since, which may have changed others. */
  commands: string[];
}

type Forkable = Pick<CompiledStateGraph, "checkpointer" | "builder"> & {
  getState(config: RunConfig): Promise<StateSnapshot<unknown>>;
  fork(config: RunConfig<never>, options: ForkOptions<never>): Promise<ForkedRun["config"]>;
};

/** Forks an agent's run at a checkpoint, with a changed state, tool result, reply or approval. */
export async function forkRun(graph: Forkable, config: RunConfig, options: ForkRunOptions = {}): Promise<ForkedRun> {
  checkOptions("forkRun", options, ["branch", "threadId", "values", "asNode", "toolResults", "reply", "approval"]);
  const { toolResults, reply, approval, ...plain } = options;
  if ([toolResults, reply, plain.values?.messages].filter((change) => change !== undefined).length > 1) {
    throw new InvalidOptionError("Change the messages in one way: by toolResults, reply or values.messages.");
  }
  // By its id, since a fork inherits nothing of a step that stopped short.
  const snapshot = await graph.getState((await graph.getState(config)).config);
  const since = await toolCallsSince(graph, snapshot);
  const change = changeOf(graph, snapshot, options);
  const edits = change && {
    values: {
      ...plain.values,
      messages: change.messages,
      ...(toolResults && offloaded(graph, snapshot, change, plain)),
    },
    asNode: plain.asNode ?? change.asNode,
  };
  const forked = await graph.fork(config as never, { ...plain, ...edits, answer: approval } as ForkOptions<never>);
  return {
    config: forked,
    changedFiles: [...new Set(since.filter(changesOutsideFile).map(({ input }) => `${Object(input.value).file_path}`))],
    commands: since
      .filter(({ entry, status }) => entry.name === "execute" && status !== "open")
      .map(({ input }) => Object(input.value).command)
      .filter((command) => typeof command === "string"),
  };
}

interface Change {
  messages: object[];
  asNode?: string | null;
}

function changeOf(
  { builder }: Forkable,
  { values, next, config }: StateSnapshot<unknown>,
  { toolResults, reply }: ForkRunOptions,
): Change | undefined {
  const transcript: readonly Message[] = Object(values).messages ?? [];
  if (toolResults) return withResults(transcript, toolResults);
  if (reply === undefined) return undefined;
  const written = new AIMessage(reply);
  const fragments = config.configurable.checkpoint_ns === "" ? loopOf(builder)?.fragments : [];
  const answerTool = fragments?.find((fragment) => fragment.answerTool)?.answerTool;
  return withReply(transcript, answerTool ? asAnswer(written, answerTool) : written, next);
}

function withResults(transcript: readonly Message[], results: Readonly<Record<string, Content>>): Change {
  const turn = lastTurn(transcript);
  const calls = turn?.reply.tool_calls ?? [];
  const messages = Object.entries(results).map(([id, content]) => {
    const call = calls.find((candidate) => candidate.id === id);
    if (!call) {
      const hint = suggest(
        id,
        calls.map((candidate) => candidate.id),
      );
      throw new InvalidOptionError(`The latest reply at this checkpoint has no call "${id}". ${hint}`);
    }
    if (call.name === ANSWER_TOOL) {
      throw new InvalidOptionError(`"${id}" is the final answer, which is the model's. Change it with reply.`);
    }
    const made = resultOf(call, content);
    return { ...made, id: turn?.results.find((result) => result.tool_call_id === id)?.id ?? made.id };
  });
  // With calls still to run, a router such as `toolsCondition` that now saw a result last would end the run.
  return { messages, asNode: openCalls(transcript).length > 0 ? null : undefined };
}

/** What the node `offload` would write for the new results, since the checkpoint may be past it. */
function offloaded({ builder }: Forkable, { values }: StateSnapshot<unknown>, change: Change, given: ForkRunOptions) {
  const loop = loopOf(builder);
  const options = loop && optionsOf<OffloadOptions>(loop.fragments, "offload");
  const { messages, view } = values as AgentState;
  // A subagent's checkpoint may be of a graph that shows its model no view.
  if (!options || !view) return undefined;
  const maxTokens = longestResult(options, loop.model);
  const state = { view, messages: messagesStateReducer(messages, change.messages as Message[]) };
  if (!hasLargeResult(maxTokens)(state)) return undefined;
  const update = offloadNode(maxTokens)(state);
  return { ...update, files: { ...Object(given.values?.files), ...update.files } };
}

function withReply(transcript: readonly Message[], message: AIMessage, next: readonly string[]): Change {
  const last = transcript.at(-1);
  if (last?.role === "assistant") return { messages: [{ ...message, id: last.id }] };
  if (next.length === 1 && openCalls(transcript).length === 0) return { messages: [message], asNode: next[0] };
  throw new InvalidOptionError("A reply can be changed at the checkpoint just before or just after the model's step.");
}

async function toolCallsSince({ checkpointer }: Forkable, { config }: StateSnapshot<unknown>): Promise<Effect[]> {
  const { thread_id, checkpoint_id } = config.configurable;
  const effects = checkpointer instanceof Saver ? [...(await checkpointer.read(thread_id)).effects.values()] : [];
  return effects.filter(({ entry }) => entry.kind === "tool" && entry.id > Number(checkpoint_id));
}

/** A call that was cut off counts, since it may have made its change. One that waits for approval does not. */
function changesOutsideFile({ entry, status, result }: Effect): boolean {
  const outcome = result as CallOutcome | undefined;
  const harmless =
    status === "open" || outcome?.message.status === "error" || outcome?.command?.update.files !== undefined;
  return Object.entries(FILE_TOOLS).some(([name, { writes }]) => writes && name === entry.name) && !harmless;
}
