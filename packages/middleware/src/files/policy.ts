import type { ToolRuntime } from "glassgraph/agent";
import { type BackendSource, type FilePermission, FilePolicy, openFiles } from "glassgraph/backends";

export type PermissionLists = readonly (readonly FilePermission[])[];

export interface PermissionOptions {
  permissions?: readonly FilePermission[];
  /** The rules of the agents above this one. Each list is judged alone, and the strictest verdict holds. */
  inheritedPermissions?: PermissionLists;
}

/** The files that a tool works on, and its own rules. */
export interface Setting {
  backend: BackendSource;
  policy?: FilePolicy;
}

/** Nothing where no rule restricts anything, so that links need not be looked up. */
export function policyOf(options: PermissionOptions): FilePolicy | undefined {
  const policy = new FilePolicy(...permissionListsOf(options));
  return policy.has("deny") || policy.has("ask") ? policy : undefined;
}

/** All the rules that hold for these tools: a list for each agent, their own last. */
export function permissionListsOf({ inheritedPermissions = [], permissions }: PermissionOptions = {}): PermissionLists {
  return permissions === undefined ? inheritedPermissions : [...inheritedPermissions, permissions];
}

/** An agent's rules, with the backend whose paths they name. */
export interface FileRules extends PermissionOptions {
  /** Default: the state. */
  backend?: BackendSource;
}

/** The key in `configurable` of the backend and the policy of each agent above a graph. */
export const RULES_ABOVE = Symbol("the denials of the agents above this graph");

/** A tool's own rules, with any that its run is held to. Those were written for backends that may differ from its own. */
export function policyFor({ backend, policy }: Setting, runtime: ToolRuntime): FilePolicy | undefined {
  const above: readonly Partial<Setting>[] | undefined = Reflect.get(runtime.configurable, RULES_ABOVE);
  if (!above?.length) return policy;
  const own = openFiles(backend, runtime);
  const carried = above.flatMap(
    (parent) => parent.policy?.carriedOver(openFiles(parent.backend, runtime).backend, own.backend, own.scope) ?? [],
  );
  return carried.length > 0 ? new FilePolicy(...carried, policy ?? []) : policy;
}
