import {
  type CompiledStateGraph,
  MemorySaver,
  type ReplayResult,
  type RunConfig,
  StorageError,
} from "glassgraph/graph";

/**
 * Replays a thread that `glassgraph export` or `exportThread` wrote to `file`, and throws an
 * `AssertionError` at the first divergence. The graph's own checkpointer is not used.
 */
export async function assertReplays<State, Input, Output, Context>(
  graph: Pick<CompiledStateGraph<State, Input, Output, Context>, "with">,
  file: string | URL,
  config: RunConfig<never> | RunConfig = {},
): Promise<ReplayResult<Output>> {
  const exported = await readJson(file);
  const checkpointer = new MemorySaver();
  await checkpointer.importThread(exported);
  const configurable = { ...config.configurable, thread_id: exported.threadId };
  const result = await graph.with({ checkpointer }).replay({ ...config, configurable } as RunConfig<never>);
  if (!result.divergence) return result;
  const { step, node, namespace, diff } = result.divergence;
  const { AssertionError } = await import("node:assert");
  const where = [...namespace, node].join(" > ");
  throw new AssertionError({ message: `The replay of ${file} diverged at step ${step}, in "${where}":\n${diff}` });
}

async function readJson(file: string | URL) {
  const { readFile } = await import("node:fs/promises");
  const text = new TextDecoder().decode(await readFile(file));
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new StorageError(`${file} is not JSON. Make it with: glassgraph export DB THREAD`, { cause });
  }
}
