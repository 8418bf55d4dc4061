import { OVERSEER } from "glassgraph/agent";
import {
  type CompiledStateGraph,
  type Configurable,
  currentTask,
  ejectable,
  type RunnableGraph,
} from "glassgraph/graph";
import { overseerOf } from "../approval/approve.js";
import type { InterruptOn } from "../approval/rules.js";
import { type PermissionLists, POLICY_ABOVE, policyOf } from "../files/policy.js";
import { AdaptedGraph } from "./adapted.js";

/** The approvals and denials of the agents above a graph, one list or record for each. */
export interface Rules {
  interruptOn: readonly InterruptOn[];
  permissions: PermissionLists;
}

/**
 * `graph`, with the rules of the agents above it in the config of each of its runs. So they hold in every `ToolNode` and file tool
 * at any depth, also where nobody could have wired them in.
 */
export const heldTo = ejectable(function heldTo(
  graph: RunnableGraph,
  permissions: Rules["permissions"],
  ...interruptOn: Rules["interruptOn"]
): CompiledStateGraph {
  return new AdaptedGraph(graph as CompiledStateGraph, (input, config) => [
    input,
    { ...config, configurable: { ...config.configurable, ...imposed({ permissions, interruptOn }) } },
  ]);
});

const RULES = Symbol("the rules that a run is held to");

/** Rules add to those that the caller is held to itself. */
function imposed(own: Rules): Configurable {
  const above: Rules | undefined = Reflect.get(currentTask()?.config.configurable ?? {}, RULES);
  const interruptOn = [...(above?.interruptOn ?? []), ...own.interruptOn];
  const permissions = [...(above?.permissions ?? []), ...own.permissions];
  return {
    [RULES]: { interruptOn, permissions },
    [OVERSEER]: interruptOn.length > 0 ? overseerOf(...interruptOn) : undefined,
    [POLICY_ABOVE]: policyOf({ inheritedPermissions: permissions }),
  };
}
