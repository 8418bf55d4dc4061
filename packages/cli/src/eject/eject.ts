import { InvalidOptionError, originOf, type RunnableGraph } from "glassgraph/graph";
import { printGraph } from "./graph.js";
import { Module, type Parameter } from "./module.js";
import { comment, group, indent, template } from "./syntax.js";

const HEADER = `// An agent, built by hand from Glassgraph's nodes and routers. This file is yours to change.
// Until you do, it draws the same graph as the agent that it came from, and replays that agent's threads.`;

/** The source of a module that builds `graph` by hand, and what its function must be given. */
export function eject(graph: RunnableGraph): { source: string; parameters: Parameter[] } {
  if (originOf(graph)) {
    throw new InvalidOptionError(
      "The rules of heldTo would be lost. Eject the graph inside, and hold the result to them.",
    );
  }
  // A first draft finds the values that are used twice, so that the second can give them names.
  const draft = new Module();
  printGraph(draft, graph);
  const module = new Module(draft);
  const body = module.body(() => printGraph(module, graph));

  const parameters = [...module.parameters.values()];
  const fields = parameters.map(({ name, type, about, optional }) =>
    [...(about ? [`/** ${comment(about)} */`] : []), `${name}${optional ? "?" : ""}: ${type};`].join("\n"),
  );
  const names = parameters.map(({ name }) => name);
  const parts = [
    `${HEADER}\nimport ${group("{", module.imported(), "}")} from "glassgraph";`,
    `export interface Parts {\n${indent(fields.join("\n"))}\n}`,
    `export function buildAgent(${group("{", names, "}")}: Parts) {
${[body, ...module.functions.map(indent)].join("\n\n")}
}`,
    ...[...module.texts].map(([text, name]) => `const ${name} = ${template(text)};`),
  ];
  return { source: `${parts.join("\n\n")}\n`, parameters };
}
