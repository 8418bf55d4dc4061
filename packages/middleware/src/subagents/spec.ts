import type { AnySchema, ChatModel, Fragment, SystemMessage, Toolkit } from "glassgraph/agent";
import type { FilePermission } from "glassgraph/backends";
import { CompiledStateGraph, checkOptions, InvalidOptionError, type RunnableGraph } from "glassgraph/graph";
import type { InterruptOn } from "../approval/rules.js";
import { INSTEAD } from "../instead.js";

interface Named {
  name: string;
  /** Tells the parent's model when to choose it. */
  description: string;
  /** Runs it in the background, while the parent goes on. */
  async?: boolean;
}

/** A subagent that is built from its parent: what it does not set, it inherits. */
export interface SubAgent extends Named {
  systemPrompt?: string | SystemMessage;
  tools?: Toolkit;
  model?: ChatModel | string;
  middleware?: readonly Fragment[];
  /** Adds to the parent's. */
  interruptOn?: InterruptOn;
  /** Adds to the parent's. */
  permissions?: readonly FilePermission[];
  skills?: readonly string[];
  responseFormat?: AnySchema;
  maxTurns?: number;
}

/** A subagent that is a graph already. Its state must have `messages`. */
export interface CompiledSubAgent extends Named {
  runnable: RunnableGraph;
}

export type AnySubAgent = SubAgent | CompiledSubAgent;

/** All that the parent's model is told of a subagent. */
export type Listed = Pick<Named, "name" | "description">;

export function rosterOf(subagents: readonly AnySubAgent[]): Listed[] {
  return subagents.map(({ name, description }) => ({ name, description }));
}

const NAMED = ["name", "description", "async"];
const DECLARED = [
  ...["systemPrompt", "tools", "model", "middleware", "interruptOn"],
  ...["permissions", "skills", "responseFormat", "maxTurns"],
];

export function checkSubagents(subagents: readonly AnySubAgent[]): void {
  if (!Array.isArray(subagents)) throw new InvalidOptionError("subagents must be a list.");
  const names = new Set<string>();
  for (const spec of subagents) {
    checkSubagent(spec);
    if (names.has(spec.name)) throw new InvalidOptionError(`Two subagents are named "${spec.name}". Rename one.`);
    names.add(spec.name);
  }
}

function checkSubagent(spec: AnySubAgent): void {
  const { name, description = "" } = Object(spec);
  checkChildName(name, "subagent");
  const owner = `The subagent "${name}"`;
  checkOptions(owner, spec, [...NAMED, ...("runnable" in spec ? ["runnable"] : DECLARED)], INSTEAD.subagent);
  if (typeof description !== "string") throw new InvalidOptionError(`${owner} needs text as its description.`);
  if (!("runnable" in spec)) return;
  if (spec.runnable instanceof CompiledStateGraph && spec.runnable.topology.fields.has("messages")) return;
  throw new InvalidOptionError(`${owner} needs a compiled graph with messages in its state as its runnable.`);
}

/** The name becomes that of a node, and part of a namespace and of a background run's graph. */
export function checkChildName(name: unknown, kind: "subagent" | "member"): void {
  if (typeof name === "string" && /^(?!__)[^|:/\n]+$/.test(name)) return;
  throw new InvalidOptionError(`"${name}" cannot name a ${kind}. Use text without "|", ":", "/" or a leading "__".`);
}
