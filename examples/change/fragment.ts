import { Annotation, Command, createDeepAgent, END, type Fragment, resultOf, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { z } from "zod";

/** A feature: the agent notes its sources, and is sent back once if it answers without any. */
function citations(): Fragment {
  const cite = tool(
    ({ url }, { toolCallId }) => {
      const result = resultOf({ id: toolCallId, name: "cite" }, "Noted.");
      return new Command({ update: { sources: [url], messages: [result] } });
    },
    { name: "cite", description: "Note a source that you rely on.", schema: z.object({ url: z.string() }) },
  );
  const reminder = { role: "user", content: "Cite a source, then answer again." };
  return {
    name: "citations",
    state: { sources: Annotation<string[]>({ reducer: (all, more) => [...all, ...more], default: () => [] }) },
    privateState: { reminded: Annotation<boolean>({ default: () => false, perRun: true }) },
    tools: [cite],
    prompt: "## Sources\nCall cite for each source before you answer.",
    wire(graph) {
      const remind = () => new Command({ update: { reminded: true, messages: [reminder] }, goto: "agent" });
      graph.addNode("remind", remind, { ends: ["agent"] });
      graph.insertBefore(END, "remind", {
        when: ({ sources, reminded }) => !reminded && Array.isArray(sources) && sources.length === 0,
      });
    },
  };
}

const model = scriptedModel([
  "Otters hold hands.",
  { tool_calls: [{ name: "cite", args: { url: "https://example.org/otters" } }] },
  "Otters hold hands, says example.org.",
]);
const agent = createDeepAgent({ model, middleware: [citations()] });

for await (const update of agent.stream({ messages: "Tell me about otters." })) console.log(Object.keys(update).join());
