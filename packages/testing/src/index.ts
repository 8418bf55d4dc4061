export { assertReplays } from "./assert-replays.js";
export { backendContract } from "./backend-contract.js";
export type { ContractCase } from "./contract.js";
export { saverContract } from "./saver-contract.js";
export {
  type Script,
  ScriptedModel,
  type ScriptedModelOptions,
  type ScriptedReply,
  scriptedModel,
} from "./scripted-model.js";
export * from "./servers/index.js";
export { storeContract } from "./store-contract.js";
