import {
  Command,
  checkCount,
  checkOptions,
  InvalidOptionError,
  isRecord,
  isStorableName,
  type RunConfig,
  userOf,
} from "glassgraph/graph";
import type { Unstored } from "./keeper.js";
import type { RunRecord } from "./record.js";

export interface SubmitConfig<Context = unknown>
  extends Pick<
    RunConfig<Context>,
    "configurable" | "context" | "recursionLimit" | "maxConcurrency" | "metadata" | "tags"
  > {
  /** An id of your own. Submitting it again starts nothing, so a request can be retried. */
  runId?: string;
}

const KEYS = ["configurable", "context", "recursionLimit", "maxConcurrency", "metadata", "tags", "runId"];

/** Checks what was submitted, and gives the record of its run. */
export function newRun(graph: string, input: unknown, config: SubmitConfig): RunRecord {
  checkOptions("submit", config, KEYS);
  const { configurable = {}, context, runId: id = crypto.randomUUID(), ...stored } = config;
  checkCount("recursionLimit", stored.recursionLimit);
  checkCount("maxConcurrency", stored.maxConcurrency);
  if (input instanceof Command || (input !== null && !isRecord(input)))
    throw new InvalidOptionError(
      "submit takes an object of state keys, or null. Answer a pause with resume(id, answer).",
    );
  if (configurable.checkpoint_id !== undefined)
    throw new InvalidOptionError("A background run starts at its thread's head. Fork first, then submit null.");
  const threadId = String(configurable.thread_id ?? id);
  if (![id, threadId].every((text) => isStorableName(text, 512)))
    throw new InvalidOptionError("A run or thread id must be 1 to 512 characters of well-formed text, without NUL.");
  const now = new Date();
  const times = { createdAt: now, updatedAt: now };
  const request = { input: input ?? undefined, config: stored, user: userOf(config), userId: Object(context).userId };
  return { id, threadId, graph, status: "queued", interrupts: [], attempts: 0, ...request, ...times };
}

/** What a config holds besides its thread and user, if anything. */
export function unstoredOf({ context, configurable = {} }: Unstored): Unstored | undefined {
  const { thread_id: _thread, user_id: _user, checkpoint_id: _id, checkpoint_ns: _ns, ...rest } = configurable;
  const plain = context === undefined || (isRecord(context) && Object.keys(context).every((key) => key === "userId"));
  return plain && Object.keys(rest).length === 0
    ? undefined
    : { context: plain ? undefined : context, configurable: rest };
}
