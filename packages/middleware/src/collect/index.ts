export { collectMiddleware, collectResults, handoversField, needsCollect } from "./collect.js";
export { repairMiddleware, repairTurn, wasCutShort } from "./repair.js";
