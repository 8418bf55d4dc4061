import { type CompiledStateGraph, checkOptions, InvalidGraphError, InvalidOptionError, Saver } from "glassgraph/graph";
import { DEFAULT_NAME, graphsOf, hostsOn } from "./children.js";
import { followRun, type RunEvent } from "./follow.js";
import { type BackgroundOptions, Host, type RunReport } from "./host.js";
import type { Unstored } from "./keeper.js";
import { infoOf, type RunInfo, type RunRecord } from "./record.js";
import { newRun, type SubmitConfig, unstoredOf } from "./request.js";

const WAIT_POLL_MS = 250;
const FOLLOW_POLL_MS = 100;

/** Runs of one graph that go on without their caller, and outlive its process. */
export class BackgroundRuns<Input = Record<string, unknown>, Output = Record<string, unknown>> {
  private readonly name: string;
  private readonly host: Host;
  private closing?: Promise<void>;

  /** In the home `"process"`, it picks up at once the runs that an earlier process left. */
  constructor(graph: CompiledStateGraph<unknown, Input, Output, never>, options: BackgroundOptions = {}) {
    checkOptions("BackgroundRuns", options, ["home", "concurrency", "context", "onError"]);
    const saver = graph?.checkpointer;
    if (!(saver instanceof Saver)) throw new InvalidOptionError("Background runs need a graph with a checkpointer.");
    this.name = graph.name ?? DEFAULT_NAME;
    if ([...hostsOn(saver)].some(({ graphs }) => graphs.has(this.name))) {
      throw new InvalidGraphError(
        `This saver already has background runs of a graph named "${this.name}". Use those, or compile this graph with a name of its own.`,
      );
    }
    this.host = new Host(saver, graphsOf({ graph }, this.name), options);
    hostsOn(saver).add(this.host);
    if (this.host.local) this.host.home.work();
  }

  /** Records a run and returns. It starts after the earlier runs of its thread. Without a thread it gets its own. */
  async submit(input: NoInfer<Input> | null, config: SubmitConfig = {}): Promise<RunInfo> {
    if (this.closing) throw new InvalidOptionError("These background runs have been closed.");
    const run = newRun(this.name, input, config);
    return this.host.submit(run, this.unstored({ context: config.context, configurable: config.configurable }));
  }

  async status(id: string): Promise<RunInfo> {
    return infoOf(await this.host.get(id));
  }

  /** A thread's runs, oldest first. */
  async list(threadId: string): Promise<RunInfo[]> {
    const { host } = this;
    const first = await host.table.next(String(threadId));
    if (first) await host.current(first);
    return (await host.table.list(String(threadId))).map(infoOf);
  }

  /** Resolves when the run ends or pauses, with the state that it left. A failure is a status, and is not thrown. */
  async wait(id: string, options: { signal?: AbortSignal } = {}): Promise<RunReport<Output>> {
    checkOptions("wait", options, ["signal"]);
    let last: RunRecord | undefined;
    for await (last of this.host.watch(id, WAIT_POLL_MS, options.signal));
    return (await this.host.report(last as RunRecord)) as RunReport<Output>;
  }

  /** Yields the run's steps from its first, and its changes of status, until it ends or pauses. */
  follow(id: string, options: { signal?: AbortSignal } = {}): AsyncGenerator<RunEvent<Output>, void> {
    checkOptions("follow", options, ["signal"]);
    const { saver, graphs } = this.host;
    const events = followRun(
      this.host.watch(id, FOLLOW_POLL_MS, options.signal),
      saver,
      (name) => graphs.get(name)?.graph,
    );
    return events as AsyncGenerator<RunEvent<Output>, void>;
  }

  /** Puts a message in the thread's inbox. A run that has ended well is set going again to read it. */
  async send(id: string, message: unknown, config: Unstored = {}): Promise<RunInfo> {
    return this.host.send(id, message, this.unstored(config));
  }

  /** Answers a paused run, as `Command({ resume })` would. With no answer, goes on after a breakpoint, error or cancel. */
  async resume(id: string, answer?: unknown, config: Unstored = {}): Promise<RunInfo> {
    return this.host.resume(id, answer, this.unstored(config));
  }

  /** Stops a run, wherever it is. One that is running gets its abort signal, and `wait` tells when it has stopped. */
  cancel(id: string): Promise<RunInfo> {
    return this.host.cancel(id);
  }

  /** Makes this process a worker, as `glassgraph worker` does. It resolves once it is taking jobs. */
  work(): Promise<void> {
    return this.host.home.work();
  }

  /** Stops this process's runs at their next step, and leaves them for another. The saver stays open. */
  close(): Promise<void> {
    const { host } = this;
    host.runner.drain.abort();
    this.closing ??= host.home.close().finally(() => {
      hostsOn(host.saver).delete(host);
      return host.runner.keeper.close();
    });
    return this.closing;
  }

  private unstored(config: Unstored): Unstored | undefined {
    checkOptions("The run's config", config, ["context", "configurable"]);
    const unstored = unstoredOf(config);
    if (!unstored || this.host.local) return unstored;
    throw new InvalidOptionError(
      "context and configurable may hold secrets and are never stored, so only the thread and the user reach a worker. " +
        "Give the rest to the worker as its context, or put it in metadata.",
    );
  }
}
