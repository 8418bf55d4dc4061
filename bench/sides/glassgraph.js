import * as glassgraph from "../../dist/index.js";
import { scriptedModel } from "../../dist/testing/index.js";

export const engine = glassgraph;
export const name = "glassgraph";
export const { createDeepAgent, createReactAgent, FilesystemBackend, StoreBackend, tool } = glassgraph;

export const model = (script) => scriptedModel(({ messages }) => script(messages.length));

export function openSqlite(file) {
  const checkpointer = new glassgraph.SqliteSaver(file);
  return { checkpointer, close: () => checkpointer.close() };
}

export const replay = async (graph, thread) => (await graph.replay(thread)).values;
