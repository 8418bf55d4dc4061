import type { Checkpoint, Journal, RunConfig, Saver } from "glassgraph/graph";
import { jsonOption } from "../json-input.js";
import { type AnyGraph, loadGraph } from "../load-graph.js";
import { stopSignal } from "../signals.js";
import { print } from "../terminal.js";
import { Consent } from "./consent.js";
import type { AgentFlags, GraphFlags } from "./flags.js";

/** A graph that is ready to run on one thread. */
export interface Live {
  db: string;
  saver: Saver;
  graph: AnyGraph;
  config: RunConfig & { configurable: { thread_id: string } };
  consent: Consent;
  flags: AgentFlags;
}

interface Thread {
  db: string;
  saver: Saver;
  journal: Journal;
  /** Where it goes on from. Default: its head. */
  at?: Checkpoint;
}

/** Does `work` with the graph that `--graph` names, or else with the agent of `glassgraph run`. Ctrl-C stops it. */
export async function withLiveGraph(thread: Thread, flags: AgentFlags, work: (live: Live) => Promise<void>) {
  const { db, saver, journal } = thread;
  const signal = stopSignal();
  const consent = new Consent(
    flags.yes ?? false,
    Boolean(process.stdin.isTTY && process.stdout.isTTY && !flags.json),
    signal,
  );
  const config = { ...configFor(journal, flags), signal };
  if (flags.graph) return work({ db, saver, graph: await loadGraph(flags.graph, saver), config, consent, flags });

  const { folderAgent, requireSettings } = await import("./agent.js");
  const stored = journal.head && requireSettings(journal, thread.at ?? journal.head);
  const { graph, settings, close } = await folderAgent(saver, flags, consent, stored);
  try {
    if (!flags.json) print(`${settings.model} in ${settings.dir}`, "dim");
    await work({ db, saver, graph, config: { ...config, metadata: { glassgraph: settings } }, consent, flags });
  } finally {
    await close();
  }
}

/** The config for a thread's head, or for its checkpoint `at`. */
export function configFor({ threadId }: Journal, { context }: GraphFlags, at?: Checkpoint): Live["config"] {
  const configurable = { thread_id: threadId, ...(at && { checkpoint_id: String(at.id) }) };
  return { configurable, context: jsonOption(context, "--context") };
}
