import { InvalidOptionError } from "../errors.js";
import { checkCount, checkOptions } from "../names.js";
import type { BaseStore } from "../store/store.js";
import type { StreamMode } from "../streams/queue.js";

export interface Configurable {
  thread_id?: string | number;
  /** Reads, or forks from, this checkpoint and not the thread's head. */
  checkpoint_id?: string;
  /** Names a subgraph's checkpoints, as `getState` gives it. */
  checkpoint_ns?: string;
  user_id?: string;
  [key: string]: unknown;
}

/** The second argument of `invoke` and `stream`. */
export interface RunConfig<Context = unknown> {
  configurable?: Configurable;
  /** Read-only values for this call. Only its `userId` is stored, so a resume passes it again. */
  context?: Context;
  /** Stops the run at once. */
  signal?: AbortSignal;
  /** Stops the run before its next step, with `RunDrainedError`. */
  drain?: AbortSignal;
  /** The most steps that this call may take. Default 1,000. */
  recursionLimit?: number;
  /** The most tasks that one step runs at a time. */
  maxConcurrency?: number;
  /** What to do if another run holds the thread. Default `"reject"`. */
  onBusy?: "reject" | "wait";
  interruptBefore?: readonly string[] | "*";
  interruptAfter?: readonly string[] | "*";
  streamMode?: StreamMode | readonly StreamMode[];
  /** Streams the steps of subgraphs too, and puts each chunk's namespace first. */
  subgraphs?: boolean;
  /** Stored with the first checkpoint that this call makes. */
  metadata?: Record<string, unknown>;
  /** Passed on to nodes and to the metadata of streamed messages. */
  tags?: readonly string[];
  /** Used in place of the store given to `compile`. */
  store?: BaseStore;
}

/** The second argument of a node or router. It can be passed on to a subgraph. */
export interface NodeConfig<Context = unknown> {
  readonly configurable: Configurable;
  readonly context: [Context] extends [never] ? Readonly<Record<string, unknown>> : Readonly<Context>;
  /** Fires when the run is aborted or a sibling fails. */
  readonly signal: AbortSignal;
  /** Sends a chunk to the `custom` stream. Await it to keep pace with a slow reader. */
  readonly writer: (chunk: unknown) => void | Promise<void>;
  readonly store?: BaseStore;
  /** The thread's user: from `context.userId` or `configurable.user_id`, now or on an earlier call. */
  readonly user?: string;
  readonly metadata?: Record<string, unknown>;
  readonly tags?: readonly string[];
}

const KEYS = [
  ...["configurable", "context", "signal", "drain", "recursionLimit", "maxConcurrency", "onBusy"],
  ...["interruptBefore", "interruptAfter", "streamMode", "subgraphs", "metadata", "tags", "store"],
  // These come along when a node passes its own config on.
  ...["writer", "user"],
];

export function checkConfig(config: RunConfig): void {
  if (Object.hasOwn(Object(config), "thread_id")) {
    throw new InvalidOptionError("thread_id belongs one level down: { configurable: { thread_id } }.");
  }
  checkOptions("The run's config", config, KEYS);
  checkCount("recursionLimit", config.recursionLimit);
  checkCount("maxConcurrency", config.maxConcurrency);
  if (config.onBusy !== undefined && config.onBusy !== "reject" && config.onBusy !== "wait") {
    throw new InvalidOptionError(`onBusy must be "reject" or "wait", not "${config.onBusy}".`);
  }
}

export function threadIdOf(config: RunConfig): string {
  const id = config.configurable?.thread_id;
  if (typeof id === "number" || (typeof id === "string" && id !== "")) return String(id);
  throw new InvalidOptionError(
    'A graph with a checkpointer needs a thread. Pass { configurable: { thread_id: "some id" } }.',
  );
}

/** The user that a call names, if any. */
export function userOf({ context, configurable }: RunConfig): string | undefined {
  const named = [Reflect.get(Object(context), "userId"), configurable?.user_id].filter((id) => id != null);
  if (named.some((id) => id === "" || !["string", "number", "bigint"].includes(typeof id))) {
    throw new InvalidOptionError("A user id must be a number or a string that is not empty.");
  }
  const [first, second = first] = named.map(String);
  if (first === second) return first;
  throw new InvalidOptionError("context.userId and configurable.user_id name different users. Pass one.");
}
