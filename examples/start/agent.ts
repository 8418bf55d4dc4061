// The agent of `npm start`. It can read this checkout, and write only under /reports/, with approval.
import { fileURLToPath } from "node:url";
import { type ChatModel, CompositeBackend, createDeepAgent, FilesystemBackend } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { script } from "./script.js";

const folder = (path: string) => new FilesystemBackend({ rootDir: fileURLToPath(new URL(path, import.meta.url)) });

function agentOn(model?: ChatModel | string) {
  return createDeepAgent({
    model,
    systemPrompt:
      "You study the repository at /. Have readers read it in parallel, and write your report under /reports/.",
    subagents: [
      {
        name: "reader",
        description: "Reads files of the repository and reports what is in them.",
        systemPrompt: "You are a reader. Read the files that you are pointed to, and report facts from them.",
      },
    ],
    backend: new CompositeBackend(folder("../.."), { "/reports/": folder("../../.glassgraph/reports") }),
    permissions: [
      { operations: ["read", "write"], paths: ["/reports/**"], mode: "allow" },
      { operations: ["read"], paths: ["/.glassgraph/**", "/.git/**", "/**/.env*", "/**/.npmrc"], mode: "deny" },
      { operations: ["write"], paths: ["/**"], mode: "deny" },
    ],
    interruptOn: { write_file: true, edit_file: true, delete: true },
  });
}

export const scripted = () => agentOn(scriptedModel(script));

export const live = () => agentOn(process.env.GLASSGRAPH_MODEL);
