import { GlassgraphError } from "glassgraph/graph";

/** An MCP server cannot be started or reached, or broke off a call. */
export class McpError extends GlassgraphError {
  override readonly code = "MCP";
}
