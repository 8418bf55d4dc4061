export * from "./conversation/index.js";
export * from "./integrations/index.js";
export { type AgentNodeOptions, type AgentState, agentNode } from "./loop/agent-node.js";
export type { AgentBuilder, AgentSchema, Fragment, Loop } from "./loop/fragment.js";
export { buildLoop, type LoopOptions, loopOf, withNeeded } from "./loop/loop.js";
export { needsRepair, repairCalls } from "./loop/repair.js";
export { afterAgent, afterResults, callsFor, type DispatchTable, dispatchBy } from "./loop/routers.js";
export { addUsage, usageField } from "./loop/usage.js";
export { fingerprintOf, sectionsField, shownAs, summarizedUpTo, type View, viewField, viewOf } from "./loop/view.js";
export {
  AIMessage,
  type Content,
  type ContentBlock,
  HumanMessage,
  type Message,
  type MessageLike,
  SystemMessage,
  type ToolCall,
  ToolMessage,
  textOf,
  type Usage,
} from "./messages/message.js";
export {
  MessagesAnnotation,
  type MessagesUpdate,
  messagesStateReducer,
  REMOVE_ALL_MESSAGES,
  RemoveMessage,
  toMessages,
} from "./messages/reducer.js";
export { inCallOrder, lastTurn, openCalls, type Turn } from "./messages/turn.js";
export * from "./models/index.js";
export { createReactAgent, type ReactAgentOptions } from "./react-agent.js";
export {
  finalAnswerTool,
  type StructuredState,
  structuredOutput,
  structuredResponseField,
} from "./structured-output.js";
export { type CallOutcome, commandOf, resultOf, toJson } from "./tools/outcome.js";
export { type AnySchema, type JsonSchema, parseWith, toJsonSchema, type ValueOf } from "./tools/schema.js";
export {
  isTool,
  type Tool,
  type Toolkit,
  type ToolOptions,
  type ToolRuntime,
  tool,
  toolsByName,
} from "./tools/tool.js";
export {
  type MessagesState,
  OVERSEER,
  type Overseer,
  ToolNode,
  type ToolNodeOptions,
  toolsCondition,
} from "./tools/tool-node.js";
