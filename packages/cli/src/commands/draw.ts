import type { Command } from "commander";
import { command } from "../command.js";
import { GRAPH_HELP, loadGraph } from "../load-graph.js";
import { printJson, write } from "../terminal.js";

export function drawCommand(program: Command): void {
  command(program, "draw", {
    summary: "Print a graph as a Mermaid flowchart.",
    examples: ["draw --graph agent.ts", "draw --graph agent.ts:researcher --xray"],
  })
    .requiredOption("--graph <module[:export]>", GRAPH_HELP)
    .option("--xray", "open subgraphs")
    .action(async (options: { graph: string; xray?: boolean; json?: boolean }) => {
      const drawing = (await loadGraph(options.graph)).getGraph({ xray: options.xray });
      if (options.json) printJson(drawing);
      else write(drawing.drawMermaid());
    });
}
