export { BackgroundRuns } from "./background-runs.js";
export { ChildRuns, startsInBackground } from "./children.js";
export type { RunEvent } from "./follow.js";
export type { BackgroundOptions, RunReport } from "./host.js";
export type { RunInfo, RunStatus } from "./record.js";
export type { SubmitConfig } from "./request.js";
export type { Hosted as BackgroundGraph } from "./runner.js";
