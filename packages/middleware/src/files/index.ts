export { createFilesystemMiddleware, type FilesystemMiddlewareOptions } from "./fragment.js";
export { createFileTools, type FileToolName, type FileToolsOptions } from "./tools.js";
