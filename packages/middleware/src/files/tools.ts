import { resultOf, type Tool, ToolMessage, tool } from "glassgraph/agent";
import {
  type Backend,
  type BackendSource,
  type FilePermission,
  FilePolicy,
  openFiles,
  StateBackend,
} from "glassgraph/backends";
import { checkOptions, ejectable, InvalidOptionError, suggest } from "glassgraph/graph";
import { COMMAND_SCHEMA, executeOrAsk } from "../workspace/approve-command.js";
import { policyFor, runFileCall, type Setting } from "./call.js";
import { FILE_TOOLS, type FileToolSpec } from "./specs.js";

export type FileToolName = keyof typeof FILE_TOOLS | "execute";

export interface FileToolsOptions {
  /** Default: the state. */
  backend?: BackendSource;
  permissions?: readonly FilePermission[];
  /** The rules of the agents above this one. Each list is judged alone, and the strictest verdict holds. */
  inheritedPermissions?: readonly (readonly FilePermission[])[];
  customToolDescriptions?: Partial<Record<FileToolName, string>> | null;
  /** Which tools to make. By default all, with `execute` if the backend has it: a factory is called once to see. */
  tools?: readonly FileToolName[] | "all" | null;
}

export const FILE_TOOL_OPTIONS = ["backend", "permissions", "inheritedPermissions", "customToolDescriptions", "tools"];

const NAMES = [...Object.keys(FILE_TOOLS), "execute"] as FileToolName[];

/** The file tools, and `execute` if the backend has a shell, for any agent or `ToolNode`. */
export const createFileTools = ejectable(function createFileTools(options: FileToolsOptions = {}): Tool[] {
  checkOptions("createFileTools", options, FILE_TOOL_OPTIONS);
  const { backend = new StateBackend() } = options;
  const descriptions = options.customToolDescriptions ?? {};
  const chosen = options.tools === "all" ? undefined : options.tools;
  checkOptions("customToolDescriptions", descriptions, NAMES);
  const policy = policyOf(options);
  const sample = chosen && typeof backend === "function" ? undefined : sampleOf(backend);
  const names = chosen ?? NAMES.filter((name) => name !== "execute" || sample?.execute);
  if (sample && names.includes("execute")) policy?.checkAgainst(sample);

  return names.map((name) => {
    if (!NAMES.includes(name)) throw new InvalidOptionError(`There is no file tool "${name}". ${suggest(name, NAMES)}`);
    if (name === "execute") return executeTool({ backend, policy }, descriptions.execute);
    return fileTool(name, FILE_TOOLS[name], { backend, policy }, descriptions[name]);
  });
});

/** Nothing where no rule restricts anything, so that links need not be looked up. */
export function policyOf(options: FileToolsOptions): FilePolicy | undefined {
  const policy = new FilePolicy(...permissionListsOf(options));
  return policy.has("deny") || policy.has("ask") ? policy : undefined;
}

export type PermissionLists = readonly (readonly FilePermission[])[];

/** All the rules that hold for these tools: a list for each agent, their own last. */
export function permissionListsOf({ inheritedPermissions = [], permissions }: FileToolsOptions = {}): PermissionLists {
  return permissions === undefined ? inheritedPermissions : [...inheritedPermissions, permissions];
}

/** The backend that a source gives outside a run, if it gives one. */
export function sampleOf(source: BackendSource): Backend | undefined {
  if (source.constructor?.name === "AsyncFunction") {
    throw new InvalidOptionError(
      "A backend's factory must not be async. Let the backend's own methods do the waiting.",
    );
  }
  try {
    return openFiles(source, { state: {} }).backend;
  } catch (error) {
    // A factory may need what only a run has.
    if (typeof source !== "function") throw error;
  }
}

function fileTool(name: string, spec: FileToolSpec, setting: Setting, description = spec.description): Tool {
  const schema = { type: "object", properties: spec.properties, required: spec.required, additionalProperties: false };
  const described = { ...setting, spec, schema };
  return tool((args, runtime) => runFileCall(described, { id: runtime.toolCallId, name, args }, runtime), {
    name,
    description,
    schema,
    sequential: true,
    // A write to the state takes effect only when its result is saved, so it is safe to run again.
    pure: setting.backend.constructor === StateBackend,
    idempotent: !spec.writes,
  });
}

function executeTool(setting: Setting, description?: string): Tool {
  return tool(
    async ({ command }: { command: string }, runtime) => {
      const shell = openFiles(setting.backend, runtime).backend;
      if (!shell.execute) throw new InvalidOptionError("This backend has no shell.");
      policyFor(setting, runtime)?.checkAgainst(shell);
      const outcome = await executeOrAsk(shell.execute.bind(shell), command, runtime);
      if (outcome instanceof ToolMessage) return outcome;
      const { output, exitCode, truncated } = outcome;
      const ending = exitCode === null ? "[The command was stopped.]" : `[Exit code ${exitCode}.]`;
      const parts = [output, truncated && "[Part of the output was left out.]", exitCode !== 0 && ending];
      const content = parts.filter(Boolean).join("\n") || "[No output.]";
      return resultOf({ id: runtime.toolCallId, name: "execute" }, content, exitCode === 0 ? "success" : "error");
    },
    {
      name: "execute",
      description:
        description ??
        "Run a shell command and get its output. Each command starts afresh in the working folder, with no input. Use relative paths in it. Prefer the file tools for reading, searching and editing.",
      schema: COMMAND_SCHEMA,
      // A command must find the file that was written just before it.
      sequential: true,
    },
  );
}
