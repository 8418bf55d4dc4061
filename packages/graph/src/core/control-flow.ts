import { GlassgraphError, RunDrainedError } from "../errors.js";
import type { Command } from "./control.js";

/** Thrown to stop a node that has paused. Catching it changes nothing: the run pauses all the same. */
export class GraphInterrupt extends GlassgraphError {
  override readonly code = "INTERRUPT";

  constructor() {
    super("The run has paused here. Let this pass through your catch block.");
  }
}

/** Carries the `Command.PARENT`s of one node out of a subgraph. */
export class ParentCommand extends GlassgraphError {
  override readonly code = "PARENT_COMMAND";

  constructor(readonly commands: readonly Command[]) {
    super("A subgraph handed control to its parent. Let this pass through your catch block.");
  }
}

/** True for what the engine throws to steer a run. Code that catches errors should throw these on. */
export function isControlFlow(error: unknown): boolean {
  return error instanceof GraphInterrupt || error instanceof ParentCommand || error instanceof RunDrainedError;
}
