export { type AsyncSubAgentOptions, asyncTasksNode, createAsyncSubAgentMiddleware } from "./fragment.js";
export { type AsyncBase, type AsyncTask, asyncBasesField, asyncTasksField } from "./tasks.js";
export { asyncTaskTools } from "./tools.js";
