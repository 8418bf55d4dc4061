export type { McpConfig, McpServerConfig } from "./mcp/config.js";
export { McpError } from "./mcp/error.js";
export { connectMcp, type McpConnection, type McpOptions, type McpTool, recordedMcpTools } from "./mcp/tools.js";
export { enableTracing, type TracingOptions } from "./tracing.js";
