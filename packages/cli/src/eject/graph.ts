import { MessagesAnnotation } from "glassgraph/agent";
import {
  CompiledStateGraph,
  END,
  originOf,
  type Place,
  type RunnableGraph,
  START,
  type Topology,
} from "glassgraph/graph";
import { exportedAs, type Module } from "./module.js";
import { NOTES } from "./notes.js";
import { call, group, indent, property } from "./syntax.js";
import { printRecord, printValue, type Site } from "./values.js";

/** The builder calls that make `graph`, read from its topology. So no feature's wiring is written a second time. */
export function printGraph(module: Module, graph: RunnableGraph): string {
  const subgraph = (child: RunnableGraph) => printSubgraph(module, child, "inner");
  const site: Site = { module, key: "", hint: "", type: "", subgraph };
  const places = [...graph.topology.places.values()];
  const nodes = places.filter(({ name }) => name !== START && name !== END);
  const start = printState(graph.topology, site);
  const sections = [
    nodes.map((place) => withNote(printNode(place, site), place, site)),
    places.flatMap((place) => printEdges(place, site)),
    places.flatMap((place) => printInsertions(place, site)),
    [printCompile(graph, site)],
  ];
  const body = sections.filter((lines) => lines.length > 0).map((lines) => lines.join("\n"));
  return `${start}\n${indent(body.join("\n\n"))}`;
}

/** A subagent is built in the same way, by a function of its own. A graph of the user's own is passed in. */
function printSubgraph(module: Module, graph: RunnableGraph, fallback: string): string {
  const { name, topology } = graph;
  const hint = name ?? fallback;
  return module.once(graph, hint, () => {
    if ([...topology.places.values()].some(({ given }) => makerOf(given) === "agentNode")) {
      return module.subagent(hint, () => printGraph(module, graph));
    }
    const given = module.parameter(topology, `${hint} graph`, "RunnableGraph");
    // `checkpointer: true` is how a team's member remembers. A saver stays with the graph that is passed in.
    const { checkpointer } = graph.options;
    const changes = options({
      name: name && JSON.stringify(name),
      checkpointer: typeof checkpointer === "boolean" ? String(checkpointer) : undefined,
    });
    return changes.length > 0 ? call(`${given}.with`, changes) : given;
  });
}

const makerOf = (made: unknown) => exportedAs(originOf(made)?.maker);

function printState(topology: Topology, site: Site): string {
  const { module } = site;
  const { fields, inputKeys, inputSchema, outputKeys, contextSchema } = topology;
  const keys = [...fields.keys()];
  const hidden = keys.filter((key) => outputKeys && !outputKeys.includes(key));
  const root = (hint: string, some: readonly string[], ...first: string[]) => {
    const items = [...first, ...some.map((key) => printField(key, topology, site))];
    if (items.join() === "...MessagesAnnotation.spec") return "MessagesAnnotation";
    const code = call(`${module.use("Annotation")}.Root`, [group("{", items, "}")]);
    return module.constant(hint, code);
  };
  const schema = (key: string, value: unknown) => (value ? module.parameter(value, key, "StateSchema") : undefined);

  const output = outputKeys && hidden.length > 0 ? root("output", outputKeys) : undefined;
  const state = output ? root("state", hidden, `...${output}.spec`) : root("state", keys);
  // A schema without keys is no part of the builder: it is a prebuilt agent's check of its input files.
  const input = inputKeys && (schema("input schema", inputSchema) ?? root("input", inputKeys));
  const schemas = options({ input, output, contextSchema: schema("context schema", contextSchema) });
  return call(`new ${module.use("StateGraph")}`, [state, ...schemas]);
}

function printField(key: string, { fields }: Topology, site: Site): string {
  const { module } = site;
  const field = fields.get(key);
  if (field === MessagesAnnotation.spec.messages) {
    const spec = `${module.use("MessagesAnnotation")}.spec`;
    return key === "messages" ? `...${spec}` : property(key, `${spec}.messages`);
  }
  const name = exportedAs(field);
  if (name) return property(key, module.use(name));
  if (Object.values(field ?? {}).every((part) => part === undefined)) {
    return property(key, `${module.use("Annotation")}<unknown>()`);
  }
  return property(key, module.parameter(field, `${key} field`, "Field", `The state's "${key}".`));
}

