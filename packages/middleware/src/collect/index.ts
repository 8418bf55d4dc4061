export { collectMiddleware, collectResults, type Handover, handoversField, needsCollect } from "./collect.js";
export { repairMiddleware, repairNode, wasCutShort } from "./repair.js";
