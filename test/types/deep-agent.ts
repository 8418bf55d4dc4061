import {
  Annotation,
  type CompiledSubAgent,
  CompositeBackend,
  createDeepAgent,
  createReactAgent,
  START,
  StateBackend,
  StoreBackend,
} from "glassgraph";
import { z } from "zod";

const plain = await createDeepAgent().invoke({ messages: "hi", files: { "/a": "x" } }, { context: { userId: "u" } });
plain.todos[0]?.status satisfies "pending" | "in_progress" | "completed" | undefined;
// @ts-expect-error: there is no responseFormat
plain.structuredResponse;

const compiled: CompiledSubAgent = { name: "c", description: "C", runnable: createReactAgent({ llm: "gpt-4o" }) };
const agent = createDeepAgent({
  subagents: [compiled, { name: "d", description: "D", responseFormat: z.object({}) }],
  backend: (config) => new CompositeBackend(new StateBackend(config), { "/m/": new StoreBackend(config) }),
  interruptOn: { delete: { when: ({ toolCall, runtime }) => toolCall.args.file_path !== runtime.context.scratch } },
  responseFormat: z.object({ n: z.number() }),
  stateSchema: z.object({ count: z.number().default(0) }),
  contextSchema: z.object({ team: z.string() }),
});
const result = await agent.invoke({ messages: "hi", count: 1 }, { context: { team: "a" } });
[result.structuredResponse.n, result.count] satisfies number[];
// @ts-expect-error: count is a number
await agent.invoke({ messages: "hi", count: "1" });
// @ts-expect-error: team is a string
await agent.invoke({ messages: "hi" }, { context: { team: 1 } });
agent.builder.addNode("next", ({ count }) => ({ count: count + 1 })).insertAfter(START, "next");

const annotated = createDeepAgent({ stateSchema: Annotation.Root({ notes: Annotation<string[]>() }) });
(await annotated.invoke({ notes: [] })).notes satisfies string[];
