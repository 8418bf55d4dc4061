import { type Tool, tool } from "glassgraph/agent";
import { folderHolds, resolveFolders } from "glassgraph/backends";
import { checkOptions, InvalidOptionError } from "glassgraph/graph";
import { createFileTools } from "../files/tools.js";
import { backendOver, describeShell, type ShellChoice } from "./shell-choice.js";

export interface BuiltinToolsOptions {
  /** Where commands and relative paths start. Default: the first allowed folder, or else the working folder. */
  cwd?: string;
  /** The only folders that the tools change, and that the file tools read. Default `[cwd]`. */
  allowedDirectories?: readonly string[];
  shell?: ShellChoice;
}

/** The file tools and a sandboxed `execute`, over folders of the host, for any agent or `ToolNode`. */
export function createBuiltinTools(options: BuiltinToolsOptions = {}): Tool[] {
  checkOptions("createBuiltinTools", options, ["cwd", "allowedDirectories", "shell"]);
  const { allowedDirectories, shell } = options;
  const allowed =
    allowedDirectories === undefined ? undefined : resolveFolders("allowedDirectories", allowedDirectories);
  const [cwd = ""] = resolveFolders("cwd", [options.cwd ?? allowed?.[0] ?? "."]);
  const folders = allowed ?? [cwd];
  if (!folders.some((folder) => folderHolds(folder, cwd))) {
    throw new InvalidOptionError(`cwd (${cwd}) must be in one of allowedDirectories.`);
  }
  const tools = createFileTools({ backend: backendOver(cwd, folders, shell) });
  const limits = `The working folder is ${cwd}, and the allowed folders are: ${folders.join(", ")}. ${describeShell(shell)}`;
  return tools.map(({ run, invoke: _, ...spec }) =>
    tool(run, {
      ...spec,
      description: spec.name === "execute" ? `${spec.description} ${limits}` : spec.description,
    }),
  );
}
