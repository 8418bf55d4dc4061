import { changed, checkOptions, currentTask } from "glassgraph/graph";
import { Access } from "./access.js";
import {
  type Backend,
  type BackendScope,
  type BackendSource,
  descend,
  expectKind,
  type FileContent,
  FileError,
  type FileStat,
  ifFileError,
  missing,
  streamFrom,
} from "./backend.js";
import { CompositeBackend, checkBackend, leavesState } from "./composite.js";
import { applyEdit, type Edit } from "./edit.js";
import { type Page, type PageRequest, readPage } from "./lines.js";
import { joinPath, normalizePath, parentOf } from "./paths.js";
import { type FilePolicy, inStateFolder, STATE_FOLDERS } from "./permissions.js";
import { type GrepOptions, type GrepResult, globIn, grepIn, type Searchable } from "./search.js";
import { type FileData, StateBackend } from "./state.js";
import { decodeFile, decodeStream, withoutBom } from "./text.js";

/** The run that files are opened for: a tool's runtime, or in a node `{ ...config, state }`. */
export type FilesRuntime = Partial<Pick<BackendScope, "configurable" | "store" | "user" | "signal">> & {
  state?: object;
  context?: unknown;
};

export interface FilesOptions {
  policy?: FilePolicy;
  /** A person has agreed to this use, so "ask" rules let it through. */
  approved?: boolean;
}

export type FileEntry = FileStat & { path: string };

/** The largest file that is edited, since an edit holds it in memory. */
export const LARGEST_EDIT = 128 * 2 ** 20;

/** Each failed attempt means that another writer succeeded, so only a faulty backend gets this far. */
const MOST_ATTEMPTS = 1000;

const inState = new StateBackend();
const stateFolders = Object.fromEntries(STATE_FOLDERS.map((folder) => [folder, inState]));

/**
 * Opens a backend (by default the state) for one tool call or node. Nothing here is recorded, so a node does
 * it inside an effect. What it writes to the state is in `changes`, to be returned as `{ files: changes }`.
 */
export function openFiles(source: BackendSource = inState, runtime: FilesRuntime = {}, options: FilesOptions = {}) {
  checkOptions("openFiles", options, ["policy", "approved"]);
  const task = currentTask();
  const {
    state = task?.state ?? {},
    context,
    configurable = {},
    store,
    user,
    signal,
  } = changed<FilesRuntime, FilesRuntime>(task?.config ?? {}, runtime);
  const scope: BackendScope = { state, changes: {}, context: Object(context), configurable, store, user, signal };
  const backend = typeof source === "function" ? source(scope) : source;
  if (!(backend instanceof StateBackend)) checkBackend(backend, "The backend");
  return new Files(backend, scope, options);
}

/** All that is done with files, written once for every backend. Its methods throw `FileError`. */
export class Files {
  /** The backend, with the folders that are always in the state. */
  private readonly all: Backend;
  private readonly access: Access;

  constructor(
    readonly backend: Backend,
    readonly scope: BackendScope,
    options: FilesOptions,
  ) {
    const needsRoutes = scope.state.files && !(backend instanceof StateBackend);
    this.all = needsRoutes ? new CompositeBackend(backend, stateFolders) : backend;
    this.access = new Access(this.all, scope, options.policy, options.approved ?? false);
  }

  /** What has been written to the state's files, with `null` for what was deleted. */
  get changes(): Readonly<Record<string, FileData | null>> {
    return this.scope.changes;
  }

  /** A path in its one form. */
  resolve(given: string): string {
    return normalizePath(this.all.resolvePath?.(given) ?? given);
  }

  /** How to spell a resolved path so that it leads there again, where it could be taken for a path of the host. */
  spell(path: string): string {
    return (this.all.resolvePath?.(path) ?? path) === path ? path : `.${path}`;
  }

  /** Whether a file that the state has at this path is known to be out of reach, as the path leads to a disk or a store. */
  hides(path: string): boolean {
    return leavesState(this.all, normalizePath(path));
  }

  async stat(given: string): Promise<FileStat | undefined> {
    const path = this.resolve(given);
    await this.access.require("read", path);
    return this.all.stat(path, this.scope);
  }

  /** A whole file, or nothing if there is none. */
  async read(given: string): Promise<FileContent | undefined> {
    const path = this.resolve(given);
    await this.access.require("read", path);
    return (await this.all.read(path, this.scope))?.content;
  }

  /** A whole file's text without its byte order mark, or nothing if there is no such file. */
  async readText(given: string, encoding?: string): Promise<string | undefined> {
    const content = await this.read(given);
    if (content === undefined) return undefined;
    return withoutBom((await decodeFile(this.resolve(given), content, encoding)).text);
  }

