import { generateText, stepCountIs } from "ai";

const usage = { inputTokens: { total: 0 }, outputTokens: { total: 0 } };

export const model = (script) => ({
  specificationVersion: "v4",
  provider: "scripted",
  modelId: "scripted",
  supportedUrls: {},
  async doGenerate({ prompt }) {
    const reply = script(prompt.length);
    const calls = reply.tool_calls?.map(({ id, name, args }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: name,
      input: JSON.stringify(args),
    }));
    const finishReason = { unified: calls ? "tool-calls" : "stop" };
    return { content: calls ?? [{ type: "text", text: reply }], finishReason, usage, warnings: [] };
  },
});

export const tool = (execute, { name, description, schema }) => [name, { description, inputSchema: schema, execute }];

export const createReactAgent = ({ llm, tools }) => ({
  async invoke({ messages }) {
    const { steps } = await generateText({
      model: llm,
      tools: Object.fromEntries(tools),
      messages,
      stopWhen: stepCountIs(1e6),
    });
    const said = steps.flatMap(({ text, toolResults }) => [text, ...toolResults.map(({ output }) => output)]);
    return { messages: [...messages, ...said.map((content) => ({ content }))] };
  },
});
