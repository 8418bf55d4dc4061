import { existsSync } from "node:fs";
import { register } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { CompiledStateGraph, InvalidOptionError, type Saver, StateGraph, suggest } from "glassgraph/graph";

/** A graph whose types are not known here. */
export type AnyGraph = CompiledStateGraph<Record<string, unknown>>;

export const GRAPH_HELP = "a .js or .ts module that exports the graph, its builder, or a function that makes one";

/**
 * The graph that `module[:export]` names, with `saver` in place of its own checkpointer. A function is
 * called with `{ checkpointer }`. The module is loaded in this process, so a debugger can stop in it.
 */
export async function loadGraph(specifier: string, saver?: Saver): Promise<AnyGraph> {
  const [, file = specifier, name] = (!existsSync(specifier) && /^(.+):([\w$]+)$/.exec(specifier)) || [];
  const exported = pickExport(await importModule(file), file, name);
  const made: unknown = await (typeof exported === "function" ? exported({ checkpointer: saver }) : exported);
  const graph = made instanceof StateGraph ? made.compile() : made;
  if (graph instanceof CompiledStateGraph) return (saver ? graph.with({ checkpointer: saver }) : graph) as AnyGraph;
  throw new InvalidOptionError(
    isGraphLike(made)
      ? `${file} uses another copy of Glassgraph than this command does. Run that copy, with npx glassgraph.`
      : `${specifier} is not a graph, a builder, or a function that gives one.`,
  );
}

async function importModule(file: string): Promise<Record<string, unknown>> {
  if (!existsSync(file)) throw new InvalidOptionError(`Cannot load the graph: there is no file ${resolve(file)}.`);
  if (/\.m?tsx?$/.test(file)) await enableTypeScript();
  return import(pathToFileURL(file).href);
}

/** Where a project is CommonJS, tsx would give its TypeScript a second copy of Glassgraph. This hook prevents that. */
const ALWAYS_MODULES = `export async function resolve(specifier, context, next) {
  const found = await next(specifier, context);
  return /[.]tsx?([?]|$)/.test(found.url) ? { ...found, format: "module" } : found;
}`;

async function enableTypeScript(): Promise<void> {
  process.setSourceMapsEnabled(true);
  (await import("tsx/esm/api")).register();
  register(`data:text/javascript,${encodeURIComponent(ALWAYS_MODULES)}`);
}

/** The export called `name`. Without a name: the default one, `graph`, `agent`, or the only graph. */
function pickExport(module: Record<string, unknown>, file: string, name?: string): unknown {
  const names = Object.keys(module);
  const graphs = names.filter((key) => isGraphLike(module[key]));
  const [only, another] = graphs.length > 0 ? graphs : names;
  const usual = ["default", "graph", "agent"].find((key) => graphs.includes(key) || typeof module[key] === "function");
  const chosen = name ?? usual ?? (another ? undefined : only);
  if (chosen !== undefined && chosen in module) return module[chosen];
  if (name) throw new InvalidOptionError(`${file} has no export "${name}". ${suggest(name, names)}`);
  if (!only) throw new InvalidOptionError(`${file} exports nothing. Export the graph from it.`);
  throw new InvalidOptionError(`Say which export is the graph, as in ${file}:${only}. It has ${names.join(", ")}.`);
}

function isGraphLike(value: unknown): boolean {
  return "topology" in Object(value) || "addNode" in Object(value);
}
