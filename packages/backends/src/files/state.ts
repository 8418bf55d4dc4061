import { Annotation, checkOptions, InvalidUpdateError, isRecord, mergeEntries } from "glassgraph/graph";
import type { Backend, BackendScope, FileContent, FileStat } from "./backend.js";
import { mimeTypeOf } from "./mime.js";
import { entriesOf, mountedPath, normalizePath, parentOf, prefixOf, rebase } from "./paths.js";

/** A file in the state or in a store. One that was given as input without times has none. */
export interface FileData {
  content: FileContent;
  mimeType: string;
  created_at?: string;
  modified_at?: string;
}

/** A file as a caller may give it: its content alone, or a record whose content may be a list of lines. */
export type FileInput = FileContent | (Partial<Omit<FileData, "content">> & { content: FileContent | string[] });

/** Records that the reducer made. A subagent is handed one whole, and need not check or copy it. */
const reduced = new WeakSet<object>();

/** The state's `files`. An update sets the paths that it names, and `null` deletes one. */
export const filesField = Annotation<Record<string, FileData>, Record<string, FileInput | null>>({
  default: () => ({}),
  parse: (update) => (reduced.has(update) ? update : parseFiles(update)),
  reducer(files, changes) {
    if (reduced.has(changes) && Object.keys(files).length === 0) return changes as Record<string, FileData>;
    const merged = mergeEntries(files, changes as Record<string, FileData | null>);
    reduced.add(merged);
    const known = witnesses.get(files);
    if (known) witnesses.set(merged, noteFolders(known, Object.keys(changes)));
    return merged;
  },
});

/** Keeps files in the thread's state, so that they are saved, forked and rewound with it. */
export class StateBackend implements Backend {
  constructor(scope: Partial<BackendScope> = {}) {
    if (!("state" in scope)) checkOptions("StateBackend", scope, []);
  }

  async stat(path: string, scope: BackendScope): Promise<FileStat | undefined> {
    const file = fileAt(keyOf(path, scope), scope);
    if (file) return { kind: "file", size: Buffer.byteLength(file.content) };
    return path === "/" || isFolder(path, scope) ? { kind: "folder" } : undefined;
  }

  async read(path: string, scope: BackendScope) {
    const file = fileAt(keyOf(path, scope), scope);
    return file && { content: file.content, version: file };
  }

  async write(path: string, content: FileContent, version: unknown, scope: BackendScope) {
    const key = keyOf(path, scope);
    const old = fileAt(key, scope);
    if (version !== undefined && version !== (old ?? null)) return false;
    scope.changes[key] = writtenNow(path, content, old);
    return true;
  }

  async delete(path: string, scope: BackendScope) {
    const key = keyOf(path, scope);
    for (const gone of fileAt(key, scope) ? [key] : keysBelow(path, scope)) scope.changes[gone] = null;
  }

  async list(folder: string, scope: BackendScope) {
    return entriesOf(keyOf(folder, scope), keysBelow(folder, scope));
  }

  async walk(folder: string, scope: BackendScope) {
    return keysBelow(folder, scope).map((key) => rebase(key, scope.mount ?? "/", "/"));
  }
}

/** Behind a route, a file keeps its whole path, so that two routes to the state never meet. */
const keyOf = (path: string, { mount }: BackendScope) => mountedPath(path, mount);

function fileAt(key: string, { state, changes }: BackendScope): FileData | undefined {
  return (key in changes ? changes[key] : state.files?.[key]) ?? undefined;
}

/**
 * For each folder that these files or any earlier ones had, a file that was in it. The reducer hands this on,
 * so that a write need not look through all files to see that its path is not a folder.
 */
const witnesses = new WeakMap<object, Map<string, string>>();

function noteFolders(known: Map<string, string>, keys: readonly string[]): Map<string, string> {
  for (const key of keys) {
    for (let folder = parentOf(key); folder !== "/"; folder = parentOf(folder)) known.set(folder, key);
  }
  return known;
}

function findWitnesses(files: object): Map<string, string> {
  const known = noteFolders(new Map(), Object.keys(files));
  if (Object.isFrozen(files)) witnesses.set(files, known);
  return known;
}

function isFolder(path: string, scope: BackendScope): boolean {
  const { files = {} } = scope.state;
  const witness = (witnesses.get(files) ?? findWitnesses(files)).get(keyOf(path, scope));
  if (witness === undefined) return writtenBelow(path, scope).length > 0;
  return fileAt(witness, scope) !== undefined || keysBelow(path, scope).length > 0;
}

function keysBelow(folder: string, scope: BackendScope): string[] {
  const { state, changes } = scope;
  const prefix = prefixOf(keyOf(folder, scope));
  const kept = Object.keys(state.files ?? {}).filter((key) => key.startsWith(prefix) && !(key in changes));
  return kept.concat(writtenBelow(folder, scope));
}

/** The files below a folder that this call has written. */
function writtenBelow(folder: string, scope: BackendScope): string[] {
  const prefix = prefixOf(keyOf(folder, scope));
  return Object.keys(scope.changes).filter((key) => key.startsWith(prefix) && scope.changes[key]);
}

/** The record of a file that is written at this moment, over `old` if there was one. */
export function writtenNow(path: string, content: FileContent, old?: FileData): FileData {
  const now = new Date().toISOString();
  const own = typeof content === "string" ? content : new Uint8Array(content);
  return { content: own, mimeType: mimeTypeOf(path, content), created_at: old?.created_at ?? now, modified_at: now };
}

function parseFiles(update: Record<string, FileInput | null>): Record<string, FileData | null> {
  if (!isRecord(update)) throw new InvalidUpdateError('files must be an object, such as { "/notes.md": "text" }.');
  if (Object.entries(update).every(isInForm)) return update as Record<string, FileData | null>;
  const files: Record<string, FileData | null> = {};
  for (const [given, file] of Object.entries(update)) {
    const path = normalizePath(given);
    if (path === "/" || path in files) {
      throw new InvalidUpdateError(`files["${given}"] names ${path === "/" ? "the root folder" : `${path} again`}.`);
    }
    files[path] = file === null ? null : toFileData(path, file);
  }
  return files;
}

function isInForm([path, file]: [string, FileInput | null]): boolean {
  return path !== "/" && normalizePath(path) === path && (file === null || toFileData(path, file) === file);
}

/** A file in its one form. If it is in that form already, it is the same object. */
export function toFileData(path: string, file: FileInput): FileData {
  const given = isContent(file) ? { content: file } : file;
  const content = Array.isArray(given?.content) ? given.content.join("\n") : given?.content;
  if (!isContent(content)) {
    throw new InvalidUpdateError(`The file ${path} must be text, bytes, or { content } with one of those.`);
  }
  if (content === given.content && given.mimeType) return given as FileData;
  return { ...given, content, mimeType: given.mimeType ?? mimeTypeOf(path, content) };
}

const isContent = (value: unknown) => typeof value === "string" || value instanceof Uint8Array;
