export { assembleAgent, type Recipe } from "./assemble.js";
export {
  createDeepAgent,
  type DeepAgent,
  type DeepAgentInput,
  type DeepAgentOptions,
  type DeepAgentState,
} from "./deep-agent.js";
