import { promises as fs } from "node:fs";
import { type Fragment, sectionsField } from "glassgraph/agent";
import type { Backend } from "glassgraph/backends";
import { checkOptions, currentTask, effect, ejectable, START } from "glassgraph/graph";
import { createFilesystemMiddleware } from "../files/fragment.js";
import { locator, type Whereabouts } from "./folder.js";
import { backendOver, describeShell, type ShellChoice } from "./shell-choice.js";

export interface WorkspaceOptions extends Whereabouts {
  shell?: ShellChoice;
  /** The session of a run that has no thread. */
  session?: string;
  /** Sets the folder apart from that of the agent whose thread this one runs in. */
  guest?: string;
}

/** A folder of the agent's own: the node `workspace`, which makes it and tells the model, and the tools that use it. */
export function workspaceFragments(options: WorkspaceOptions = {}): [workspace: Fragment, files: Fragment] {
  checkOptions("workspaceFragments", options, ["name", "path", "perSession", "shell", "session", "guest"]);
  const { shell, ...whereabouts } = options;
  const folder = workspaceFolder(whereabouts);
  const backend = workspaceBackend(folder, shell);
  // A wrong option is refused now, and not at the first call of a tool.
  backend();
  const workspace: Fragment = {
    name: "workspace",
    options,
    privateState: { sections: sectionsField },
    wire(graph) {
      graph.addNode("workspace", workspaceNode(folder, shell));
      graph.insertAfter(START, "workspace");
    },
  };
  return [workspace, createFilesystemMiddleware({ backend })];
}

/** Gives the path of the running agent's workspace. */
export const workspaceFolder = ejectable(function workspaceFolder(
  options: Omit<WorkspaceOptions, "shell">,
): () => string {
  const { session = crypto.randomUUID(), guest } = options;
  const locate = locator(options);
  return () => locate([...sessionNow(session), ...(guest === undefined ? [] : [guest])]);
});

/** Gives the files and the shell of the running agent's workspace. */
export const workspaceBackend = ejectable(function workspaceBackend(folder: () => string, shell?: ShellChoice) {
  return (): Backend => backendOver(folder(), [folder()], shell);
});

/** The node that makes the folder and writes the prompt's section. The path is recorded, so a replay needs no folder. */
export const workspaceNode = ejectable(function workspaceNode(folder: () => string, shell?: ShellChoice) {
  return async function workspace() {
    const path = await effect({ kind: "workspace", name: "open" }, async () => {
      await fs.mkdir(folder(), { recursive: true, mode: 0o700 });
      return folder();
    });
    const section = `## Workspace
Your workspace is ${path}. Keep your code, reports, logs and test evidence there: it stays after this conversation. Relative paths start there, so write notes.md, not /notes.md. The file tools reach nothing outside it. ${describeShell(shell)}
When you deliver, say in plain words which paths matter, in full, and how you verified the work.`;
    return { sections: { workspace: section } };
  };
});

/**
 * The thread, and the team members on the way down to the running agent. A subagent's namespace has a colon
 * and lasts for one call, so it is left out: a subagent works in its parent's folder.
 */
function sessionNow(fallback: string): string[] {
  const { threadId = fallback, namespace = [] } = currentTask() ?? {};
  return [threadId, ...namespace.filter((segment) => !segment.includes(":"))];
}
