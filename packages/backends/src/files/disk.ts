import fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { checkOptions, InvalidOptionError } from "glassgraph/graph";
import {
  type Backend,
  type BackendScope,
  type FileContent,
  FileError,
  type FileStat,
  type FolderEntry,
} from "./backend.js";
import { explained, ifMissing, unlessMissing } from "./disk-errors.js";
import { isLock, replaceFile } from "./disk-write.js";
import { folderHolds, follow, pathIn, resolveProtected } from "./host-paths.js";
import { isWithin, mountedPath, nameOf, outside, parentOf, rebase } from "./paths.js";

export interface FilesystemBackendOptions {
  /** The folder that `/` stands for. It is made at the first write. Default: the working folder. */
  rootDir?: string;
  /** Always so. */
  virtualMode?: true;
  /** Files of the host, such as the agent's own database, that are left out of listings and refused by any name. */
  protectedFiles?: readonly string[];
}

export const FILESYSTEM_OPTIONS = ["rootDir", "virtualMode", "protectedFiles"];

const CHUNK_BYTES = 64 * 1024;

/**
 * Keeps files in a folder on disk. No path or link leads out of it. Looking up a name and reading a small
 * file are synchronous, since a trip through the thread pool costs many times as much as either.
 */
export class FilesystemBackend implements Backend {
  readonly rootDir: string;
  /** `rootDir` without links, as it was last seen. */
  private realRoot?: string;
  private readonly protectedFiles: readonly string[];

  constructor(options: FilesystemBackendOptions | (FilesystemBackendOptions & BackendScope) = {}) {
    if (!("state" in Object(options))) checkOptions("FilesystemBackend", options, FILESYSTEM_OPTIONS);
    const { rootDir = ".", virtualMode = true } = options;
    if (typeof rootDir !== "string" || /^$|^~([\\/]|$)/.test(rootDir)) {
      throw new InvalidOptionError('rootDir must be the path of a folder. For "~", use os.homedir().');
    }
    if (virtualMode !== true) {
      throw new InvalidOptionError("FilesystemBackend is always confined to rootDir. Leave virtualMode out.");
    }
    this.rootDir = resolve(rootDir);
    this.protectedFiles = resolveProtected(options.protectedFiles);
  }

  stat(path: string, scope?: BackendScope): Promise<FileStat | undefined> {
    return this.at(path, scope, (real) => {
      const stats = unlessMissing(() => fs.statSync(real));
      if (stats ? stats.isDirectory() : path === "/") return { kind: "folder" };
      if (path === "/") throw new FileError("FILE_INVALID", "rootDir is a file, and must be a folder.");
      return stats && { kind: "file", size: stats.size };
    });
  }

  read(path: string, scope?: BackendScope) {
    return this.at(path, scope, async (real) => {
      const file = openFile(real);
      if (!file) return undefined;
      try {
        const content = file.size > CHUNK_BYTES ? await promisify(fs.readFile)(file.fd) : fs.readFileSync(file.fd);
        // Times and inode numbers can repeat, so only the bytes themselves tell that a file is unchanged.
        return { content, version: content };
      } finally {
        fs.closeSync(file.fd);
      }
    });
  }

  write(path: string, content: FileContent, version: unknown, scope?: BackendScope) {
    return this.at(path, scope, (real) => replaceFile(real, content, version as Buffer | null | undefined));
  }

  delete(path: string, scope?: BackendScope) {
    // Only the parent is followed, so that a link goes and what it points to stays.
    return this.at(parentOf(path), scope, async (parent) => {
      const target = join(parent, nameOf(path));
      if (dirname(target) !== parent) throw outside(path);
      if (this.protectedFiles.some((file) => isWithin(file, target))) throw guarded(path, scope);
      await fs.promises.rm(target, { recursive: true, force: true }).catch((error) => explained(error, path, scope));
    });
  }

  list(folder: string, scope?: BackendScope): Promise<FolderEntry[]> {
    return this.at(folder, scope, async (real) => {
      const entries = (await fs.promises.readdir(real, { withFileTypes: true }).catch(ifMissing)) ?? [];
      return entries
        .filter(({ name }) => !isLock(name) && !this.protectedFiles.includes(join(real, name)))
        .map((entry) => ({
          name: entry.name,
          kind: entry.isSymbolicLink() ? "link" : entry.isDirectory() ? "folder" : "file",
        }));
    });
  }

  async *stream(path: string, scope?: BackendScope): AsyncGenerator<Uint8Array> {
    const file = await this.at(path, scope, openFile);
    if (!file) return;
    try {
      for (;;) {
        const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
        const { bytesRead } = await promisify(fs.read)(file.fd, buffer, 0, CHUNK_BYTES, null);
        if (bytesRead === 0) return;
        yield buffer.subarray(0, bytesRead);
      }
    } finally {
      fs.closeSync(file.fd);
    }
  }

  walk(folder: string, scope?: BackendScope, containing?: string): Promise<string[]> {
    return this.at(folder, scope, async (real, inRoot, root) => {
      if (!unlessMissing(() => fs.statSync(real))?.isDirectory()) return [];
      const { findFiles } = await import("./ripgrep.js");
      const paths = await findFiles(root, inRoot, containing, scope?.signal);
      const hidden = this.protectedFiles.filter((file) => isWithin(file, root)).map((file) => rebase(file, root, "/"));
      return paths
        .filter((path) => !isLock(nameOf(path)) && !hidden.includes(path))
        .map((path) => rebase(path, inRoot, folder));
    });
  }

  realPath(path: string, scope?: BackendScope) {
    return this.at(path, scope, (_, inRoot) => inRoot);
  }

  /** Where a subclass adds a shell, the paths that the shell prints work here too. */
  resolvePath(path: string): string {
    if (!("execute" in this)) return path;
    this.realRoot ??= unlessMissing(() => fs.realpathSync.native(this.rootDir));
    const root = [this.rootDir, this.realRoot].find((folder) => folder && isWithin(path, folder));
    return root ? rebase(path, root, "/") : path;
  }

  /** The one way from a path to the disk: it follows links, refuses to leave the root, and rewords errors. */
  private async at<T>(
    path: string,
    scope: BackendScope | undefined,
    use: (real: string, inRoot: string, root: string) => T | Promise<T>,
  ): Promise<T> {
    try {
      const [root, real] = [follow(this.rootDir), follow(join(this.rootDir, path))];
      if (!folderHolds(root, real)) throw outside(mountedPath(path, scope?.mount));
      if (this.protectedFiles.includes(real)) throw guarded(path, scope);
      return await use(real, pathIn(root, real), root);
    } catch (error) {
      return explained(error, path, scope);
    }
  }
}

function guarded(path: string, scope?: BackendScope): FileError {
  const shown = mountedPath(path, scope?.mount);
  return new FileError("FILE_DENIED", `Permission denied. ${shown} is or holds a file that the host protects.`);
}

/** Opens a regular file. A pipe or a device, which might never end, is refused. */
function openFile(real: string): { fd: number; size: number } | undefined {
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  const fd = unlessMissing(() => fs.openSync(real, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  if (fd === undefined) return undefined;
  const stats = fs.fstatSync(fd);
  if (stats.isFile()) return { fd, size: stats.size };
  fs.closeSync(fd);
  if (stats.isDirectory()) return undefined;
  throw Object.assign(new Error(), { code: "ENXIO" });
}
