import { type Tool, tool } from "glassgraph/agent";
import { type Backend, type BackendSource, openFiles, StateBackend } from "glassgraph/backends";
import { checkOptions, ejectable, InvalidOptionError, suggest } from "glassgraph/graph";
import { runFileCall } from "./call.js";
import { executeTool } from "./execute.js";
import { type PermissionOptions, policyOf, type Setting } from "./policy.js";
import { FILE_TOOLS, type FileToolSpec } from "./specs.js";

export type FileToolName = keyof typeof FILE_TOOLS | "execute";

export interface FileToolsOptions extends PermissionOptions {
  /** Default: the state. */
  backend?: BackendSource;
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
