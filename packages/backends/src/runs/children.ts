import { currentTask, InvalidGraphError, type Saver, type SaverDriver } from "glassgraph/graph";
import { Host, type RunReport } from "./host.js";
import type { Unstored } from "./keeper.js";
import { phaseOf, type RunInfo } from "./record.js";
import { newRun, unstoredOf } from "./request.js";
import type { Hosted } from "./runner.js";
import { RunTable } from "./table.js";

const declared = new WeakMap<object, ReadonlyMap<string, Hosted>>();

/** Says which graphs a node's function starts, so that whoever runs its graph in the background can run them too. */
export function startsInBackground<Node extends object>(node: Node, graphs: ReadonlyMap<string, Hosted>): Node {
  declared.set(node, graphs);
  return node;
}

export const DEFAULT_NAME = "default";

/** A graph and all that it starts, by the names that their runs are stored under. Children use its store. */
export function graphsOf(root: Hosted, name: string): Map<string, Hosted> {
  const graphs = new Map([[name, root]]);
  for (const { action } of root.graph.topology.places.values()) {
    for (const [child, hosted] of (action && declared.get(action)) || []) {
      const graph = hosted.graph.with({ store: hosted.graph.store ?? root.graph.store });
      for (const entry of graphsOf({ ...hosted, graph }, `${name}/${child}`)) graphs.set(...entry);
    }
  }
  return graphs;
}

const openHosts = new WeakMap<SaverDriver, Set<Host>>();

/** The hosts of the `BackgroundRuns` that are open on a saver. */
export function hostsOn({ driver }: Saver): Set<Host> {
  const hosts = openHosts.get(driver) ?? new Set();
  openHosts.set(driver, hosts);
  return hosts;
}

/** For a child whose parent has no `BackgroundRuns`. Such a host does only the runs that it is asked about. */
const ownHosts = new WeakMap<Hosted, WeakMap<SaverDriver, Host>>();

/** The background runs of one child graph, as the task that is running sees them. They share its user and context. */
export class ChildRuns {
  private readonly host: Host;
  private readonly name: string;
  private readonly parent: { threadId: string; user?: string };
  private readonly unstored?: Unstored;

  /** `name` and `child` are an entry of what was given to `startsInBackground`. */
  constructor(name: string, child: Hosted) {
    const task = currentTask();
    if (!task?.saver || task.threadId === undefined)
      throw new InvalidGraphError("A background child needs a parent that runs with a checkpointer.");
    const { saver, threadId, config } = task;
    const nameIn = (host: Host) =>
      [...host.graphs].find(([, { graph }]) => graph.topology === child.graph.topology)?.[0];
    const path = `${task.graph ?? DEFAULT_NAME}/${name}`;
    const own = ownHosts.get(child) ?? new WeakMap<SaverDriver, Host>();
    const shared = [...hostsOn(saver)].find(nameIn);
    const graph = child.graph.with({ store: child.graph.store ?? config.store });
    this.host = shared ?? own.get(saver.driver) ?? new Host(saver, graphsOf({ ...child, graph }, path));
    if (!shared) ownHosts.set(child, own.set(saver.driver, this.host));
    this.name = nameIn(this.host) ?? path;
    this.parent = { threadId, user: config.user };
    this.unstored = this.host.local ? unstoredOf(config) : undefined;
  }

  /** A promise for each thread that this process works on in the background. To close the saver would cut those off. */
  static underWay(saver: Saver): Promise<void>[] {
    return [...RunTable.of(saver).underWay];
  }

  /** Starts the run `id` on a thread of that name, unless it exists. The parent's thread hears whenever it stops. */
  start(id: string, input: unknown): Promise<RunInfo> {
    const run = newRun(this.name, input, { runId: id, configurable: { user_id: this.parent.user } });
    return this.host.submit({ ...run, notify: this.parent.threadId }, this.unstored);
  }

  /** The run as it stands. One that a dead process left is picked up. */
  async look(id: string): Promise<RunReport> {
    const run = await this.own(id);
    if (this.host.local && phaseOf(run) === "due") await this.host.wake(run, this.unstored);
    return this.host.report(run);
  }

  async send(id: string, message: unknown): Promise<RunInfo> {
    await this.own(id);
    return this.host.send(id, message, this.unstored);
  }

  async cancel(id: string): Promise<RunInfo> {
    await this.own(id);
    return this.host.cancel(id);
  }

  private async own(id: string) {
    const run = await this.host.get(id);
    if (run.notify === this.parent.threadId) return run;
    throw new InvalidGraphError(`The run "${id}" was started by another thread.`);
  }
}
