import type { Checkpoint } from "glassgraph/graph";

/**
 * What `glassgraph run` stores with a thread, as `metadata.glassgraph`, to build its agent again.
 * The file may come from someone else, so none of this can start a program, name an address or lift an approval.
 */
export interface Settings {
  model: string;
  /** Used unasked only if this user has run an agent there. */
  dir: string;
  /** The file is only ever named in a message. `gated` is for a replay, which runs no tool. */
  mcp?: { file: string; gated: string[] };
}

/** The settings in force at a checkpoint, if `glassgraph run` made its thread. */
export function settingsAt(checkpoint: Checkpoint | undefined): Settings | undefined {
  for (let at = checkpoint; at; at = at.parent) {
    const { model, dir, mcp } = Object(at.entry.metadata?.glassgraph);
    if (typeof model !== "string" || typeof dir !== "string") continue;
    return { model, dir, ...(Array.isArray(mcp?.gated) && { mcp: { file: String(mcp.file), gated: mcp.gated } }) };
  }
  return undefined;
}
