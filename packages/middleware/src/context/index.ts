export { createMemoryMiddleware, type MemoryOptions, memoryNode } from "./memory.js";
export { createOffloadMiddleware, hasLargeResult, type OffloadOptions, offloadNode } from "./offload.js";
export { createSkillsMiddleware, type SkillsOptions, skillErrorsField, skillsNode } from "./skills/fragment.js";
export { loadSkills, type Skill, type SkillError } from "./skills/load.js";
export {
  ContextTooSmallError,
  createSummarizationMiddleware,
  type SummarizationOptions,
  summarizeNode,
} from "./summarize/fragment.js";
export { type ContextLimits, type ContextSize, contextIsFull } from "./summarize/limits.js";
export { estimateTokens } from "./tokens.js";
