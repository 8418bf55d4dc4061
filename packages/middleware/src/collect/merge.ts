import type { FileData } from "glassgraph/backends";
import { equal } from "glassgraph/graph";
import { mergeText } from "./merge-text.js";

export type Files = Readonly<Record<string, FileData>>;

/** What a subagent was given, and what it left. A side that is absent means no file. */
export interface Change<Value> {
  base?: Value;
  next?: Value;
}

export type FileChanges = Readonly<Record<string, Change<FileData>>>;

/** The files that differ between what a subagent was given and what it left. */
export function changedFiles(base: Files, next: Files): FileChanges {
  const written = Object.keys(next).filter((path) => !sameFile(base[path], next[path]));
  const changed = written.concat(Object.keys(base).filter((path) => !next[path]));
  return Object.fromEntries(changed.map((path) => [path, { base: base[path], next: next[path] }]));
}

const sameFile = (a?: FileData, b?: FileData) => a === b || equal(a?.content, b?.content);

/** The parent's files, as its subagents' changes are merged into them one after another. */
export class FileMerge {
  /** The update to the state's `files` so far. */
  readonly update: Record<string, FileData | null> = {};
  /** How many files lie under each folder. Counted when the first change needs it. */
  private sizes?: Map<string, number>;

  constructor(private readonly files: Files) {}

  /** Merges one subagent's changes, and gives a sentence for each conflict. No version of a file is lost. */
  async take(changes: FileChanges): Promise<string[]> {
    const conflicts: string[] = [];
    // Deletions go first, since they may make room for a file where there was a folder.
    const entries = Object.entries(changes).sort(([, a], [, b]) => Number(!b.next) - Number(!a.next));
    for (const [path, change] of entries) {
      const conflict = await this.takeOne(path, change);
      if (conflict) conflicts.push(conflict);
    }
    return conflicts;
  }

  private async takeOne(path: string, { base, next }: Change<FileData>): Promise<string | undefined> {
    const current = this.get(path);
    if (sameFile(current, next)) return undefined;
    if (!next) {
      return sameFile(current, base)
        ? this.set(path, null)
        : `This subagent deleted ${path}, but other work changed it, so it stays.`;
    }
    if (!current) {
      const clash = this.isFolder(path) ? path : foldersOf(path).find((folder) => this.get(folder));
      if (clash)
        return `${clash} cannot be both a file and a folder. This subagent's ${path} is at ${this.setAside(path, next, clash)}.`;
      this.set(path, next);
      return base && `Other work deleted ${path}, but this subagent changed it, so it stays.`;
    }
    if (sameFile(current, base)) return this.set(path, next);
    const [was, ours, theirs] = [base?.content, current.content, next.content];
    const areText = typeof was === "string" && typeof ours === "string" && typeof theirs === "string";
    const content = areText ? await mergeText(was, ours, theirs) : undefined;
    if (content !== undefined) return this.set(path, { ...next, content });
    return `Other work changed the same part of ${path}, and that version is in place. This subagent's version is at ${this.setAside(path, next, path)}. Merge the two, then delete the copy.`;
  }

  /** Saves a file with the part `taken` of its path renamed, and gives the new path. */
  private setAside(path: string, file: FileData, taken: string): string {
    for (let number = 1; ; number++) {
      const renamed = `${taken}.conflict-${number}`;
      if (this.get(renamed) || this.isFolder(renamed)) continue;
      this.set(renamed + path.slice(taken.length), file);
      return renamed + path.slice(taken.length);
    }
  }

  private get(path: string): FileData | undefined {
    return (Object.hasOwn(this.update, path) ? this.update[path] : this.files[path]) ?? undefined;
  }

  private set(path: string, file: FileData | null): undefined {
    const growth = Number(file !== null) - Number(this.get(path) !== undefined);
    if (growth !== 0) count(this.folderSizes(), path, growth);
    this.update[path] = file;
  }

  private isFolder(path: string): boolean {
    return Boolean(this.folderSizes().get(path));
  }

  private folderSizes(): Map<string, number> {
    if (this.sizes) return this.sizes;
    this.sizes = new Map();
    for (const path of Object.keys(this.files)) count(this.sizes, path, 1);
    return this.sizes;
  }
}

function count(sizes: Map<string, number>, path: string, growth: number): void {
  for (const folder of foldersOf(path)) sizes.set(folder, (sizes.get(folder) ?? 0) + growth);
}

function foldersOf(path: string): string[] {
  const folders: string[] = [];
  for (let end = path.indexOf("/", 1); end > 0; end = path.indexOf("/", end + 1)) folders.push(path.slice(0, end));
  return folders;
}
