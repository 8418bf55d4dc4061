export { ChatAnthropic, type ChatAnthropicOptions, DEFAULT_MODEL } from "./anthropic/model.js";
export { BaseChatModel, type ModelChunk, type ModelInput, type StructuredModel } from "./base.js";
export type { BindOptions, ToolChoice } from "./choice.js";
export {
  ContextOverflowError,
  ModelAuthError,
  ModelConnectionError,
  ModelError,
  OverloadedError,
  RateLimitError,
  RefusalError,
  StructuredOutputError,
} from "./errors.js";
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
export { ChatOpenAI, type ChatOpenAIOptions } from "./openai/model.js";
export { type Connection, resolveModel } from "./resolve.js";
export { ANSWER_TOOL, asAnswer } from "./structured.js";
