import {
  type BaseStore,
  type Configurable,
  checkCount,
  checkOptions,
  currentTask,
  InvalidOptionError,
  isRecord,
  messageOf,
  seal,
} from "glassgraph/graph";
import type { ModelRequest, ProviderTool, ToolSpec } from "../models/model.js";
import { type AnySchema, type JsonSchema, parseWith, toJsonSchema, type ValueOf } from "./schema.js";

/** A tool's second argument. */
export interface ToolRuntime<State = Record<string, unknown>, Context = Record<string, unknown>> {
  signal: AbortSignal;
  /** The same on every attempt at this call, so it can serve as an idempotency key. */
  toolCallId: string;
  state: Readonly<State>;
  context: Readonly<Context>;
  configurable: Configurable;
  store?: BaseStore;
  user?: string;
  /** Sends a chunk to the `custom` stream. */
  writer: (chunk: unknown) => void | Promise<void>;
}

export interface ToolOptions<S extends AnySchema = AnySchema> {
  name: string;
  description?: string;
  schema?: S;
  /** Safe to run twice. It is then run again after a crash, and needs no sync before it starts. */
  idempotent?: boolean;
  /** It only computes from its arguments and the state. It is idempotent, and its result needs no write of its own. */
  pure?: boolean;
  /** It only invokes graphs. A resume goes on inside them, and a replay follows it in. */
  delegates?: boolean;
  timeoutMs?: number;
  /** Its result, unless an error, ends the run without another reply from the model. */
  returnDirect?: boolean;
  /** The calls of one reply to tools marked so run in the order given, each on the state that the last one left. */
  sequential?: boolean;
}

export interface Tool<Args = unknown, Result = unknown> extends ToolOptions {
  readonly description: string;
  readonly schema: AnySchema;
  /** The function itself. Its arguments are checked already. */
  run(args: Args, runtime: ToolRuntime): Result | Promise<Result>;
  /** Checks the arguments and runs the function, as a test would. Nothing is recorded. */
  invoke(args: unknown, runtime?: Partial<ToolRuntime>): Promise<Result>;
}

/** What a model can be offered: our tools, and its provider's own. */
export type Toolkit = readonly (Tool | ProviderTool)[];

const NO_ARGUMENTS: JsonSchema = { type: "object", properties: {} };

/** Makes a function callable by a model. It may return text, content blocks, any JSON, or a `Command`. */
export function tool<
  S extends AnySchema = JsonSchema,
  Result = unknown,
  Args = ValueOf<S>,
  State = Record<string, unknown>,
  Context = Record<string, unknown>,
>(
  fn: (args: Args & ValueOf<S>, runtime: ToolRuntime<State, Context>) => Result | Promise<Result>,
  options: ToolOptions<S>,
): Tool<Args & ValueOf<S>, Result> {
  checkOptions("tool", options, [
    "name",
    "description",
    "schema",
    "idempotent",
    "pure",
    "delegates",
    "timeoutMs",
    "returnDirect",
    "sequential",
  ]);
  const { name, description = "", schema = NO_ARGUMENTS } = options;
  if (typeof fn !== "function") throw new InvalidOptionError("tool takes a function first, then its options.");
  if (typeof name !== "string" || !/^[\w-]{1,64}$/.test(name)) {
    throw new InvalidOptionError(`"${name}" cannot name a tool. Providers take 1 to 64 letters, digits, "_" and "-".`);
  }
  checkCount("timeoutMs", options.timeoutMs);
  const made: Tool<Args & ValueOf<S>, Result> = {
    ...options,
    description,
    schema,
    run: fn as Tool<unknown, Result>["run"],
    async invoke(args, runtime) {
      const parsed = await parseWith(schema, args);
      if (parsed.problem !== undefined)
        throw new InvalidOptionError(`Invalid arguments for ${name}: ${parsed.problem}`);
      return made.run(parsed.value as Args & ValueOf<S>, { ...ambientRuntime(), ...runtime });
    },
  };
  return made;
}

/** The runtime that the surrounding task gives a tool, or an empty one outside any graph. */
export function ambientRuntime(toolCallId = ""): ToolRuntime {
  const task = currentTask();
  if (!task)
    return {
      signal: new AbortController().signal,
      toolCallId,
      state: {},
      context: {},
      configurable: {},
      writer: () => {},
    };
  const { signal, context, configurable, store, user, writer } = task.config;
  return { signal, toolCallId, state: task.state, context: Object(context), configurable, store, user, writer };
}

export function isTool(candidate: Tool | ProviderTool): candidate is Tool {
  return typeof candidate?.run === "function";
}

/** Our tools among `toolkit`, by name. Refuses what is no tool, and two tools of one name. */
export function toolsByName(toolkit: Toolkit): Map<string, Tool> {
  if (!Array.isArray(toolkit)) throw new InvalidOptionError("tools must be a list.");
  const tools = new Map<string, Tool>();
  for (const [index, item] of toolkit.entries()) {
    if (!isTool(item)) {
      if (isRecord(item) && typeof item.type === "string") continue;
      throw new InvalidOptionError(
        `tools[${index}] is not a tool. Make one with tool(fn, { name, description, schema }).`,
      );
    }
    if (tools.has(item.name)) throw new InvalidOptionError(`Two tools are named "${item.name}". Rename one.`);
    tools.set(item.name, item);
  }
  return tools;
}

type Offer = Pick<ModelRequest, "tools" | "providerTools">;
const offers = new WeakMap<Toolkit, Promise<Offer>>();

/** The tools as a request names them. Each list is converted once. */
export function describeTools(toolkit: Toolkit): Promise<Offer> {
  const offer = offers.get(toolkit) ?? toOffer(toolkit);
  offers.set(toolkit, offer);
  return offer;
}

async function toOffer(toolkit: Toolkit): Promise<Offer> {
  const tools = await Promise.all([...toolsByName(toolkit).values()].map(toSpec));
  const providerTools = toolkit.filter((item): item is ProviderTool => !isTool(item));
  return seal(providerTools.length > 0 ? { tools, providerTools } : { tools }, "tools");
}

async function toSpec({ name, description, schema }: Tool): Promise<ToolSpec> {
  const parameters = await toJsonSchema(schema).catch((cause) => {
    throw new InvalidOptionError(`The schema of the tool "${name}" cannot be sent to a model: ${messageOf(cause)}`, {
      cause,
    });
  });
  if (parameters.type === "object") return { name, description, parameters };
  throw new InvalidOptionError(`The schema of the tool "${name}" must describe an object, such as z.object({ ... }).`);
}
