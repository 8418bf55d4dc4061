import {
  Command,
  CompiledStateGraph,
  checkOptions,
  detached,
  type Interrupt,
  InvalidOptionError,
  isRecord,
  MemorySaver,
  type RunConfig,
  Saver,
  unlessAborted,
} from "glassgraph/graph";
import type { AgentBuilder } from "../loop/fragment.js";
import { type Content, HumanMessage, type Message } from "../messages/message.js";
import type { MessagesUpdate } from "../messages/reducer.js";
import { address, approvalsIn } from "./answers.js";
import type { PendingApproval, PromptResult, QueryEvent, SystemEvent } from "./events.js";
import { type Chunk, Exchange } from "./exchange.js";
import { Paced } from "./paced.js";

/** A user's message, decisions on the pending approvals, any answer as a `Command`, or `null` to go on. */
export type PromptInput = Content | { decisions: readonly object[] } | Command | null;

export interface PromptOptions {
  /** False asks the model for whole replies, so there is no `stream_event`. */
  stream?: boolean;
  /** Stops the request or the tools under way. The prompt ends `error_abort`. */
  signal?: AbortSignal;
  context?: unknown;
  /** Yields the events of members and subagents too. */
  subgraphs?: boolean;
}

export interface ConversationSetting extends Omit<SystemEvent, "type" | "subtype" | "thread_id"> {
  threadId: string;
  recursionLimit?: number;
}

type Input = { messages?: MessagesUpdate; [key: string]: unknown };

/** An agent's graph, and one thread of it to talk to. `invoke` and `stream` are the graph's, and know no such thread. */
export class Conversation<State = Record<string, unknown>, Structured = unknown> extends CompiledStateGraph<
  State & { messages: Message[] },
  Input,
  State & { messages: Message[] },
  never,
  AgentBuilder
