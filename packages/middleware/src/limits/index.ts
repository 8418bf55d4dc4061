export { type BudgetPause, budgetNode, meteredField, TokenBudgetError, tokenBudgetMiddleware } from "./budget.js";
export { MaxTurnsError, maxTurnsMiddleware, maxTurnsNode, modelRequestsField, outOfTurns } from "./max-turns.js";
export { usageMiddleware } from "./usage.js";
