export {
  type Backend,
  type BackendScope,
  type BackendSource,
  bytesOf,
  type ExecuteResult,
  type FileContent,
  FileError,
  type FileErrorCode,
  type FileStat,
  type FolderEntry,
  type StoredFile,
} from "./backend.js";
export { CompositeBackend } from "./composite.js";
export { FilesystemBackend, type FilesystemBackendOptions } from "./disk.js";
export { type FileEntry, type Files, type FilesOptions, type FilesRuntime, openFiles } from "./files.js";
export { hostFolders } from "./host.js";
export { folderHolds, resolveFolders } from "./host-paths.js";
export type { Page as FilePage } from "./lines.js";
export { mimeTypeOf } from "./mime.js";
export { normalizePath } from "./paths.js";
export {
  type FileOperation,
  type FilePermission,
  FilePolicy,
  HISTORY_FOLDER,
  inStateFolder,
  LARGE_RESULTS_FOLDER,
  type PermissionMode,
} from "./permissions.js";
export type { GrepOptions, GrepResult } from "./search.js";
export { type FileData, type FileInput, filesField, StateBackend } from "./state.js";
export { StoreBackend, type StoreBackendOptions } from "./store.js";
export { BinaryFileError } from "./text.js";
