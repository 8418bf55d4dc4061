import * as gg from "glassgraph";
import { scriptedModel } from "glassgraph/testing";

const search = gg.tool(() => "otter ".repeat(5000), { name: "search", description: "Search for otters." });

// The model makes each of these calls once, if it is offered the tool.
const CALLS = [
  { name: "write_todos", args: { todos: [{ content: "Study otters", status: "in_progress" }] } },
  { name: "search", args: {} },
  { name: "task", args: { subagent_type: "helper", description: "Name an otter." } },
  { name: "write_file", args: { file_path: "/otters.md", content: "They float." } },
];
const model = scriptedModel(({ tools, messages }) => {
  const offered = CALLS.filter((call) => tools.some(({ name }) => name === call.name));
  const call = offered[messages.filter(({ role }) => role === "tool").length];
  return call ? { tool_calls: [call] } : "Done.";
});

const State = gg.Annotation.Root({
  ...gg.MessagesAnnotation.spec,
  todos: gg.todosField,
  files: gg.filesField,
  sections: gg.sectionsField,
  view: gg.viewField,
  handovers: gg.handoversField,
});

/** The loop of lesson 5, with a table that says which node runs which tool. */
function loop(tools: gg.Toolkit, table: Record<string, string>) {
  const nodes = ["tools", ...Object.values(table)];
  const builder = new gg.StateGraph(State);
  builder.addNode("agent", gg.agentNode({ model, tools })).addJunction("dispatch").addJunction("join", { defer: true });
  builder.addNode("tools", new gg.ToolNode(tools, { only: gg.callsFor(table, "tools") }));
  builder.addEdge(gg.START, "agent").addEdge("join", "agent");
  builder.addConditionalEdges("agent", gg.afterAgent, ["dispatch", gg.END]);
  builder.addConditionalEdges("dispatch", gg.dispatchBy(table), nodes);
  for (const node of nodes) builder.addEdge(node, "join");
  return builder;
}

await trace("The loop", loop([search], {}));

const helper = loop([search], {}).compile({ name: "helper" });
const task = gg.taskTool([{ name: "helper", description: "Does small jobs." }]);
const tools = [search, gg.writeTodos, ...gg.createFileTools({ tools: ["write_file"] }), task];
const table = { write_todos: "todos", write_file: "files", task: "helper" };

const deep = loop(tools, table);
deep.addNode("todos", new gg.ToolNode(tools, { only: gg.callsFor(table, "todos") }));
deep.addNode("files", new gg.ToolNode(tools, { only: gg.callsFor(table, "files"), sequential: true }));
deep.addNode("helper", gg.subagentNode(helper));
deep.addNode("collect", gg.collectResults);
deep.insertBefore("join", "collect", { when: gg.needsCollect });
await trace("With a plan, files and a subagent", deep);

deep.addNode("memory", gg.memoryNode({ sources: ["/AGENTS.md"] }));
deep.insertAfter(gg.START, "memory");
await trace("With memory", deep);

deep.addNode("offload", gg.offloadNode(1000));
deep.insertBefore("join", "offload", { when: gg.hasLargeResult(1000) });
await trace("With offloading", deep);

const gated = { write_file: true };
deep.addNode("approve", gg.approveNode(tools, gated));
deep.insertBefore("dispatch", "approve", { when: gg.needsApproval(gated) });
await trace("With approval", deep);

async function trace(title: string, builder: ReturnType<typeof loop>) {
  const agent = builder.compile({ checkpointer: new gg.MemorySaver() });
  const ran = [];
  for await (const update of agent.stream({ messages: "Study otters." }, { configurable: { thread_id: "1" } })) {
    ran.push(...Object.keys(update));
  }
  console.log(`${title}:\n  ${ran.join(" → ")}`);
}
