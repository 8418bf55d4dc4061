export { type AgentToolOptions, agentTool } from "./agent-tool.js";
export type { AgentSource } from "./participant.js";
export { createTeam, memberNode, type TeamMember, type TeamOptions, teamMember, teamMiddleware } from "./team.js";
