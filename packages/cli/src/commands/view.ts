import { once } from "node:events";
import { basename } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { InvalidOptionError } from "glassgraph/graph";
import { command, DB_HELP } from "../command.js";
import { isPostgresUrl, readThread, shownLocation, withSaver } from "../database.js";
import { jsonOption } from "../json-input.js";
import { GRAPH_HELP, loadGraph } from "../load-graph.js";
import { stopSignal } from "../signals.js";
import { print, printJson } from "../terminal.js";

interface ViewOptions {
  graph?: string;
  context?: string;
  port?: number;
  json?: boolean;
}

export function viewCommand(program: Command): void {
  command(program, "view", {
    summary: "Step through threads in a browser.",
    details: "It serves one page on loopback until Ctrl-C. Without --graph it only reads, also while a run writes.",
    examples: ["view runs.db", "view runs.db thread-1 --graph agent.ts"],
  })
    .argument("<db>", DB_HELP)
    .argument("[thread]", "the thread to open (default: the latest)")
    .option("--graph <module[:export]>", `${GRAPH_HELP}; lets the page answer, fork and replay`)
    .option("--context <json|@file>", "the context for those runs")
    .option("--port <number>", "the port to listen on (default: any free one)", portNumber)
    .action(view);
}

async function view(db: string, thread: string | undefined, options: ViewOptions): Promise<void> {
  if (options.context !== undefined && !options.graph) throw new InvalidOptionError("--context needs --graph.");
  const context = jsonOption(options.context, "--context");
  const [{ serveViewer }, { actionsOn }] = await Promise.all([
    import("../viewer/server.js"),
    import("../viewer/actions.js"),
  ]);
  await withSaver(db, { readOnly: !options.graph }, async (saver) => {
    // A wrong file or thread is refused here, not in the page.
    await (thread === undefined ? saver.listThreads() : readThread(saver, thread));
    const actions = options.graph ? actionsOn(await loadGraph(options.graph, saver), saver, context) : undefined;
    const title = isPostgresUrl(db) ? shownLocation(db) : basename(db);
    const server = await serveViewer({ saver, title, port: options.port ?? 0, actions });
    const stopped = once(stopSignal(), "abort");
    const url = thread === undefined ? server.url : `${server.url}#${new URLSearchParams({ thread })}`;
    if (options.json) printJson({ url });
    else print(`Open ${url}\nCtrl-C stops the viewer.`);
    await stopped;
    server.close();
    await actions?.stop();
  });
}

function portNumber(text: string): number {
  if (/^\s*\d{1,5}\s*$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Give a port from 0 to 65535.");
}
