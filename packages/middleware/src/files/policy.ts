import type { ToolRuntime } from "glassgraph/agent";
import { type FilePermission, FilePolicy } from "glassgraph/backends";

export type PermissionLists = readonly (readonly FilePermission[])[];

export interface PermissionOptions {
  permissions?: readonly FilePermission[];
  /** The rules of the agents above this one. Each list is judged alone, and the strictest verdict holds. */
  inheritedPermissions?: PermissionLists;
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

/** The key in `configurable` of the `FilePolicy` of the agents above a graph. */
export const POLICY_ABOVE = Symbol("the denials of the agents above this graph");

/** A tool's own rules, with any that its run is held to. */
export function policyFor(policy: FilePolicy | undefined, { configurable }: ToolRuntime): FilePolicy | undefined {
  const above: FilePolicy | undefined = Reflect.get(configurable, POLICY_ABOVE);
  return above && policy ? new FilePolicy(above, policy) : (above ?? policy);
}
