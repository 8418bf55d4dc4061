import type { Toolkit } from "glassgraph/agent";
import { CompiledStateGraph, isRecord, listOf, type Origin, originOf } from "glassgraph/graph";
import { exportedAs, type Module } from "./module.js";
import { call, group, property } from "./syntax.js";

/** Where a value stands in the code. That decides its name and its type, should it need them. */
export interface Site {
  readonly module: Module;
  /** The property that holds it, or the role that it has. */
  readonly key: string;
  readonly hint: string;
  readonly type: string;
  readonly subgraph: (graph: CompiledStateGraph) => string;
}

/** What is never looked into, by its key. It is the user's own, and may hold a secret. */
const OPAQUE = new Map([
  ["model", "ChatModel"],
  ["backend", "BackendSource"],
  ["response format", "AnySchema"],
  ["env", "Record<string, string>"],
]);

/** What a factory makes, and then the roles of its arguments. */
const NAMES = new Map([
  ["createFileTools", ["file tools"]],
  ["budgetNode", ["budget"]],
  ["workspaceFolder", ["folder"]],
  ["workspaceBackend", ["backend", "folder", "shell"]],
  ["finalAnswerTool", ["answer tool", "response format"]],
  ["dispatchBy", ["dispatch", "dispatch table"]],
  ["callsFor", ["calls", "dispatch table"]],
  ["heldTo", ["held subagent", "subagent", "file rules", "interrupt on"]],
  ["approveNode", ["approve", "tools", "interrupt on", "own interrupt on"]],
  ["needsApproval", ["needs approval", "interrupt on", "own interrupt on"]],
  ["ToolNode", ["tool node", "tools"]],
  ["adjustTools", ["adjusted tools", "tools", "tool changes"]],
]);

const LONGEST_INLINE_TEXT = 100;

/** The code for any value: an export by its name, a factory's product as the call, data as it is, or a parameter. */
export function printValue(value: unknown, site: Site): string {
  const { module, hint } = site;
  if (typeof value === "string") return printText(value, site);
  if (Object(value) !== value) return typeof value === "bigint" ? `${value}n` : String(value);
  const name = exportedAs(value);
  if (name) return module.use(name);
  const origin = originOf(value);
  const maker = origin && exportedAs(origin.maker);
  if (maker) return module.once(value, NAMES.get(maker)?.[0] ?? hint, () => printCall(maker, origin, site));
  if (value instanceof CompiledStateGraph) return site.subgraph(value);
  if (OPAQUE.has(site.key)) return module.parameter(value, site.key, OPAQUE.get(site.key) as string);
  if (isToolkit(value, site)) return module.once(value, "all tools", () => printTools(value, site));
  if (Array.isArray(value)) return module.data(value, hint, () => printList(value, site));
  if (isRecord(value)) return module.data(value, hint, () => printRecord(value, site));
  // The option may be optional, but the agent was given it, so the parameter is not.
  return module.parameter(value, hint, site.type.endsWith('"]') ? `NonNullable<${site.type}>` : site.type);
}

function printText(text: string, site: Site): string {
  const { module, key, hint } = site;
  const secret = Object.entries(process.env).find(
    ([name, value = ""]) => /KEY|TOKEN|SECRET|PASSWORD/i.test(name) && value.length >= 8 && text.includes(value),
  );
  if (secret) return module.parameter(text, hint, "string", `It holds the value of ${secret[0]}.`);
  if (key === "system") return module.text(module.owned("system prompt"), text);
  if (key === "sections") return module.text(`${hint} prompt`, text);
  return text.length > LONGEST_INLINE_TEXT ? module.text(hint, text) : JSON.stringify(text);
}

function printCall(maker: string, { args }: Origin, site: Site): string {
  const isClass = /^[A-Z]/.test(maker);
  const printed = args.map((arg, index) => {
    const hint = NAMES.get(maker)?.[index + 1] ?? `${maker.replace(/Node$/, "")} options`;
    const type = `${isClass ? "Constructor" : ""}Parameters<typeof ${maker}>[${index}]`;
    return printValue(arg, { ...site, key: hint, hint, type });
  });
  while (printed.at(-1) === "undefined" || (printed.length > 1 && printed.at(-1) === "{}")) printed.pop();
  return call(`${isClass ? "new " : ""}${site.module.use(maker)}`, printed);
}

function printList(list: readonly unknown[], site: Site): string {
  const items = list.map((item) => printValue(item, { ...site, type: `NonNullable<${site.type}>[0]` }));
  return group("[", items, "]");
}

export function printRecord(record: Readonly<Record<string, unknown>>, site: Site): string {
  const properties = Object.entries(record)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => property(key, printValue(value, siteOf(key, site))));
  return group("{", properties, "}");
}

function siteOf(key: string, parent: Site): Site {
  const whole = /^\w+$/.test(parent.type) ? parent.type : `NonNullable<${parent.type}>`;
  const type = `${whole}[${JSON.stringify(key)}]`;
  if (parent.key === "sections") return { ...parent, hint: key, type };
  if (key === "system") return { ...parent, key, hint: "system prompt", type: 'AgentNodeOptions["system"]' };
  // In `interruptOn`, a tool's name holds `true` or a rule, and only a rule holds functions.
  if (/^Parameters<typeof (approveNode|needsApproval|heldTo)>/.test(parent.type)) {
    return { ...parent, key: "rule", hint: key, type: "ApprovalRule" };
  }
  return { ...parent, key, hint: parent.key === "rule" ? `${parent.hint} ${key}` : key, type };
}

/** A provider's tool looks like plain data, but its settings may hold a key. So a list of tools is known by its place. */
function isToolkit(value: unknown, { key }: Site): value is Toolkit {
  return key === "tools" && Array.isArray(value) && value.some(isRecord);
}

/** Glassgraph's tools by name or by the call that made them, and each run of the user's as one parameter. */
function printTools(tools: Toolkit, site: Site): string {
  const items: string[] = [];
  for (let at = 0; at < tools.length; ) {
    const list = wholeListAt(tools, at);
    const run = list ?? ownToolsAt(tools, at);
    if (run.length === 0) items.push(printValue(tools[at], { ...site, hint: `${tools[at]?.name} tool` }));
    else items.push(`...${list ? printValue(list, site) : printOwnTools(run as Toolkit, site)}`);
    at += run.length || 1;
  }
  const [only = ""] = items;
  return items.length === 1 && only.startsWith("...") ? only.slice(3) : group("[", items, "]");
}

function wholeListAt(tools: Toolkit, at: number): readonly unknown[] | undefined {
  const list = listOf(tools[at]);
  const ours = list && list !== tools && exportedAs(originOf(list)?.maker);
  return ours && list.every((tool, index) => tools[at + index] === tool) ? list : undefined;
}

function ownToolsAt(tools: Toolkit, from: number): Toolkit {
  const isOurs = (tool: unknown, at: number) =>
    at >= from && (exportedAs(tool) ?? exportedAs(originOf(tool)?.maker) ?? wholeListAt(tools, at));
  const end = tools.findIndex(isOurs);
  return tools.slice(from, end < 0 ? undefined : end);
}

/** Subagents that inherit the same tools share the parameter. */
function printOwnTools(tools: Toolkit, site: Site): string {
  const isSame = (other: unknown) =>
    Array.isArray(other) && other.length === tools.length && tools.every((tool, index) => other[index] === tool);
  const known = [...site.module.parameters.keys()].find(isSame) ?? tools;
  const names = tools.map((tool) => tool.name ?? Object(tool).type).join(", ");
  return site.module.parameter(known, "tools", "Toolkit", `In the original: ${names}.`);
}
