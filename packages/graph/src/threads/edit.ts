import type { RunnableGraph } from "../core/compiled.js";
import type { RunConfig } from "../core/config.js";
import { Run } from "../core/run.js";
import { Session } from "../core/session.js";
import { InvalidGraphError, NotFoundError } from "../errors.js";
import type { Checkpoint, Journal } from "../journal/journal.js";
import type { Saver } from "../journal/saver.js";
import type { JournalWriter } from "../journal/writer.js";
import { branchAt, type ForkOptions, rootOf } from "./branch.js";
import { type CheckpointConfig, checkpointIn, configOf } from "./snapshot.js";
import { updateState } from "./update-state.js";

// Changes to a thread from outside a run. Each holds the thread as a run would.

/** `graph.updateState`: adds a checkpoint after the one that `config` names. */
export function updateThread(
  graph: RunnableGraph,
  config: RunConfig,
  values: unknown,
  asNode?: string | null,
): Promise<CheckpointConfig> {
  const session = new Session(config);
  return session.hold(graph, async () => {
    const journal = session.journal as Journal;
    const from = checkpointIn(journal, config.configurable);
    const ns = config.configurable?.checkpoint_ns;
    if (ns && !from) throw new NotFoundError(`The thread "${journal.threadId}" has no subgraph "${ns}" to update.`);
    const updated = await update(graph, session, from, values, asNode);
    return configOf(journal, updated.checkpoint);
  });
}

/** `graph.fork`: starts a branch of `source`, in that thread or in a copy, and gives the config to go on with. */
export async function forkThread<Context>(
  graph: RunnableGraph,
  saver: Saver,
  source: Journal,
  config: RunConfig<Context>,
  options: ForkOptions<unknown>,
) {
  const from = checkpointIn(source, config.configurable);
  if (!from) throw new NotFoundError(`There is no thread "${source.threadId}" to fork.`);
  const { threadId = source.threadId, values, asNode } = options;
  const copies = options.threadId !== undefined;
  const checkpointId = String(rootOf(source, from).id);
  if (copies) await saver.copyThread(source.threadId, threadId, { checkpointId, unfinished: true });
  const { checkpoint_id: _, checkpoint_ns: __, ...rest } = config.configurable ?? {};
  const forked = { ...config, configurable: { ...rest, thread_id: threadId } };
  const session = new Session(forked);
  try {
    await session.hold(graph, async () => {
      const writer = session.writer as JournalWriter;
      const start = branchAt(writer, writer.journal.checkpoint(from.id), options);
      if (values !== undefined || asNode !== undefined) await update(graph, session, start, values, asNode);
    });
  } catch (error) {
    if (copies) await saver.deleteThread(threadId);
    throw error;
  }
  return forked;
}

function update(
  root: RunnableGraph,
  session: Session,
  from: Checkpoint | undefined,
  values: unknown,
  asNode?: string | null,
) {
  const run = new Run(graphAt(root, from?.ns ?? ""), session, session.config, { call: from?.call });
  return updateState(run, from, values, asNode);
}

/** The graph whose checkpoints have the namespace `ns`, found through the nodes that declare it. */
function graphAt(root: RunnableGraph, ns: string): RunnableGraph {
  let graph = root;
  for (const segment of ns.split("|").filter(Boolean)) {
    const { places } = graph.topology;
    const [node = "", name] = places.has(segment) ? [segment] : segment.split(/[:/]/);
    const declared = places.get(node)?.subgraphs ?? [];
    const inner = declared.find((subgraph) => subgraph.name === name) ?? declared[0];
    if (!inner) {
      throw new InvalidGraphError(
        `The node "${node}" does not declare its subgraph. Give it to addNode as { subgraphs: [graph] }.`,
      );
    }
    graph = inner;
  }
  return graph;
}
