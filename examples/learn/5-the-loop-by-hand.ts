import { END, MessagesAnnotation, START, StateGraph, ToolNode, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { z } from "zod";

const weather = tool(({ city }) => `${city}: 4 degrees, rain`, {
  name: "weather",
  description: "Today's weather in a city.",
  schema: z.object({ city: z.string() }),
});

// A real model decides for itself. This one follows a script, so that no key is needed.
const model = scriptedModel([
  { tool_calls: [{ name: "weather", args: { city: "Oslo" } }] },
  "Yes. It is raining in Oslo.",
]);
const llm = model.bindTools([weather]);

function wantsTools({ messages }: typeof MessagesAnnotation.State) {
  const reply = messages.at(-1);
  return reply?.role === "assistant" && reply.tool_calls.length > 0 ? "tools" : END;
}

const agent = new StateGraph(MessagesAnnotation)
  .addNode("agent", async ({ messages }) => ({ messages: await llm.invoke(messages) }))
  .addNode("tools", new ToolNode([weather]))
  .addEdge(START, "agent")
  .addConditionalEdges("agent", wantsTools, ["tools", END])
  .addEdge("tools", "agent")
  .compile();

const { messages } = await agent.invoke({ messages: "Do I need an umbrella in Oslo?" });
for (const message of messages) {
  const [call] = message.role === "assistant" ? message.tool_calls : [];
  console.log(`${message.role}: ${call ? `${call.name}(${JSON.stringify(call.args)})` : message.content}`);
}
