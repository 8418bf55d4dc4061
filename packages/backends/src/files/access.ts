import { type Backend, type BackendScope, FileError } from "./backend.js";
import { joinPath, nameOf, parentOf, rebase } from "./paths.js";
import { type FileOperation, type FilePolicy, type PermissionMode, strictest } from "./permissions.js";

/** Holds one call to its permissions, under the name that it used and under the one that its links lead to. */
export class Access {
  constructor(
    private readonly backend: Backend,
    private readonly scope: BackendScope,
    private readonly policy: FilePolicy | undefined,
    /** A person has agreed to this call, so "ask" lets it through. */
    private readonly approved: boolean,
  ) {}

  get asks(): boolean {
    return this.policy?.has("ask") ?? false;
  }

  /** Refuses what the rules do not let through. */
  async require(operation: FileOperation, path: string): Promise<void> {
    if (!this.policy) return;
    // The name comes first, so that a denied path tells nothing of what is there.
    const named = this.policy.modeOf(operation, path);
    const real = named === "deny" ? path : await this.realPath(path);
    const mode = strictest([named, this.policy.modeOf(operation, real)]);
    this.refuse(mode, operation, mode === "ask" && real !== path ? `${path}, which leads to ${real},` : path);
  }

  /** The same for a deletion, which takes a link itself and not what it points to. */
  async requireRemoval(path: string, below: () => Promise<readonly string[]>): Promise<void> {
    if (!this.policy) return;
    if (this.policy.modeOf("write", path) === "deny") this.refuse("deny", "write", path);
    const modeOf = this.modesIn("write", path, joinPath(await this.realPath(parentOf(path)), nameOf(path)));
    const within = strictest((await below()).map(modeOf));
    this.refuse(strictest([modeOf(path), within]), "write", within === "allow" ? path : `files in ${path}`);
  }

  /** Refuses a folder that may not be looked into. Gives the mode of reading each path below it. */
  async enter(folder: string): Promise<(path: string) => PermissionMode> {
    if (!this.policy) return () => "allow";
    if (!(await this.shows(folder))) this.refuse("deny", "read", folder);
    const modeOf = this.modesIn("read", folder, await this.realPath(folder));
    if (modeOf(folder) === "ask") this.refuse("ask", "read", folder);
    return modeOf;
  }

  /** Whether a listing may name this. */
  async shows(path: string, kind: "file" | "folder" = "folder"): Promise<boolean> {
    const { policy } = this;
    if (!policy) return true;
    const visible = (name: string) => (kind === "folder" ? policy.shows(name) : policy.modeOf("read", name) !== "deny");
    return visible(path) && visible(await this.realPath(path));
  }

  passes(mode: PermissionMode): boolean {
    return mode === "allow" || (mode === "ask" && this.approved);
  }

  private modesIn(operation: FileOperation, folder: string, real: string): (path: string) => PermissionMode {
    const modeOf = (path: string) => this.policy?.modeOf(operation, path) ?? "allow";
    return real === folder ? modeOf : (path) => strictest([modeOf(path), modeOf(rebase(path, folder, real))]);
  }

  private async realPath(path: string): Promise<string> {
    return (await this.backend.realPath?.(path, this.scope)) ?? path;
  }

  private refuse(mode: PermissionMode, operation: FileOperation, what: string): void {
    if (this.passes(mode)) return;
    const doing = operation === "read" ? "Reading" : "Changing";
    if (mode === "ask") throw new FileError("FILE_NEEDS_APPROVAL", `${doing} ${what} needs approval.`);
    throw new FileError("FILE_DENIED", `Permission denied. ${doing} ${what} is not allowed.`);
  }
}
