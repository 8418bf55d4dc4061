export { type AgentToolOptions, agentTool, graphTool } from "./agent-tool.js";
export type { AgentSource } from "./participant.js";
export {
  createTeam,
  delegateTool,
  memberNode,
  type TeamMember,
  type TeamOptions,
  teamMember,
  teamMiddleware,
} from "./team.js";
