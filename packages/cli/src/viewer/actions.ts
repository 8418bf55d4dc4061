import { Command, InvalidResumeError, type Saver } from "glassgraph/graph";
import { forkRun } from "glassgraph/middleware";
import { checkBranchName } from "../inspect/branches.js";
import type { AnyGraph } from "../load-graph.js";
import type { Actions } from "./protocol.js";

/** What the page can do with a graph that keeps its threads in `saver`. `stop` aborts its runs and waits for them. */
export function actionsOn(graph: AnyGraph, saver: Saver, context: unknown): Actions & { stop(): Promise<void> } {
  const stopper = new AbortController();
  const runs = new Set<Promise<unknown>>();
  const configOf = (thread_id: string, checkpoint_id?: string) => ({
    context,
    signal: stopper.signal,
    configurable: { thread_id, checkpoint_id },
  });
  const headOf = async (threadId: string) => `${(await saver.read(threadId)).head?.id}`;
  return {
    async resume({ threadId, checkpointId, answers }) {
      if ((await headOf(threadId)) !== checkpointId) {
        throw new InvalidResumeError("The thread has moved on since this step was shown, so nothing was run.");
      }
      const run = graph.invoke(answers ? new Command({ resume: answers }) : null, configOf(threadId));
      runs.add(run);
      await run.finally(() => runs.delete(run));
      return {};
    },
    async fork({ threadId, checkpointId, branch, edit }) {
      checkBranchName(branch);
      const { changedFiles, commands } = await forkRun(graph, configOf(threadId, checkpointId), { ...edit, branch });
      return { checkpointId: await headOf(threadId), changedFiles, commands };
    },
    async replay({ threadId, checkpointId }) {
      const { steps, divergence } = await graph.replay(configOf(threadId, checkpointId));
      if (!divergence) return { steps };
      const { recorded: _, actual: __, ...where } = divergence;
      return { steps, divergence: where };
    },
    async stop() {
      stopper.abort();
      await Promise.allSettled(runs);
    },
  };
}
