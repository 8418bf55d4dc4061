// A coding agent on one folder. Its file tools and its sandboxed shell can change nothing outside it.
import { type ChatModel, createDeepAgent, LocalShellBackend, SandboxBackend, type Saver } from "glassgraph";

export interface CodingOptions {
  folder: string;
  model?: ChatModel | string;
  /** Runs commands with no sandbox, and so asks before each one. */
  unconfined?: boolean | undefined;
  checkpointer: Saver;
}

export function createCodingAgent({ folder, model, unconfined = false, checkpointer }: CodingOptions) {
  return createDeepAgent({
    model,
    systemPrompt:
      "You work on the project at /. Run its tests before and after a change, and make the smallest change that does the job.",
    backend: unconfined ? new LocalShellBackend({ rootDir: folder }) : new SandboxBackend({ rootDir: folder }),
    memory: ["/AGENTS.md"],
    interruptOn: { execute: unconfined },
    maxTurns: 60,
    checkpointer,
  });
}
