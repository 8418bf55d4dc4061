/** The base of every error Glassgraph raises. `code` is stable; the message names the culprit and the fix. */
export class GlassgraphError extends Error {
  readonly code: string = "GLASSGRAPH";

  constructor(message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
  }
}

/** The graph is wired wrongly, or routes to a node it does not have. */
export class InvalidGraphError extends GlassgraphError {
  override readonly code = "INVALID_GRAPH";
}

/** An option is unknown, missing or out of range. */
export class InvalidOptionError extends GlassgraphError {
  override readonly code = "INVALID_OPTION";
}

/** An input or a node's update does not fit the state. */
export class InvalidUpdateError extends GlassgraphError {
  override readonly code = "INVALID_UPDATE";
}

/** An answer was malformed, stale or ambiguous. The pause can still be answered. */
export class InvalidResumeError extends GlassgraphError {
  override readonly code = "INVALID_RESUME";
}

/** A node, router or reducer changed state in place. */
export class StateMutationError extends GlassgraphError {
  override readonly code = "STATE_MUTATION";
}

/** A value is of a type, size or depth that the journal does not keep. */
export class UnstorableValueError extends GlassgraphError {
  override readonly code = "UNSTORABLE_VALUE";
}

/** A call used up its `recursionLimit`. The thread can be resumed. */
export class GraphRecursionError extends GlassgraphError {
  override readonly code = "RECURSION_LIMIT";
}

/** The run stopped between two steps because its `drain` signal fired. The thread can be resumed. */
export class RunDrainedError extends GlassgraphError {
  override readonly code = "RUN_DRAINED";
}

/** An effect that must not repeat was cut off, so nobody knows whether it took place. */
export class UnknownOutcomeError extends GlassgraphError {
  override readonly code = "UNKNOWN_OUTCOME";
}

/** Another run holds the thread. Nothing was changed. */
export class ThreadBusyError extends GlassgraphError {
  override readonly code = "THREAD_BUSY";
}

/** Another run took the thread over, so this one may write no more. */
export class LeaseLostError extends GlassgraphError {
  override readonly code = "LEASE_LOST";
}

/** The thread belongs to another user. */
export class ThreadAccessError extends GlassgraphError {
  override readonly code = "THREAD_ACCESS";
}

/** The thread or checkpoint does not exist. */
export class NotFoundError extends GlassgraphError {
  override readonly code = "NOT_FOUND";
}

/** The database cannot be opened, read or written. */
export class StorageError extends GlassgraphError {
  override readonly code = "STORAGE";
}

/** The text of anything that can be thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
