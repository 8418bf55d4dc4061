import { type Interrupt, matchAnswers, toInterrupt } from "../effects/interrupt.js";
import { InvalidGraphError, InvalidOptionError } from "../errors.js";
import { drawMermaid } from "../inspect/mermaid.js";
import { type DrawableGraph, shapeOf } from "../inspect/shape.js";
import { tracer } from "../inspect/trace.js";
import type { Journal } from "../journal/journal.js";
import { Saver } from "../journal/saver.js";
import { checkCount, checkOptions } from "../names.js";
import { type ReplayResult, replay } from "../replay/replay.js";
import { BaseStore } from "../store/store.js";
import type { ChunkOf } from "../streams/chunks.js";
import { ChunkQueue } from "../streams/queue.js";
import { callSubgraph, runAsNode } from "../subgraphs/subgraph.js";
import type { ForkOptions } from "../threads/branch.js";
import { checkBreakpoints } from "../threads/breakpoints.js";
import { forkThread, updateThread } from "../threads/edit.js";
import { type CheckpointConfig, checkpointIn, type StateSnapshot, snapshotOf } from "../threads/snapshot.js";
import { valuesSoFar } from "../threads/stopped-step.js";
import { forwardAbort } from "../waiting.js";
import { begin } from "./begin.js";
import { checkConfig, type RunConfig, threadIdOf, userOf } from "./config.js";
import { Command } from "./control.js";
import { type Outcome, runLoop } from "./loop.js";
import { positionAt } from "./position.js";
import type { OwnWrites } from "./result.js";
import { Run } from "./run.js";
import { Scope } from "./scope.js";
import { checkUser, Session } from "./session.js";
import { handOut } from "./state.js";
import type { Topology } from "./topology.js";

export interface CompileOptions {
  /** Where threads are kept. For a subgraph, `true` keeps its state from call to call, and `false` records nothing. */
  checkpointer?: Saver | boolean | undefined;
  store?: BaseStore | undefined;
  interruptBefore?: readonly string[] | "*";
  interruptAfter?: readonly string[] | "*";
  name?: string;
}

/** What the engine needs of a compiled graph, whatever its types. */
export interface RunnableGraph {
  readonly name?: string;
  readonly checkpointer?: Saver | boolean;
  readonly topology: Topology;
  readonly options: CompileOptions;
  with(options: CompileOptions): RunnableGraph;
  runAsNode(caller: Scope, state: unknown): Promise<OwnWrites>;
}

/** The state at the end of a call. `__interrupt__` is set if the run paused. */
export type RunResult<Output> = Output & { __interrupt__?: Interrupt[] };

/** A graph that runs. Given `null` as input, it goes on from where its thread stopped. */
export class CompiledStateGraph<
  State = Record<string, unknown>,
  Input = Partial<State>,
  Output = State,
  Context = never,
  Builder = unknown,