function printNode(place: Place, site: Site): string {
  const { name, given, ends, defer, retryPolicy, inputKeys } = place;
  const deferred = defer ? "true" : undefined;
  if (!given) return call(".addJunction", [nameOf(name, site), ...options({ defer: deferred })]);
  const subgraphs = place.subgraphs.filter((graph) => graph !== given);
  const shown = inputKeys?.map((key) => property(key, `${site.module.use("Annotation")}<unknown>()`));
  return call(".addNode", [
    nameOf(name, site),
    given instanceof CompiledStateGraph && !makerOf(given)
      ? printSubgraph(site.module, given, name)
      : printFunction(given, `${name} node`, "AnyNode", site),
    ...options({
      ends: ends.length > 0 ? namesOf(ends, site) : undefined,
      defer: deferred,
      retryPolicy: retryPolicy && printRecord({ ...retryPolicy }, { ...site, type: "RetryPolicy" }),
      input: shown && call(`${site.module.use("Annotation")}.Root`, [group("{", shown, "}")]),
      subgraphs: subgraphs.length > 0 ? printValue(subgraphs, site) : undefined,
    }),
  ]);
}

/** Glassgraph's own nodes are explained once, in the root graph. */
function withNote(code: string, { name, given }: Place, { module }: Site): string {
  const maker = given ? (exportedAs(given) ?? makerOf(given)) : "junction";
  const note = module.atRoot && (NOTES.get(`${maker} ${name}`) ?? NOTES.get(`${maker}`));
  return note ? `// ${note}\n${code}` : code;
}

function printEdges({ name, edges, routers }: Place, site: Site): string[] {
  const from = () => nameOf(name, site);
  // Each arm of a join has a copy of its edge.
  const plain = edges
    .filter(({ join }) => !join || join[0] === name)
    .map(({ to, join }) => call(".addEdge", [join ? namesOf(join, site) : from(), nameOf(to, site)]));
  const routed = routers.map(({ route, paths }) => {
    const router = printFunction(route, `${name} router`, "AnyRouter", site);
    return call(".addConditionalEdges", [from(), router, ...(paths ? [printPaths([...paths], site)] : [])]);
  });
  return [...plain, ...routed];
}

function printPaths(paths: readonly [answer: string, node: string][], site: Site): string {
  const nodes = paths.map(([, node]) => node);
  if (paths.every(([answer, node]) => answer === node)) return namesOf(nodes, site);
  const pairs = paths.map(([answer, node]) => property(answer, nameOf(node, site)));
  return group("{", pairs, "}");
}

function printInsertions({ name, before, after }: Place, site: Site): string[] {
  const print = (method: string, { node, when }: Place["before"][number]) => {
    const condition =
      typeof when === "function" ? printFunction(when, `${node} when`, "AnyCondition", site) : JSON.stringify(when);
    return call(method, [nameOf(name, site), nameOf(node, site), ...options({ when: condition })]);
  };
  return [...before.map((item) => print(".insertBefore", item)), ...after.map((item) => print(".insertAfter", item))];
}

function printCompile(graph: RunnableGraph, site: Site): string {
  const { name, checkpointer, store, interruptBefore, interruptAfter } = graph.options;
  const print = (key: string, value: unknown) =>
    value === undefined ? undefined : printValue(value, { ...site, hint: key, type: `CompileOptions["${key}"]` });
  const storage = (key: "checkpointer" | "store", value: unknown) =>
    site.module.atRoot ? site.module.optional(key) : print(key, value);
  return call(
    ".compile",
    options({
      name: print("name", name),
      checkpointer: storage("checkpointer", checkpointer),
      store: storage("store", store),
      interruptBefore: print("interruptBefore", interruptBefore),
      interruptAfter: print("interruptAfter", interruptAfter),
    }),
  );
}

/** A node, router or condition. One of the user's own is a parameter, even where it is a plain object. */
function printFunction(value: object, hint: string, type: string, site: Site): string {
  if (exportedAs(value) ?? makerOf(value)) return printValue(value, { ...site, hint, type });
  return site.module.parameter(value, hint, type);
}

/** A last argument with those of `printed` that are there, or no argument. */
function options(printed: Record<string, string | undefined>): string[] {
  const properties = Object.entries(printed).flatMap(([key, code]) => (code ? property(key, code) : []));
  return properties.length > 0 ? [group("{", properties, "}")] : [];
}

function nameOf(name: string, { module }: Site): string {
  return name === START ? module.use("START") : name === END ? module.use("END") : JSON.stringify(name);
}

function namesOf(names: readonly string[], site: Site): string {
  const printed = names.map((name) => nameOf(name, site));
  return group("[", printed, "]");
}
