import { Agent } from "@mariozechner/pi-agent-core";
import { createAssistantMessageEventStream, Type } from "@mariozechner/pi-ai";

export const model =
  (script) =>
  (_, { messages }) => {
    const reply = script(messages.length);
    const calls = reply.tool_calls?.map(({ id, name, args }) => ({ type: "toolCall", id, name, arguments: args }));
    const stopReason = calls ? "toolUse" : "stop";
    const message = {
      role: "assistant",
      content: calls ?? [{ type: "text", text: reply }],
      stopReason,
      timestamp: Date.now(),
    };
    const stream = createAssistantMessageEventStream();
    stream.push({ type: "done", reason: stopReason, message });
    return stream;
  };

export const tool = (run, { name, description }) => ({
  name,
  description,
  parameters: Type.Object({ page: Type.Number() }),
  execute: async (_, args) => ({ content: [{ type: "text", text: run(args) }] }),
});

export function createReactAgent({ llm, tools }) {
  const agent = new Agent({ initialState: { tools }, streamFn: llm });
  return {
    async invoke({ messages }) {
      await agent.prompt(messages[0].content);
      return { messages: agent.state.messages.map(({ content }) => ({ content: content[0].text ?? "" })) };
    },
  };
}
