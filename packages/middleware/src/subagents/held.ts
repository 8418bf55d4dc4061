import { OVERSEER } from "glassgraph/agent";
import {
  type CompiledStateGraph,
  type Configurable,
  checkOptions,
  currentTask,
  ejectable,
  type RunnableGraph,
} from "glassgraph/graph";
import { overseerOf } from "../approval/approve.js";
import type { InterruptOn } from "../approval/rules.js";
import { type FileRules, policyOf, RULES_ABOVE } from "../files/policy.js";
import { AdaptedGraph } from "./adapted.js";

/**
 * `graph`, with the rules of the agents above it in the config of each of its runs. So they hold in every `ToolNode` and file tool
 * at any depth, also where nobody could have wired them in.
 */
export const heldTo = ejectable(function heldTo(
  graph: RunnableGraph,
  files: FileRules,
  ...interruptOn: readonly InterruptOn[]
): CompiledStateGraph {
  checkOptions("heldTo", files, ["backend", "permissions", "inheritedPermissions"]);
  return new AdaptedGraph(graph as CompiledStateGraph, (input, config) => [
    input,
    { ...config, configurable: { ...config.configurable, ...imposed(files, interruptOn) } },
  ]);
});

const GATES_ABOVE = Symbol("the approvals that a run is held to");

/** Rules add to those that the caller is held to itself. */
function imposed(files: FileRules, own: readonly InterruptOn[]): Configurable {
  const above = Object(currentTask()?.config.configurable);
  const interruptOn = [...(above[GATES_ABOVE] ?? []), ...own];
  return {
    [GATES_ABOVE]: interruptOn,
    [OVERSEER]: interruptOn.length > 0 ? overseerOf(...interruptOn) : undefined,
    [RULES_ABOVE]: [...(above[RULES_ABOVE] ?? []), { backend: files.backend, policy: policyOf(files) }],
  };
}
