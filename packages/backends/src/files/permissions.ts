import { checkOptions, InvalidOptionError } from "glassgraph/graph";
import { type Alias, aliasesOf } from "./aliases.js";
import type { Backend, BackendScope } from "./backend.js";
import { CompositeBackend } from "./composite.js";
import { globBase, globMatcher } from "./glob.js";
import { isWithin, nameOf, rebase } from "./paths.js";

export type FileOperation = "read" | "write";
export type PermissionMode = "allow" | "ask" | "deny";

export interface FilePermission {
  operations: readonly FileOperation[];
  /** Globs that start with `/` or `**`. */
  paths: readonly string[];
  /** Default `"allow"`. */
  mode?: PermissionMode;
}

/** Where offloaded results and summarized messages go. These are in the graph's state whatever the backend. */
export const LARGE_RESULTS_FOLDER = "/large_tool_results";
export const HISTORY_FOLDER = "/conversation_history";
export const STATE_FOLDERS = [LARGE_RESULTS_FOLDER, HISTORY_FOLDER];

export const inStateFolder = (path: string) => STATE_FOLDERS.some((folder) => isWithin(path, folder));

interface Rule {
  operations: readonly FileOperation[];
  mode: PermissionMode;
  pattern: string;
  base: string;
  matches(path: string): boolean;
}

/** Permissions, checked and ready to be asked. It knows paths only by name; `Files` follows the links. */
export class FilePolicy {
  private lists: readonly (readonly Rule[])[];

  /** In each list the first match wins. Among lists, such as a parent's and a child's, the strictest does. */
  constructor(...lists: readonly (readonly FilePermission[] | FilePolicy)[]) {
    this.lists = lists.flatMap((list) => {
      if (list instanceof FilePolicy) return list.lists;
      if (!Array.isArray(list)) throw new InvalidOptionError("permissions must be a list of rules.");
      return [list.flatMap(toRules)];
    });
  }

  /** These rules, written for `source`, as they hold in `backend`: by name, and for the same files under other paths. */
  carriedOver(source: Backend, backend: Backend, scope: BackendScope): FilePolicy {
    const carried = new FilePolicy();
    const moved = aliasesOf(backend, source, scope).flatMap((alias) =>
      this.lists.map((rules) => movedTo(alias, rules)),
    );
    carried.lists = [...this.lists, ...moved];
    return carried;
  }

  /** Whether any rule has this mode. */
  has(mode: PermissionMode): boolean {
    return this.lists.some((rules) => rules.some((rule) => rule.mode === mode));
  }

  modeOf(operation: FileOperation, path: string): PermissionMode {
    return this.decide(operation, path, (rule) => rule.matches(path));
  }

  /** Whether a folder may be looked into. It may where it leads to something that an earlier rule lets through. */
  shows(folder: string): boolean {
    const leadsTo = ({ mode, base }: Rule) => mode !== "deny" && (isWithin(base, folder) || isWithin(folder, base));
    return this.decide("read", folder, (rule) => leadsTo(rule) || rule.matches(folder)) !== "deny";
  }

  /** Refuses rules that the backend's shell could get around: all but those for routes that the shell cannot see. */
  checkAgainst(backend: Backend): void {
    if (!backend.execute) return;
    const routes = backend instanceof CompositeBackend ? backend.routes : [];
    const unseen = routes.filter((route) => !route.backend.realPath && !route.backend.execute);
    const exposed = ({ mode, base }: Rule) =>
      mode !== "allow" && !inStateFolder(base) && !unseen.some(({ folder }) => isWithin(base, folder));
    const rule = this.lists.flat().find(exposed);
    if (!rule) return;
    throw new InvalidOptionError(
      `A shell command could get around the "${rule.mode}" rule for ${rule.pattern}. Use a backend without a shell, ` +
        "or keep those files behind a CompositeBackend route to the state or a store.",
    );
  }

  private decide(operation: FileOperation, path: string, fits: (rule: Rule) => boolean): PermissionMode {
    // An agent must be able to read back its own context, so only a rule that names those folders stops it.
    const ownContext = operation === "read" && inStateFolder(path);
    const applies = (rule: Rule) =>
      rule.operations.includes(operation) && (!ownContext || inStateFolder(rule.base)) && fits(rule);
    return strictest(this.lists.map((rules) => rules.find(applies)?.mode ?? "allow"));
  }
}

function movedTo({ here, there }: Alias, rules: readonly Rule[]): Rule[] {
  return rules
    .filter(({ base }) => isWithin(base, there) || isWithin(there, base))
    .map((rule) => ({
      ...rule,
      base: isWithin(rule.base, there) ? rebase(rule.base, there, here) : here,
      matches: (path) => isWithin(path, here) && rule.matches(rebase(path, here, there)),
    }));
}

export function strictest(modes: readonly PermissionMode[]): PermissionMode {
  return modes.includes("deny") ? "deny" : modes.includes("ask") ? "ask" : "allow";
}

function toRules(permission: FilePermission): Rule[] {
  checkOptions("A permission", permission, ["operations", "paths", "mode"]);
  const { operations, paths, mode = "allow" } = permission;
  if (!isListOf(operations, (operation) => operation === "read" || operation === "write")) {
    throw new InvalidOptionError(`A permission's operations must be a list of "read" and "write".`);
  }
  if (!["allow", "ask", "deny"].includes(mode)) {
    throw new InvalidOptionError(`A permission's mode must be "allow", "ask" or "deny", not "${mode}".`);
  }
  if (!isListOf(paths, (path) => typeof path === "string")) {
    throw new InvalidOptionError(`A permission's paths must be a list of globs, such as ["/secrets/**"].`);
  }
  return paths.map((pattern) => ({ operations, mode, pattern, ...compile(pattern, mode) }));
}

const isListOf = (list: unknown, fits: (item: unknown) => boolean) =>
  Array.isArray(list) && list.length > 0 && list.every(fits);

function compile(pattern: string, mode: PermissionMode): Pick<Rule, "base" | "matches"> {
  if (!/^(\/|\*\*)/.test(pattern) || /\/\.{0,2}\/|\/\.\.?$|\s$/.test(pattern)) {
    throw new InvalidOptionError(
      `The permission path "${pattern}" would match nothing. Start it with "/" or "**/", ` +
        'and leave out ".", "..", "//" and spaces at its end.',
    );
  }
  // "/secrets/" stands for all that is in that folder, and so does "/secrets" where it restricts.
  const bare = pattern.replace(/\/(\*\*)?$/, "");
  const whole =
    pattern === "/" ? mode !== "allow" : bare !== pattern || (mode !== "allow" && !/[*?]/.test(nameOf(bare)));
  const base = globBase(bare);
  // Where the disk ignores case, a new "/.ENV" would be the "/.env" that a rule guards.
  const anyCase = mode !== "allow" && process.platform !== "linux";
  const tests = (whole ? [bare || "/", `${bare}/**`] : [pattern]).map((glob) => globMatcher(glob, anyCase));
  return { base, matches: (path) => tests.some((test) => test(path)) };
}
