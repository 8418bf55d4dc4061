import {
  type AnySchema,
  type Connection,
  Conversation,
  type Fragment,
  inboxMiddleware,
  resolveModel,
  type ValueOf,
} from "glassgraph/agent";
import { checkOptions, InvalidOptionError } from "glassgraph/graph";
import { assembleAgent, assembleForCaller, type Recipe } from "../deep/assemble.js";
import { type DeepAgentOptions, type DeepAgentState, deepFragments } from "../deep/deep-agent.js";
import { optionsOf, promptOf, withFragments } from "../fragments.js";
import { locator } from "./folder.js";
import type { ShellChoice } from "./shell-choice.js";
import { type WorkspaceOptions, workspaceFragments } from "./workspace.js";

const CONNECTION = ["apiKey", "baseURL", "maxTokens", "contextWindow"] as const;
const AS_IN_A_DEEP_AGENT = [
  ...(["name", "model", "systemPrompt", "tools", "middleware", "interruptOn", "responseFormat"] as const),
  ...(["maxTurns", "tokenBudget", "stateSchema", "contextSchema"] as const),
  ...(["checkpointer", "store", "interruptBefore", "interruptAfter"] as const),
];
const BARE_OPTIONS = [...CONNECTION, ...AS_IN_A_DEEP_AGENT, "threadId"];
const OPTIONS = [...BARE_OPTIONS, "workspace", "shell"];

export interface BareAgentOptions<Response extends AnySchema = AnySchema>
  extends Connection,
    Pick<DeepAgentOptions<Response>, (typeof AS_IN_A_DEEP_AGENT)[number]> {
  /** The conversation's id. With a `checkpointer`, the same id goes on in a new process. */
  threadId?: string;
}

export interface AgentOptions<Response extends AnySchema = AnySchema> extends BareAgentOptions<Response> {
  /** A folder's path, `true` for the usual place, or `false` for none. Default: `true`, unless there is `middleware`. */
  workspace?: string | boolean;
  shell?: ShellChoice;
}

/** Which of the optional fields the state has depends on the agent's fragments. */
export type Agent<Response = AnySchema> = Conversation<
  Pick<DeepAgentState, "usage"> & Partial<DeepAgentState> & { structuredResponse?: ValueOf<Response> },
  ValueOf<Response>
>;

export interface AgentDefinition<Response = AnySchema> {
  /** A new conversation with a workspace of its own, or with a `threadId` an earlier one. */
  spawn(options?: { threadId?: string }): Agent<Response>;
}

/** An agent to talk to, which is also a graph. It has a private workspace with file tools and a sandboxed shell. */
export function createAgent<Response extends AnySchema = AnySchema>(options: AgentOptions<Response> = {}) {
  checkOptions("createAgent", options, OPTIONS);
  return converse(recipeFor(options), options.threadId) as Agent<Response>;
}

/** An agent with no prompt, tool or folder but those that it is given. */
export function createBareAgent<Response extends AnySchema = AnySchema>(options: BareAgentOptions<Response> = {}) {
  checkOptions("createBareAgent", options, BARE_OPTIONS);
  return createAgent({ ...options, workspace: false });
}

/** One description of an agent, for any number of independent conversations. */
export function defineAgent<Response extends AnySchema = AnySchema>(
  options: Omit<AgentOptions<Response>, "threadId"> = {},
): AgentDefinition<Response> {
  checkOptions(
    "defineAgent",
    options,
    OPTIONS.filter((name) => name !== "threadId"),
  );
  const recipe = recipeFor(options, true);
  // A fault in the definition shows now, and not at the first spawn.
  assembleAgent(recipe);
  return {
    spawn(spawning = {}) {
      checkOptions("spawn", spawning, ["threadId"]);
      return converse(recipe, spawning.threadId) as Agent<Response>;
    },
  };
}

/** The most steps that one turn takes, with room for the nodes of users' fragments. */
const STEPS_PER_TURN = 20;

/** Builds an agent, with one thread to talk to it on. */
export function converse(given: Recipe, threadId: string = crypto.randomUUID()): Conversation {
  if (typeof threadId !== "string" || threadId === "")
    throw new InvalidOptionError("threadId must be text, not empty.");
  const recipe = withWorkspace(given, { session: threadId });
  const workspace = optionsOf<WorkspaceOptions>(recipe.fragments, "workspace");
  const { maxTurns = 0 } = optionsOf<{ maxTurns: number }>(recipe.fragments, "max_turns") ?? {};
  const offered = [recipe, ...recipe.fragments].flatMap(({ tools = [] }) => tools);
  return new Conversation(assembleForCaller(recipe), {
    threadId,
    model: recipe.model.model,
    tools: offered.map(({ name }) => String(name)),
    workspace: workspace && locator(workspace)([threadId]),
    recursionLimit: Math.max(1000, STEPS_PER_TURN * maxTurns),
  });
}

/** The same agent with its workspace, if it has one, set up differently. */
export function withWorkspace(recipe: Recipe, changes: WorkspaceOptions): Recipe {
  const options = optionsOf<WorkspaceOptions>(recipe.fragments, "workspace");
  if (!options) return recipe;
  return { ...recipe, fragments: withFragments(recipe.fragments, workspaceFragments({ ...options, ...changes })) };
}

function recipeFor(options: AgentOptions, perSession = false): Recipe {
  const { name, tools, systemPrompt, contextSchema, checkpointer, store, interruptBefore, interruptAfter } = options;
  const workspace = workspaceFor(options, perSession);
  const model = modelFor(options);
  const fragments = [...workspace, inboxMiddleware(), ...fragmentsFor({ ...options, model }, workspace.length > 0)];
  return {
    ...{ name, tools, contextSchema, checkpointer, store, interruptBefore, interruptAfter },
    model,
    systemPrompt: promptOf(systemPrompt),
    fragments: withFragments(fragments, options.middleware),
    // A harness profile adds to the prompt and the tools, which only the full agent leaves to us.
    profile: workspace.length > 0 ? undefined : {},
  };
}

/** Those of a deep agent's fragments that an option asks for, or that keep the others' books. */
function fragmentsFor({ maxTurns = 50, ...options }: AgentOptions, hasWorkspace: boolean): Fragment[] {
  const wanted = ["state", "usage", "approve", "structuredOutput", "max_turns", "budget"];
  if (hasWorkspace || options.middleware?.length) wanted.push("repair", "collect");
  if (hasWorkspace) wanted.push("offload", "summarize");
  return deepFragments({ ...options, maxTurns }).filter(({ name }) => wanted.includes(name));
}

function workspaceFor(options: AgentOptions, perSession: boolean): Fragment[] {
  const { name, middleware, shell, workspace = middleware === undefined } = options;
  if (workspace === false) {
    if (shell) throw new InvalidOptionError("shell belongs to the workspace. Pass workspace: true, or leave it out.");
    return [];
  }
  if (Array.isArray(middleware) && middleware.some((fragment) => fragment?.name === "files")) {
    throw new InvalidOptionError("A workspace has its own file tools. Drop it, or createFilesystemMiddleware().");
  }
  return workspaceFragments({ name, shell, perSession, path: workspace === true ? undefined : workspace });
}

function modelFor({ model, ...options }: AgentOptions) {
  const given = CONNECTION.filter((key) => options[key] !== undefined);
  if (typeof model === "object" && given.length > 0) {
    throw new InvalidOptionError(`${given[0]} goes with a model's name. Give it to the model object itself.`);
  }
  return resolveModel(model, Object.fromEntries(given.map((key) => [key, options[key]])));
}
