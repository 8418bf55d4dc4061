import {
  ancestry,
  type Checkpoint,
  equal,
  type Journal,
  MemorySaver,
  type ReplayResult,
  type Saver,
} from "glassgraph/graph";
import { recordedAgent } from "./agent.js";
import { configFor } from "./live.js";
import { settingsAt } from "./settings.js";

/** Replays a thread of `glassgraph run`. Where a later call chose another model or other servers, so does the replay. */
export async function replayRun(saver: Saver, journal: Journal, last: Checkpoint): Promise<ReplayResult> {
  const stretches = stretchesOf(ancestry(last));
  if (stretches.length === 1) return recordedAgent(saver, journal, last).replay(configFor(journal, {}, last));

  const copies = new MemorySaver();
  await copies.importThread(await saver.exportThread(journal.threadId), "whole");
  let result: ReplayResult = { values: {}, steps: 0 };
  for (const stretch of stretches) {
    const id = String(stretch.at(-1)?.id);
    await copies.copyThread("whole", id, { checkpointId: id });
    await copies.pruneThread(id, { keepLast: stretch.length });
    const part = await recordedAgent(copies, await copies.read(id)).replay({ configurable: { thread_id: id } });
    result = { ...part, steps: result.steps + part.steps };
    if (part.divergence) break;
  }
  return result;
}

/** A line of checkpoints, cut where the agent changed. A stretch starts with the state that its agent took over. */
function stretchesOf(line: readonly Checkpoint[]): Checkpoint[][] {
  const stretches: Checkpoint[][] = [];
  let agent: unknown;
  for (const checkpoint of line) {
    const settings = checkpoint.entry.metadata && settingsAt(checkpoint);
    const now = settings ? [settings.model, settings.mcp?.gated] : agent;
    if (stretches.length === 0 || !equal(now, agent)) stretches.push(stretches.at(-1)?.slice(-1) ?? []);
    stretches.at(-1)?.push(checkpoint);
    agent = now;
  }
  return stretches;
}
