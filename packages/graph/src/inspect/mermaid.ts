import type { Shape } from "./shape.js";

/** A shape as a Mermaid flowchart. Conditional edges are dotted. */
export function drawMermaid(shape: Shape): string {
  return `${["flowchart TD", ...mermaidLines(shape, "")].join("\n")}\n`;
}

const BRACKETS = { node: ["[", "]"], junction: ["{", "}"], start: ["([", "])"], end: ["([", "])"] };
const KEYWORDS =
  /^(end|graph|flowchart|subgraph|direction|style|class|classDef|click|call|href|linkStyle|default|interpolate)$/;

function mermaidLines({ nodes, edges }: Shape, prefix: string): string[] {
  const id = (name: string) =>
    prefix +
    name.replace(/[^A-Za-z0-9_]/gu, (char) => `_${char.codePointAt(0)?.toString(16)}_`).replace(KEYWORDS, "$&_");
  const boxes = Object.values(nodes).flatMap(({ name, kind, subgraph }) => {
    const label = quote(kind === "start" ? "START" : kind === "end" ? "END" : name);
    if (!subgraph) return `${id(name)}${BRACKETS[kind].join(label)}`;
    return [`subgraph ${id(name)} [${label}]`, ...mermaidLines(subgraph, `${id(name)}__`), "end"];
  });
  const arrows = edges.map(({ source, target, conditional, label }) => {
    return `${id(source)} ${conditional ? "-.->" : "-->"}${label ? `|${quote(label)}|` : ""} ${id(target)}`;
  });
  return [...boxes, ...arrows].map((line) => `  ${line}`);
}

/** Names stay text: all but letters, digits and a little punctuation become entities. */
const quote = (text: string) => `"${text.replace(/[^\p{L}\p{N} _.,/-]/gu, (char) => `#${char.codePointAt(0)};`)}"`;
