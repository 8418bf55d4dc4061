import { setMaxListeners } from "node:events";
import type { Footprint } from "../effects/trail.js";
import { InvalidOptionError, RunDrainedError } from "../errors.js";
import type { Effect, Journal } from "../journal/journal.js";
import { validate } from "../schema.js";
import type { ChunkQueue, StreamMode } from "../streams/queue.js";
import { type Breakpoints, checkBreakpoints } from "../threads/breakpoints.js";
import { isRecord } from "../values/path.js";
import type { RunnableGraph } from "./compiled.js";
import type { NodeConfig, RunConfig } from "./config.js";
import type { View } from "./plan.js";
import type { Scope } from "./scope.js";
import type { Session } from "./session.js";
import type { StateRules, Values } from "./state.js";
import type { Step } from "./step.js";

/** Who reads a run, and how a subgraph's run hangs under its parent's. */
export interface Placement {
  stream?: ChunkQueue;
  caller?: Scope;
  namespace?: readonly string[];
  call?: Effect;
  /** Whether the graph is itself the node, so that its writes go to the parent. */
  asNode?: boolean;
}

/** One call of one graph: its settings, resolved from the call, the graph and the parent's run. */
export class Run implements StateRules {
  readonly stopper = new AbortController();
  readonly caller?: Scope;
  readonly namespace: readonly string[];
  readonly call?: Effect;
  readonly asNode: boolean;
  readonly journal?: Journal;
  /** The streams of this run and of those around it. */
  readonly streams: readonly ChunkQueue[];
  readonly fields: StateRules["fields"];
  readonly storable: boolean;
  readonly config: NodeConfig;
  readonly recursionLimit: number;
  readonly maxConcurrency: number;
  readonly interruptBefore: Breakpoints;
  readonly interruptAfter: Breakpoints;
  /** Whether planning has to look in the thread's inbox. */
  readonly watchesMail: boolean;
  /** The latest recorded effect of each name, which the next one's input is stored as a change to. */
  readonly latestEffects = new Map<string, Effect>();
  /** The state that the step under way started from. Once that has failed, with what its finished tasks wrote. */
  values?: Values;
  /** In a subgraph without a journal, the effects of the step under way. */
  trail?: Footprint[];
  /** The step that waits for its tasks, to be told of an abort. */
  step?: Step;
  /** Whether `stopper` has fired. Each step asks several times, and a signal is slow to ask. */
  stopped = false;

  constructor(
    readonly graph: RunnableGraph,
    readonly session: Session,
    private readonly given: RunConfig,
    placement: Placement = {},
  ) {
    const parent = placement.caller?.run;
    this.caller = placement.caller;
    this.namespace = placement.namespace ?? [];
    this.call = placement.call;
    this.asNode = placement.asNode ?? false;
    this.journal = parent && !this.call ? undefined : session.journal;
    this.streams = [...(parent?.streams ?? []), ...(placement.stream ? [placement.stream] : [])];
    this.fields = graph.topology.fields;
    this.storable = this.journal !== undefined;
    this.recursionLimit = given.recursionLimit ?? parent?.recursionLimit ?? 1000;
    this.maxConcurrency = given.maxConcurrency ?? parent?.maxConcurrency ?? Infinity;
    this.interruptBefore = this.breakpoints(given.interruptBefore ?? graph.options.interruptBefore);
    this.interruptAfter = this.breakpoints(given.interruptAfter ?? graph.options.interruptAfter);
    this.watchesMail =
      !parent && [...graph.topology.places.values()].some(({ before }) => before.some(({ when }) => when === "mail"));
    this.config = this.nodeConfig(given, parent?.config);
    setMaxListeners(0, this.stopper.signal);
    this.stopper.signal.addEventListener("abort", () => {
      this.stopped = true;
      this.step?.giveUpSoon();
    });
  }

  throwIfStopped(): void {
    if (this.stopped) throw this.stopper.signal.reason;
  }

  /** Whether a caller's signal stopped this run, and not the failure of a task in it or around it. */
  get calledOff(): boolean {
    const around = this.caller?.run;
    if (!around) return this.session.stopper.signal.aborted;
    return around.stopped ? around.calledOff : Boolean(this.given.signal?.aborted);
  }

  /** A task threw, so its siblings stop. They go on if it was only drained, and in a replay, where each has a recording. */
  fail(error: unknown): void {
    if (error instanceof RunDrainedError) return;
    if (!this.session.replayer || !this.journal) this.stopper.abort(error);
  }

  /** What routers and insertions are shown of this run. */
  view(values: Values, mail = false): View {
    return { values, config: this.config, storable: this.storable, mail };
  }

  wants(mode: StreamMode): boolean {
    return this.streams.length > 0 && this.streams.some((stream) => stream.wants(mode, this.namespace));
  }

  emit(mode: StreamMode, chunk: unknown): Promise<void> | undefined {
    let behind: Promise<void> | undefined;
    for (const stream of this.streams) behind = stream.push(mode, this.namespace, chunk) ?? behind;
    return behind;
  }

  show(message: { id: string }, node: string, step: number): Promise<void> | undefined {
    const { namespace, graph, config } = this;
    this.session.shown.add(message.id);
    const where = { node, step, namespace, agent: graph.name, tags: config.tags ?? [] };
    return this.emit("messages", [
      message,
      { ...config.metadata, ...where, langgraph_node: node, langgraph_step: step },
    ]);
  }

  private breakpoints(names: Breakpoints): Breakpoints {
    if (!names?.length) return undefined;
    if (!this.journal)
      throw new InvalidOptionError(
        "interruptBefore and interruptAfter need a checkpointer, such as new MemorySaver().",
      );
    checkBreakpoints(this.graph, names);
    return names;
  }

  private nodeConfig(given: RunConfig, inherited?: NodeConfig): NodeConfig {
    const { user } = this.session;
    const ownContext = given.context !== undefined || !inherited;
    return Object.freeze({
      configurable: Object.freeze({
        ...(user && { user_id: user }),
        ...inherited?.configurable,
        ...given.configurable,
      }),
      context: ownContext ? this.checkedContext(given.context) : inherited.context,
      signal: this.stopper.signal,
      writer: (chunk: unknown) => this.emit("custom", chunk),
      store: given.store ?? this.graph.options.store ?? inherited?.store,
      user,
      metadata: given.metadata ?? inherited?.metadata,
      tags: given.tags ?? inherited?.tags,
    });
  }

  /** The context, validated if one was given. A call that gives none still gets the defaults and the thread's user. */
  private checkedContext(given: unknown): NodeConfig["context"] {
    const { contextSchema } = this.graph.topology;
    const { user } = this.session;
    const offered = given ?? (user === undefined ? {} : { userId: user });
    const checked = contextSchema ? validate(contextSchema, offered) : { value: offered };
    if (checked.problem !== undefined && given !== undefined) {
      throw new InvalidOptionError(`The context does not fit contextSchema: ${checked.problem}.`);
    }
    const context = checked.problem === undefined ? checked.value : offered;
    return isRecord(context) && isRecord(offered) ? Object.freeze({ ...offered, ...context }) : Object(context);
  }
}