> implements RunnableGraph
{
  readonly name?: string;
  readonly checkpointer?: Saver | boolean;
  readonly store?: BaseStore;

  constructor(
    /** The builder that made this graph. Changing it does not change this graph. */
    readonly builder: Builder,
    readonly topology: Topology,
    readonly options: CompileOptions,
  ) {
    checkOptions("compile", options, ["checkpointer", "store", "interruptBefore", "interruptAfter", "name"]);
    const { name, checkpointer, store } = options;
    if (checkpointer && checkpointer !== true && !(checkpointer instanceof Saver)) {
      throw new InvalidOptionError("checkpointer must be one of Glassgraph's savers, such as new MemorySaver().");
    }
    if (store && !(store instanceof BaseStore))
      throw new InvalidOptionError("store must be one of Glassgraph's stores, such as new InMemoryStore().");
    this.name = name;
    this.checkpointer = checkpointer;
    this.store = store;
    checkBreakpoints(this, options.interruptBefore);
    checkBreakpoints(this, options.interruptAfter);
  }

  /** Runs until the graph ends or pauses. Called inside a node, it runs as a subgraph. */
  async invoke(
    input: Input | Command | null | undefined,
    config: RunConfig<Given<Context>> = {},
  ): Promise<RunResult<Output>> {
    checkConfig(config);
    const caller = this.callerFor(config);
    const { values, pauses } = await (caller ? callSubgraph(this, caller, input, config) : this.runRoot(input, config));
    const output = handOut(values, this.topology.outputKeys);
    return (pauses ? { ...output, __interrupt__: pauses.map(toInterrupt) } : output) as RunResult<Output>;
  }

  /** The same run as `invoke`, as chunks. It starts at the first read, and leaving early stops it. */
  stream<const Config extends RunConfig<Given<Context>> = Record<never, never>>(
    input: Input | Command | null | undefined,
    config: Config = {} as Config,
  ): AsyncGenerator<ChunkOf<Config, State, Output>, void> {
    checkConfig(config);
    const caller = this.callerFor(config);
    const queue = new ChunkQueue(config.streamMode, config.subgraphs, caller && caller.run.namespace.length + 1);
    return queue.read(async (left) => {
      const both = new AbortController();
      const undo = [left, config.signal].map((signal) => forwardAbort(signal, both));
      both.signal.addEventListener("abort", () => queue.letGo());
      const own = { ...config, signal: both.signal };
      try {
        await (caller ? callSubgraph(this, caller, input, own, { stream: queue }) : this.runRoot(input, own, queue));
      } finally {
        for (const stopListening of undo) stopListening();
      }
    }) as AsyncGenerator<ChunkOf<Config, State, Output>, void>;
  }

  /** The thread at `checkpoint_id`, or else as it stands, with what the finished tasks of a stopped step wrote. */
  async getState(config: RunConfig, options: { subgraphs?: boolean } = {}): Promise<StateSnapshot<State>> {
    checkOptions("getState", options, ["subgraphs"]);
    const journal = await this.readThread(config);
    const checkpoint = checkpointIn(journal, config.configurable);
    const snapshot = snapshotOf(journal, checkpoint, options.subgraphs);
    if (checkpoint?.ns === "" && config.configurable?.checkpoint_id === undefined && snapshot.next.length > 0) {
      snapshot.values = handOut(valuesSoFar({ ...this.topology, storable: true }, journal, positionAt(checkpoint)));
    }
    return snapshot as StateSnapshot<State>;
  }

  /** Every checkpoint of the thread, on all its branches, newest first. */
  async *getStateHistory(
    config: RunConfig,
    options: { limit?: number; before?: RunConfig } = {},
  ): AsyncGenerator<StateSnapshot<State>, void> {
    checkOptions("getStateHistory", options, ["limit", "before"]);
    checkCount("limit", options.limit);
    const journal = await this.readThread(config);
    const before = options.before && checkpointIn(journal, options.before.configurable);
    const ns = config.configurable?.checkpoint_ns ?? "";
    const wanted = [...journal.checkpoints.values()].filter((at) => at.ns === ns && at.id < (before?.id ?? Infinity));
    for (const checkpoint of wanted.reverse().slice(0, options.limit))
      yield snapshotOf(journal, checkpoint) as StateSnapshot<State>;
  }

  /**
   * Applies `values` through the reducers and gives the new checkpoint. The edges of `asNode` (default:
   * the last writer) are followed; with `null`, what was to run next stays as it is.
   */
  async updateState(
    config: RunConfig<Given<Context>>,
    values: Input | Partial<State> | null,
    asNode?: string | null,
  ): Promise<CheckpointConfig> {
    checkConfig(config);
    this.saver();
    return updateThread(this, config, values, asNode);
  }

  /** Runs today's code over the recorded thread, taking every effect from the journal. It writes nothing. */
  async replay(config: RunConfig<Given<Context>>): Promise<ReplayResult<Output>> {
    checkConfig(config);
    return (await replay(this, await this.saver().load(threadIdOf(config)), config)) as ReplayResult<Output>;
  }

  /** Starts a branch at any checkpoint, also a subgraph's. `invoke(null, theConfigItGives)` goes on from there. */
  async fork(config: RunConfig<Given<Context>>, options: ForkOptions<Input | Partial<State>> = {}) {
    checkOptions("fork", options, ["branch", "threadId", "values", "asNode", "answer"]);
    return forkThread(this, this.saver(), await this.readThread(config), config, options);
  }

  /** The nodes and edges. `xray` opens subgraphs: all of them, or so many levels. */
  getGraph(options: { xray?: boolean | number } = {}): DrawableGraph {
    checkOptions("getGraph", options, ["xray"]);
    const shape = shapeOf(this.topology, options.xray === true ? Infinity : Number(options.xray ?? 0));
    return { ...shape, drawMermaid: () => drawMermaid(shape) };
  }

  async getGraphAsync(options?: { xray?: boolean | number }): Promise<DrawableGraph> {
    return this.getGraph(options);
  }

  /** The same graph with some of its compile options changed, such as another checkpointer. */
  with(options: CompileOptions): CompiledStateGraph<State, Input, Output, Context, Builder> {
    return new CompiledStateGraph(this.builder, this.topology, { ...this.options, ...options });
  }

  runAsNode(caller: Scope, state: unknown, config: RunConfig = {}): Promise<OwnWrites> {
    return runAsNode(this, caller, state, config);
  }

  private async runRoot(input: unknown, config: RunConfig, stream?: ChunkQueue): Promise<Outcome> {
    if (Scope.current()?.run.session.replayer) {
      throw new InvalidGraphError("A replay cannot run a graph on a thread of its own. Wrap that call in task().");
    }
    const addressed = config.onBusy === "wait" && input instanceof Command ? await this.address(input, config) : input;
    const session = new Session(config);
    const work = () =>
      session.hold(this, () => {
        const run = new Run(this, session, config, { stream });
        forwardAbort(session.stopper.signal, run.stopper);
        return runLoop(run, begin(run, addressed));
      });
    const threadId = config.configurable?.thread_id?.toString();
    return tracer ? tracer({ kind: "run", name: this.name, threadId, namespace: [] }, work) : work();
  }

  /** Ties an answer to the question that is pending now, so that after queueing it cannot answer a later one. */
  private async address(command: Command, config: RunConfig): Promise<Command> {
    if (command.resume === undefined) return command;
    const journal = await this.readThread(config);
    const answers = matchAnswers(command.resume, journal.pendingPauses());
    return new Command({ ...command, resume: Object.fromEntries(answers) });
  }

  /** The task that this call is a subgraph of. A graph with a saver and a thread of its own is nobody's. */
  private callerFor({ configurable }: RunConfig): Scope | undefined {
    const scope = Scope.current();
    const threadId = configurable?.thread_id?.toString();
    const session = scope?.run.session;
    const isElsewhere = threadId !== undefined && (session?.ended || threadId !== session?.journal?.threadId);
    return this.checkpointer instanceof Saver && isElsewhere ? undefined : scope;
  }

  private async readThread(config: RunConfig): Promise<Journal> {
    checkConfig(config);
    const journal = await this.saver().read(threadIdOf(config));
    checkUser(journal, userOf(config));
    return journal;
  }

  private saver(): Saver {
    if (this.checkpointer instanceof Saver) return this.checkpointer;
    throw new InvalidOptionError(
      "This needs saved threads. Compile the graph with { checkpointer: new MemorySaver() }.",
    );
  }
}

/** Without a `contextSchema`, any context may be given. */
type Given<Context> = [Context] extends [never] ? unknown : Context;
