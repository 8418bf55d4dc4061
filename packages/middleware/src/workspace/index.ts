export {
  type Agent,
  type AgentDefinition,
  type AgentOptions,
  type BareAgentOptions,
  createAgent,
  createBareAgent,
  defineAgent,
} from "./agents.js";
export { type BuiltinToolsOptions, createBuiltinTools } from "./builtin-tools.js";
export type { ShellChoice } from "./shell-choice.js";
export {
  type WorkspaceOptions,
  workspaceBackend,
  workspaceFolder,
  workspaceNode,
} from "./workspace.js";
