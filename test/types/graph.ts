// Compiled by types.test.ts, and never run. Each @ts-expect-error marks what must not compile.
import {
  Annotation,
  Command,
  END,
  interrupt,
  MessagesAnnotation,
  Overwrite,
  Send,
  START,
  StateGraph,
  tool,
} from "glassgraph";
import { z } from "zod";

const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  count: Annotation<number>(),
  tags: Annotation<string[], string>({ reducer: (tags, tag) => [...tags, tag], default: () => [] }),
});

const update: typeof State.Update = { tags: new Overwrite(["a"]), messages: "Hello" };
const builder = new StateGraph(State)
  .addNode("a", (state) => ({ count: state.count + 1, tags: "one" }))
  .addNode("b", async () => new Command({ update, goto: "a" }))
  .addEdge(START, "a")
  .addConditionalEdges("a", (state) => (state.count > 1 ? END : [new Send("b", state)]), ["b", END]);

const result = await builder.compile().invoke({ count: 1 });
result.tags satisfies string[];
for await (const [mode, chunk] of await builder.compile().stream({}, { streamMode: ["values", "custom"] })) {
  if (mode === "values") chunk.count satisfies number;
}

// @ts-expect-error a key that the state lacks
builder.addNode("c", () => ({ count: 1, cuont: 2 }));
// @ts-expect-error a value of the wrong type
builder.addNode("c", () => ({ count: "one" }));
// @ts-expect-error reading a key that the state lacks
builder.addNode("c", (state) => ({ count: state.cuont }));
// @ts-expect-error an unknown node
builder.addEdge("a", "z");
// @ts-expect-error an unknown node among a router's paths
builder.addConditionalEdges("a", () => "z", ["z"]);
// @ts-expect-error input of the wrong type
builder.compile().invoke({ count: "one" });

const looped = new StateGraph(State);
for (const name of ["x", "y"]) looped.addNode(name, () => ({ count: 1 })).addEdge(START, name);
looped.addEdge("x", "y").compile();

new StateGraph(z.object({ name: z.string() }), { contextSchema: z.object({ token: z.string() }) })
  .addNode("a", ({ name }, { context }) => ({ name: name + context.token }))
  .compile()
  // @ts-expect-error context of the wrong type
  .invoke({ name: "x" }, { context: { token: 1 } });

const Context = z.object({ token: z.string() });
for (const graph of [new StateGraph(State, Context), new StateGraph({ state: State, context: Context })]) {
  graph.addNode("a", (_, { context }) => ({ tags: context.token }));
}
interrupt<number>("How many?") satisfies number;
interrupt<string, number>("How many?") satisfies number;

tool(({ city }) => city.toUpperCase(), { name: "weather", schema: z.object({ city: z.string() }) });
// @ts-expect-error an argument that the schema lacks
tool(({ town }) => town, { name: "weather", schema: z.object({ city: z.string() }) });
