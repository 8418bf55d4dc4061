import type { Command } from "commander";
import { command } from "../command.js";
import { GRAPH_HELP, loadGraph } from "../load-graph.js";
import { printJson, write } from "../terminal.js";

export function ejectCommand(program: Command): void {
  command(program, "eject", {
    summary: "Print TypeScript that builds the same agent by hand.",
    details: "Your model, tools, backends and functions become its parameters.",
    examples: ["eject --graph agent.ts > by-hand.ts"],
  })
    .requiredOption("--graph <module[:export]>", GRAPH_HELP)
    .action(async (options: { graph: string; json?: boolean }) => {
      const { eject } = await import("../eject/eject.js");
      const ejected = eject(await loadGraph(options.graph));
      if (options.json) printJson(ejected);
      else write(ejected.source);
    });
}
