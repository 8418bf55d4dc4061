import { handOut, Journal, type Saver } from "glassgraph/graph";
import { type AnyGraph, checkpointsSince } from "./attempt.js";
import { infoOf, isActive, type RunInfo, type RunRecord, type RunStatus } from "./record.js";

export type RunEvent<Output = Record<string, unknown>> =
  | { type: "status"; run: RunInfo }
  /** A step of the root graph has committed. `values` is the state after it. */
  | { type: "step"; step: number; nodes: readonly string[]; checkpointId: string; values: Output };

/** A run's steps from its first, and each status that is seen, until it stops. It reads only what is new. */
export async function* followRun(
  runs: AsyncIterable<RunRecord>,
  saver: Saver,
  graphOf: (name: string) => AnyGraph | undefined,
): AsyncGenerator<RunEvent, void> {
  let journal: Journal | undefined;
  let status: RunStatus | undefined;
  let shown = 0;
  let ours = true;
  for await (const run of runs) {
    if (isActive(run) && run.status !== status) yield { type: "status", run: infoOf(run) };
    status = run.status;
    const last = isActive(run) ? Infinity : run.to;
    if (run.first !== undefined && last !== undefined) {
      journal = await caughtUp(saver, journal ?? new Journal(run.threadId));
      const mayRead = run.user === undefined || (journal.user ?? run.user) === run.user;
      for (const checkpoint of checkpointsSince(journal.head, Math.max(shown, run.first))) {
        const { id, source, step, ran = [], metadata } = checkpoint.entry;
        if (source === "input") ours = metadata?.run_id === run.id;
        shown = id;
        if (!mayRead || !ours || id > last || source !== "loop") continue;
        const values = outputOf(graphOf(run.graph), journal.valuesAt(checkpoint));
        yield { type: "step", step, nodes: ran, checkpointId: String(id), values };
      }
    }
    if (!isActive(run)) yield { type: "status", run: infoOf(run) };
  }
}

async function caughtUp({ driver }: Saver, known: Journal): Promise<Journal> {
  const { epoch, frames } = await driver.read(known.threadId, known.epoch, known.frames.count);
  const journal = epoch === known.epoch ? known : new Journal(known.threadId, epoch);
  journal.load(frames);
  return journal;
}

export function outputOf(graph: AnyGraph | undefined, values: Parameters<typeof handOut>[0]): Record<string, unknown> {
  return handOut(values, graph?.topology.outputKeys);
}
