// Times the imports and a first small run: node startup.js SIDE WORKLOAD
const [side, workload] = process.argv.slice(2);
const ours = side === "glassgraph";

async function engine() {
  const { Annotation, START, StateGraph } = await import(ours ? "../dist/graph/index.js" : "@langchain/langgraph");
  const builder = new StateGraph(Annotation.Root({ text: Annotation() })).addNode("a", () => ({ text: "Done" }));
  return (await builder.addEdge(START, "a").compile().invoke({ text: "" })).text;
}

async function everything() {
  const { createDeepAgent, model } = await import(`./sides/${side}.js`);
  const call = { id: "call_1", name: "write_file", args: { file_path: "/a.txt", content: "Done" } };
  const agent = createDeepAgent({ model: model((messages) => (messages === 1 ? { tool_calls: [call] } : "Done")) });
  return (await agent.invoke({ messages: [{ role: "user", content: "Go" }] })).files["/a.txt"].content;
}

const start = performance.now();
const result = await { engine, everything }[workload]();
const ms = performance.now() - start;
if (result !== "Done") throw new Error(`Wrong result: ${result}`);
console.log(JSON.stringify({ ms }));