  /** Some lines of a file of any size. */
  async readPage(given: string, request: PageRequest & { encoding?: string } = {}): Promise<Page> {
    const path = this.resolve(given);
    expectKind("file", path, await this.stat(given));
    return readPage(decodeStream(path, streamFrom(this.all, path, this.scope), request.encoding), request);
  }

  /** Writes a whole file. One that exists is replaced only with `overwrite`. */
  async write(given: string, content: FileContent, { overwrite = false } = {}): Promise<void> {
    const path = this.resolve(given);
    if (given.endsWith("/")) throw new FileError("FILE_INVALID", `${given} names a folder. Add the file's name.`);
    await this.requireWritable(path);
    let stat = await this.all.stat(path, this.scope);
    if (stat) expectKind("file", path, stat);
    // No file may stand in the way of its folders.
    for (let folder = parentOf(path); !stat && folder !== "/"; folder = parentOf(folder)) {
      stat = await this.all.stat(folder, this.scope);
      if (stat) expectKind("folder", folder, stat);
    }
    if (await this.all.write(path, content, overwrite ? undefined : null, this.scope)) return;
    if (overwrite) throw new FileError("FILE_IO", `${path} was not written: another writer took over. Try again.`);
    throw new FileError("FILE_EXISTS", `${path} exists already. Edit it, or pass overwrite: true to replace it.`);
  }

  /** Replaces text, starting anew if another writer comes between. Gives the number of replacements. */
  async edit(given: string, edit: Edit & { encoding?: string }): Promise<number> {
    const path = this.resolve(given);
    await this.requireWritable(path);
    // `stat` requires the right to read, since whether an edit matches tells what is in the file.
    if (expectKind("file", path, await this.stat(given)).size > LARGEST_EDIT) {
      throw new FileError("FILE_INVALID", `${path} is too large to edit. The limit is ${LARGEST_EDIT / 2 ** 20} MiB.`);
    }
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      this.scope.signal?.throwIfAborted();
      const file = await this.all.read(path, this.scope);
      if (!file) throw missing(path);
      const decoded = await decodeFile(path, file.content, edit.encoding);
      const { text, count } = applyEdit(path, decoded.text, edit);
      if (await this.all.write(path, decoded.encode(text), file.version, this.scope)) return count;
    }
    throw new FileError("FILE_IO", `${path} keeps changing, so it was not edited.`);
  }

  /** Removes a file, a link, or a folder with all that is in it. */
  async delete(given: string): Promise<void> {
    const path = this.resolve(given);
    if (path === "/") throw new FileError("FILE_DENIED", "The root folder cannot be deleted, only what is in it.");
    const find = async () =>
      (await this.all.list(parentOf(path), this.scope)).find(({ name }) => joinPath(parentOf(path), name) === path);
    await this.access.requireRemoval(path, async () => {
      if ((await find())?.kind === "link") return [];
      return (await descend(this.all, path, this.scope)).map((entry) => entry.path);
    });
    if (!(await find()) && !(await this.all.stat(path, this.scope))) throw missing(path);
    await this.all.delete(path, this.scope);
  }

  /** The first `limit` entries of a folder by name, less links that lead nowhere or out of the root. */
  async list(given = ".", limit = Infinity): Promise<FileEntry[]> {
    const folder = this.resolve(given);
    await this.access.enter(folder);
    expectKind("folder", folder, await this.all.stat(folder, this.scope));
    const listed = (await this.all.list(folder, this.scope)).sort((a, b) => (a.name < b.name ? -1 : 1));
    const entries: FileEntry[] = [];
    for (const { name, kind } of listed) {
      if (entries.length >= limit) break;
      const path = joinPath(folder, name);
      if (STATE_FOLDERS.includes(path) && (await this.all.list(path, this.scope)).length === 0) continue;
      const stat = kind === "folder" ? { kind } : await this.all.stat(path, this.scope).catch(ifFileError);
      if (stat && (await this.access.shows(path, stat.kind).catch(ifFileError))) entries.push({ path, ...stat });
    }
    return entries;
  }

  /** The sorted paths of the files below a folder that match a glob. */
  glob(pattern: string, folder = "."): Promise<string[]> {
    return globIn(this.searchable(), pattern, folder);
  }

  /** The lines that hold a literal text, in one file or below a folder. */
  grep(pattern: string, options: GrepOptions = {}): Promise<GrepResult> {
    return grepIn(this.searchable(), pattern, options);
  }

  private searchable(): Searchable {
    return { backend: this.all, scope: this.scope, access: this.access, resolve: (path) => this.resolve(path) };
  }

  /** What is saved in these folders belongs to one agent's context, so a subagent's file there might never come back. */
  private requireWritable(path: string): Promise<void> {
    if (!this.scope.state.files || !inStateFolder(path)) return this.access.require("write", path);
    throw new FileError("FILE_DENIED", `${STATE_FOLDERS.join(" and ")} hold saved context only. Write somewhere else.`);
  }
}
