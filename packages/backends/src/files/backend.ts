import { type BaseStore, type Configurable, GlassgraphError } from "glassgraph/graph";
import type { FileData } from "./state.js";

/** A file's bytes. A string stands for its UTF-8, and a backend may give back either form. */
export type FileContent = string | Uint8Array;

export interface StoredFile {
  content: FileContent;
  /** Anything by which the backend can later tell whether the file has changed. Not `null` or `undefined`. */
  version: unknown;
}

export type FileStat = { kind: "file"; size: number } | { kind: "folder" };

export interface FolderEntry {
  name: string;
  kind: "file" | "folder" | "link";
}

export interface ExecuteResult {
  output: string;
  /** `null` if the command was stopped. */
  exitCode: number | null;
  truncated: boolean;
}

/** The run that a backend is serving. A backend's factory gets it too. */
export interface BackendScope {
  readonly state: { readonly files?: Readonly<Record<string, FileData>> };
  /** What this call has written to the state's files so far. */
  readonly changes: Record<string, FileData | null>;
  readonly context: Readonly<Record<string, unknown>>;
  readonly configurable: Configurable;
  readonly store?: BaseStore;
  readonly user?: string;
  readonly signal?: AbortSignal;
  /** The route that a `CompositeBackend` has taken off the front of the path. */
  readonly mount?: string;
}

/**
 * Where bytes live. Paths arrive absolute and normalised, such as `/a/b.txt`. Paging, editing, matching and
 * permissions are done above, by `Files`. `backendContract` checks an implementation.
 */
export interface Backend {
  /** What is at a path, if anything. `/` is always a folder. */
  stat(path: string, scope: BackendScope): Promise<FileStat | undefined>;
  /** The file at a path, if there is one. */
  read(path: string, scope: BackendScope): Promise<StoredFile | undefined>;
  /**
   * Writes a whole file atomically, making its folders, and says if it did. With a `version`, only over that
   * version; with `null`, only if there is no such file; with `undefined`, in any case.
   */
  write(path: string, content: FileContent, version: unknown, scope: BackendScope): Promise<boolean>;
  /** Removes a file, a link, or a folder with all that is in it. */
  delete(path: string, scope: BackendScope): Promise<void>;
  /** What is directly in a folder, in any order. Nothing if there is no such folder. */
  list(folder: string, scope: BackendScope): Promise<FolderEntry[]>;

  /** A file's bytes in pieces, where it may be too large for memory. */
  stream?(path: string, scope: BackendScope): AsyncIterable<FileContent>;
  /** The paths of all files below a folder, faster than by `list`. Those without `containing` may be left out. */
  walk?(folder: string, scope: BackendScope, containing?: string): Promise<string[]>;
  /** Where a path leads once links are followed, whether or not anything is there. */
  realPath?(path: string, scope: BackendScope): Promise<string>;
  /** Sees each path as it was typed, before it is normalised, and may give another, such as for a path of the host. */
  resolvePath?(typed: string): string;
  /** Runs a shell command. A backend that has this gives its agent the `execute` tool. */
  execute?(
    command: string,
    options?: { signal?: AbortSignal; toolCallId?: string; approved?: boolean },
  ): Promise<ExecuteResult>;
}

/** A backend, or a function that is asked for one at each use. */
export type BackendSource = Backend | ((scope: BackendScope) => Backend);

export type FileErrorCode =
  | "FILE_NOT_FOUND"
  | "FILE_EXISTS"
  | "FILE_DENIED"
  | "FILE_NEEDS_APPROVAL"
  | "FILE_INVALID"
  | "FILE_ENCODING"
  | "FILE_NO_MATCH"
  | "FILE_IO";

/** A file operation was refused or failed. The message is fit for a model, and names no path of the host. */
export class FileError extends GlassgraphError {
  constructor(
    override readonly code: FileErrorCode,
    message: string,
  ) {
    super(message);
  }
}

export const missing = (path: string) => new FileError("FILE_NOT_FOUND", `${path} does not exist.`);

/** Refuses a path that has nothing, or the other kind of thing. */
export function expectKind<Kind extends FileStat["kind"]>(kind: Kind, path: string, stat: FileStat | undefined) {
  if (!stat) throw missing(path);
  if (stat.kind !== kind) throw new FileError("FILE_INVALID", `${path} is a ${stat.kind}, not a ${kind}.`);
  return stat as Extract<FileStat, { kind: Kind }>;
}

/** For `catch`, where one file that cannot be used must not spoil a listing or a search. */
export function ifFileError(error: unknown): undefined {
  if (!(error instanceof FileError)) throw error;
}

export function bytesOf(content: FileContent): Buffer {
  if (typeof content === "string") return Buffer.from(content);
  return Buffer.from(content.buffer, content.byteOffset, content.byteLength);
}

/** The paths of all files below a folder, by the backend's fastest way. */
export async function walkIn(backend: Backend, folder: string, scope: BackendScope, containing?: string) {
  if (backend.walk) return backend.walk(folder, scope, containing);
  return (await descend(backend, folder, scope)).flatMap(({ path, kind }) => (kind === "file" ? path : []));
}

/** Everything below a folder, ignored or not. Links are named and not followed. */
export async function descend(backend: Backend, folder: string, scope: BackendScope) {
  const found: { path: string; kind: FolderEntry["kind"] }[] = [];
  const folders = [folder];
  for (const next of folders) {
    scope.signal?.throwIfAborted();
    for (const { name, kind } of await backend.list(next, scope)) {
      const path = next === "/" ? `/${name}` : `${next}/${name}`;
      found.push({ path, kind });
      if (kind === "folder") folders.push(path);
    }
  }
  return found;
}

/** A file's bytes in pieces, or in one where the backend has no other way. */
export async function* streamFrom(backend: Backend, path: string, scope: BackendScope): AsyncGenerator<FileContent> {
  if (backend.stream) yield* backend.stream(path, scope);
  else yield (await backend.read(path, scope))?.content ?? "";
}
