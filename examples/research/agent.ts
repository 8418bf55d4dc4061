// A research agent over a folder of documents, with two subagents, a skill, and a memory that outlasts the thread.
import { fileURLToPath } from "node:url";
import {
  type BaseStore,
  type ChatModel,
  CompositeBackend,
  createDeepAgent,
  FilesystemBackend,
  type Saver,
  StateBackend,
  StoreBackend,
} from "glassgraph";

export const MEMORY = "/memories/AGENTS.md";
export const REPORT = "/report.md";

const beside = (path: string) => fileURLToPath(new URL(path, import.meta.url));

export interface ResearchOptions {
  model?: ChatModel | string;
  /** The folder of documents to study. */
  library?: string | undefined;
  checkpointer?: Saver;
  store?: BaseStore;
}

export function createResearchAgent({ model, library = beside("library"), checkpointer, store }: ResearchOptions) {
  return createDeepAgent({
    model,
    systemPrompt: `You answer questions from the documents in /library/. Have researchers read them in parallel, write a brief in ${REPORT}, and have the checker check it. Keep the user's lasting preferences in ${MEMORY}.`,
    // Notes and the report stay in the thread. Memories go to the store, where the next thread finds them.
    backend: new CompositeBackend(new StateBackend(), {
      "/library/": new FilesystemBackend({ rootDir: library }),
      "/skills/": new FilesystemBackend({ rootDir: beside("skills") }),
      "/memories/": new StoreBackend(),
    }),
    permissions: [{ operations: ["write"], paths: ["/library/**", "/skills/**"], mode: "deny" }],
    skills: ["/skills/"],
    memory: [MEMORY],
    subagents: [
      {
        name: "researcher",
        description: "Reads documents and reports what they say about one question.",
        systemPrompt: "You are a researcher. Report the sentences that bear on the question, each with its path.",
        permissions: [{ operations: ["write"], paths: ["/memories/**"], mode: "deny" }],
      },
      {
        name: "checker",
        description: "Checks each claim of a brief against the document that it cites.",
        systemPrompt: "You are a checker. Look up each claim of the brief in its source, and say which are not there.",
        permissions: [{ operations: ["write"], paths: ["/**"], mode: "deny" }],
      },
    ],
    maxTurns: 40,
    checkpointer,
    store,
  });
}
