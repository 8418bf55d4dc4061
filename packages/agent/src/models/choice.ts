import { checkOptions, InvalidOptionError, suggest } from "glassgraph/graph";
import type { AIMessage } from "../messages/message.js";
import type { Toolkit } from "../tools/tool.js";
import { ModelError } from "./errors.js";
import type { ModelRequest } from "./model.js";

export interface BindOptions {
  /** `"auto"`, `"none"`, `"any"` (or `"required"`), a tool's name, or a provider's own form of one of those. */
  tool_choice?: string | { type: string; name?: string; function?: { name: string } };
  /** False allows one call in a reply. */
  parallel_tool_calls?: boolean;
}

/** How a model is to use the tools that it is offered. */
export interface ToolChoice {
  type: "auto" | "none" | "any" | "tool";
  /** The tool to call, for the type `"tool"`. */
  name?: string;
  oneAtATime?: true;
}

export function toToolChoice(options: BindOptions, tools: Toolkit): ToolChoice | undefined {
  checkOptions("bindTools", options, ["tool_choice", "parallel_tool_calls"]);
  const given = options.tool_choice ?? "auto";
  const word = typeof given === "string" ? given : (given.name ?? given.function?.name ?? given.type);
  const single = options.parallel_tool_calls === false && { oneAtATime: true as const };
  if (word === "auto" && !single) return undefined;
  if (word === "auto" || word === "none" || word === "any") return { type: word, ...single };
  if (word === "required") return { type: "any", ...single };
  const names = tools.flatMap(({ name }) => (typeof name === "string" ? name : []));
  if (names.includes(word)) return { type: "tool", name: word, ...single };
  const hint = suggest(String(word), [...names, "auto", "none", "any"]);
  throw new InvalidOptionError(`tool_choice names no bound tool: "${word}". ${hint}`);
}

/** The request with the choice, unless it offers nothing to choose, as one for a summary does not. */
export function withChoice(request: ModelRequest, toolChoice?: ToolChoice): ModelRequest {
  if (!toolChoice) return request;
  const offered = [...request.tools, ...(request.providerTools ?? [])];
  const applies = offered.some(({ name }) => toolChoice.type !== "tool" || name === toolChoice.name);
  return applies ? { ...request, toolChoice } : request;
}

const forces = (choice?: ToolChoice): choice is ToolChoice => choice?.type === "any" || choice?.type === "tool";
const wanted = ({ name }: ToolChoice) => (name ? `the ${name} tool` : "one of the tools");

/** For a model that refuses to be forced: the same request, with the demand in its prompt. */
export function askingInstead(request: ModelRequest): ModelRequest {
  const { system, toolChoice } = request;
  if (!forces(toolChoice)) return request;
  const demand = `Reply by calling ${wanted(toolChoice)}. A reply in plain text cannot be used.`;
  const { oneAtATime } = toolChoice;
  return {
    ...request,
    system: `${system}\n\n${demand}`.trim(),
    toolChoice: oneAtATime && { type: "auto", oneAtATime },
  };
}

/** Throws if a whole reply lacks the call that was demanded. A provider's own tool leaves no call to look for. */
export function checkChoice({ toolChoice, providerTools }: ModelRequest, reply: AIMessage): void {
  if (!forces(toolChoice) || providerTools || reply.incomplete) return;
  if (reply.tool_calls.some(({ name }) => name === (toolChoice.name ?? name))) return;
  throw new ModelError(
    `The model did not call ${wanted(toolChoice)}, as tool_choice demands. ${reply.content.slice(0, 200)}`.trim(),
  );
}

/** The fields of OpenAI's two protocols, which differ in how they name a tool. */
export function openAIChoice(choice: ToolChoice | undefined, naming: (name?: string) => object): object {
  if (!choice) return {};
  const { type, name, oneAtATime } = choice;
  return {
    tool_choice: type === "tool" ? { type: "function", ...naming(name) } : type === "any" ? "required" : type,
    parallel_tool_calls: oneAtATime && false,
  };
}
