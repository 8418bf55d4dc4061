export type { SubAgentMiddlewareOptions } from "./children.js";
export { heldTo } from "./held.js";
export { hidesContextFiles, permittedBy, type Sharing } from "./sharing.js";
export type { AnySubAgent, CompiledSubAgent, SubAgent } from "./spec.js";
export { createSubAgentMiddleware } from "./subagents.js";
export { subagentNode, taskTool } from "./task.js";
