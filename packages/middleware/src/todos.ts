import { type Fragment, resultOf, tool } from "glassgraph/agent";
import { Annotation, Command, checkOptions } from "glassgraph/graph";

export interface Todo {
  content: string;
  status: "pending" | "in_progress" | "completed";
}

const PROMPT = `## Planning
For work of three or more steps, keep a plan with write_todos. Mark an item in_progress when you start it and completed as soon as it is done, and revise the list as you learn more. Skip the plan for a quick request.`;

export const todosField = Annotation<Todo[]>({ reducer: (_, todos) => todos, default: () => [] });

export const writeTodos = tool(
  ({ todos }: { todos: Todo[] }, { toolCallId }) => {
    const done = todos.filter(({ status }) => status === "completed").length;
    const result = resultOf(
      { id: toolCallId, name: "write_todos" },
      `Plan saved: ${done} of ${todos.length} completed.`,
    );
    return new Command({ update: { todos, messages: [result] } });
  },
  {
    name: "write_todos",
    description: "Replace the plan with this list. Send every item each time, in the order you mean to do them.",
    pure: true,
    schema: {
      type: "object",
      properties: {
        todos: {
          type: "array",
          items: {
            type: "object",
            properties: {
              content: { type: "string", description: "One concrete step" },
              status: { type: "string", enum: ["pending", "in_progress", "completed"] },
            },
            required: ["content", "status"],
          },
        },
      },
      required: ["todos"],
    },
  },
);

/** Gives the agent a plan that it keeps in the state's `todos`, through the node `todos`. */
export function todoListMiddleware(options: { systemPrompt?: string } = {}): Fragment {
  checkOptions("todoListMiddleware", options, ["systemPrompt"]);
  return {
    name: "todos",
    state: { todos: todosField },
    tools: [writeTodos],
    prompt: options.systemPrompt ?? PROMPT,
    dispatch: { write_todos: "todos" },
    wire(graph, loop) {
      graph.addNode("todos", loop.toolNode("todos", { sequential: true }));
    },
  };
}
