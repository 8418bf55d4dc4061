import { createReactAgent, tool } from "glassgraph";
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

const agent = createReactAgent({ llm: model, tools: [weather] });

for await (const update of agent.stream({ messages: "Do I need an umbrella in Oslo?" })) {
  console.log(`ran ${Object.keys(update)}`);
}
console.log(agent.getGraph().drawMermaid().trim());
