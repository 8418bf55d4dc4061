export { BaseChatModel } from "./base.js";
export {
  type CallOptions,
  type ChatModel,
  callModel,
  type GenerateOptions,
  type ModelDelta,
  type ModelRequest,
  type ProviderTool,
  type Reply,
  type ToolSpec,
} from "./model.js";
export { type Connection, DEFAULT_MODEL, resolveModel } from "./resolve.js";
