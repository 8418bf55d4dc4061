export { adjustTools } from "./apply.js";
export { type HarnessProfileConfig, parseHarnessProfileConfig, serializeProfile } from "./format.js";
export {
  createHarnessProfile,
  type GeneralPurposeOptions,
  getHarnessProfile,
  type HarnessProfile,
  registerHarnessProfile,
} from "./profile.js";