> {
  readonly threadId: string;
  /** The folder that the agent works in, if it has one. */
  readonly workspace?: string;
  /** Where the conversation is kept: the graph's checkpointer, or else a `MemorySaver` of its own. */
  readonly history: Saver;
  private readonly graph: CompiledStateGraph<{ messages?: Message[] }, Input>;
  /** Settles when every prompt so far has ended. */
  private idle: Promise<unknown> = Promise.resolve();
  /** The last query, while no prompt waits behind it. */
  private latest?: { hurry(): Promise<void> };

  constructor(
    { builder, topology, options }: Pick<Conversation, "builder" | "topology" | "options">,
    private readonly setting: ConversationSetting,
  ) {
    super(builder, topology, options);
    this.threadId = setting.threadId;
    this.workspace = setting.workspace;
    this.history = options.checkpointer instanceof Saver ? options.checkpointer : new MemorySaver();
    this.graph = new CompiledStateGraph(builder, topology, { ...options, checkpointer: this.history });
  }

  /** Runs the agent until it answers, pauses or fails. It throws only if its own arguments are wrong. */
  async prompt(input: PromptInput, options: PromptOptions = {}): Promise<PromptResult<Structured>> {
    const events = this.converse(toInput(input), checked(options), ["updates", "messages"]);
    this.followLatest();
    for (;;) {
      const { done, value } = await events.next();
      if (done) return value;
    }
  }

  /** The same run as `prompt`, as events. It starts at the first read, and leaving early aborts it. */
  async *query(input: PromptInput, options: PromptOptions = {}): AsyncGenerator<QueryEvent<Structured>, void> {
    const { signal } = checked(options);
    const events = new Paced((left) => {
      const either = signal ? AbortSignal.any([signal, left]) : left;
      return this.converse(toInput(input), { ...options, signal: either }, ["updates", "messages", "provider"]);
    });
    this.followLatest(events);
    yield* events.read();
  }

  /** Hands the agent a message without waiting. The model sees it at its next turn, in this prompt or the next. */
  async send(content: Content): Promise<void> {
    if (!isContent(content)) throw new InvalidOptionError("send takes text that is not blank, or content blocks.");
    await this.history.post(this.threadId, new HumanMessage(content).content);
  }

  /** The transcript so far. */
  async messages(): Promise<Message[]> {
    return (await this.graph.getState(this.thread())).values.messages ?? [];
  }

  /** The calls that wait for a decision, as an `interrupted` result lists them. */
  async approvals(): Promise<PendingApproval[]> {
    return (await this.questions()).flatMap(approvalsIn);
  }

  private async *converse(
    input: Input | Command | null,
    { stream = true, signal, context, subgraphs }: PromptOptions,
    streamMode: readonly Chunk[1][],
  ): AsyncGenerator<QueryEvent<Structured>, PromptResult<Structured>> {
    const { threadId: thread_id, recursionLimit, ...about } = this.setting;
    const config = { configurable: { thread_id, stream }, context, recursionLimit, onBusy: "wait" } as const;
    const exchange = new Exchange(thread_id);
    const place = this.queue(signal);
    let failed = false;
    try {
      const answers = input instanceof Command && input.resume !== undefined;
      const addressed = answers ? address(input, await this.questions()) : input;
      yield { type: "system", subtype: "init", thread_id, ...about };
      await place.reached();
      // A prompt from inside another graph's tool is still a run of this thread, and no subgraph.
      const chunks = detached(() => this.graph.stream(addressed, { ...config, signal, streamMode, subgraphs: true }));
      for await (const chunk of chunks) {
        yield* exchange.take(chunk as Chunk).filter(({ namespace }) => subgraphs || namespace.length === 0);
      }
      return exchange.finished() as PromptResult<Structured>;
    } catch (error) {
      failed = !signal?.aborted;
      return (failed ? exchange.failed(error) : exchange.aborted(error)) as PromptResult<Structured>;
    } finally {
      await this.keepDraft(failed ? undefined : exchange.draft, config).finally(place.leave);
    }
  }

  /** A query whose reader has gone would hold up every later prompt, so one with a prompt behind it runs unread. */
  private followLatest(query?: typeof this.latest): void {
    void this.latest?.hurry();
    this.latest = query;
  }

  /** Takes the next place in the line of prompts, so that they run in the order of their calls. */
  private queue(signal?: AbortSignal): { reached(): Promise<void>; leave(): void } {
    const earlier = this.idle;
    let leave = () => {};
    const left = new Promise<void>((resolve) => (leave = resolve));
    this.idle = earlier.then(() => left);
    return { reached: () => unlessAborted(earlier, signal), leave };
  }

  /** Text that the user has been shown goes into the transcript, so that the model knows it too. */
  private async keepDraft(draft: Exchange["draft"], config: RunConfig): Promise<void> {
    if (!draft?.content.trim()) return;
    const { values, next } = await this.graph.getState(config);
    // The reply may have been saved whole just before the run stopped.
    if (!next.includes("agent") || values.messages?.findLast(({ role }) => role === "assistant")?.id === draft.id)
      return;
    try {
      await this.graph.updateState(
        { ...config, onBusy: "reject" },
        { messages: { role: "assistant", ...draft } },
        "agent",
      );
    } catch (error) {
      // Another process has taken the thread on, so the text has no place in it any longer.
      if (Object(error).code !== "THREAD_BUSY") throw error;
    }
  }

  private async questions(): Promise<Interrupt[]> {
    return (await this.graph.getState(this.thread())).tasks.flatMap((task) => task.interrupts);
  }

  private thread(): RunConfig {
    return { configurable: { thread_id: this.threadId } };
  }
}

function toInput(input: PromptInput): Input | Command | null {
  if (input === null || input instanceof Command) return input;
  if (isContent(input)) return { messages: new HumanMessage(input) };
  if (isRecord(input) && "decisions" in input) return new Command({ resume: input });
  throw new InvalidOptionError(
    "A prompt is text that is not blank, content blocks, { decisions }, a Command, or null to go on.",
  );
}

function isContent(value: unknown): value is Content {
  if (typeof value === "string") return /\S/.test(value);
  return Array.isArray(value) && value.length > 0 && value.every((block) => isRecord(block) && "type" in block);
}

function checked(options: PromptOptions): PromptOptions {
  checkOptions("A prompt", options, ["stream", "signal", "context", "subgraphs"]);
  if (options.signal === undefined || options.signal instanceof AbortSignal) return options;
  throw new InvalidOptionError("signal must be an AbortSignal, such as controller.signal.");
}
