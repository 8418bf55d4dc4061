import { loopOf, type Tool, type Toolkit } from "glassgraph/agent";
import type { RunnableGraph } from "glassgraph/graph";
import { type Parts, toolsOf } from "../fragments.js";

/** The agent inside a tool. */
interface Guest {
  graph: RunnableGraph;
  /** The tool or a copy of it, with its agent bound by the rules of `host`. */
  under(host: Parts, tool: Tool): Tool;
}

const guests = new WeakMap<object, Guest>();

/** Marks a tool that runs an agent, so that each prebuilt agent which is given it lays its own rules on that agent. */
export function hosting(tool: Tool, guest: Guest): Tool {
  guests.set(tool.run, guest);
  return tool;
}

/** An agent's parts, with the agents inside its tools bound by its approvals, denials and budget. */
export function withGuests(host: Parts): Parts {
  // A copy of a tool keeps its `run`.
  const guestIn = (item: Toolkit[number]) => guests.get(Object(item).run);
  const lists = [host, ...host.fragments].map((part) => part?.tools).filter(Array.isArray);
  const graphs = lists.flat().flatMap((item) => guestIn(item)?.graph ?? []);
  if (graphs.length === 0) return host;
  const bind = <Part extends { tools?: Toolkit }>(part: Part): Part => {
    if (!part.tools?.some(guestIn)) return part;
    return { ...part, tools: part.tools.map((item) => guestIn(item)?.under(host, item as Tool) ?? item) };
  };
  return {
    tools: bind(host).tools,
    fragments: [...host.fragments.map(bind), { name: "guests", ...declarationsOf(graphs) }],
  };
}

/** What a fragment that runs these graphs must declare of them. */
export function declarationsOf(graphs: readonly RunnableGraph[]): { otherTools: Toolkit; pauses: boolean } {
  const loops = graphs.flatMap((graph) => loopOf(Reflect.get(graph, "builder")) ?? []);
  return {
    otherTools: loops.flatMap(toolsOf),
    pauses: loops.some(({ fragments }) => fragments.some((fragment) => fragment.pauses)),
  };
}
