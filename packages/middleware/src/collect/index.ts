export { collectMiddleware, collectResults, handoversField, needsCollect } from "./collect.js";
export { repairMiddleware, repairNode, wasCutShort } from "./repair.js";
