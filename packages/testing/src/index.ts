export * from "./backend-contract/index.js";
export {
  type Script,
  ScriptedModel,
  type ScriptedModelOptions,
  type ScriptedReply,
  scriptedModel,
} from "./scripted-model.js";
export * from "./servers/index.js";
