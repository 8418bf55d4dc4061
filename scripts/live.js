// Runs a short tool loop against each provider whose key is set. It spends a few cents at most.
// LIVE_<NAME>_MODEL, such as LIVE_OPENAI_MODEL, picks another model.
import { ChatAnthropic, ChatOpenAI, createReactAgent, MemorySaver, resolveModel, tool } from "glassgraph";
import { z } from "zod";

const { env } = process;
const deepseekURL = `${env.DEEPSEEK_BASE_URL ?? "https://api.deepseek.com"}/anthropic`;

const TARGETS = [
  ["anthropic", "ANTHROPIC_API_KEY", "claude-sonnet-5-6", (model) => new ChatAnthropic({ model })],
  ["openai", "OPENAI_API_KEY", "gpt-6-luna", (model) => resolveModel(`openai:${model}`)],
  ["openai-chat", "OPENAI_API_KEY", "gpt-4.1-mini", (model) => new ChatOpenAI({ model, useResponsesApi: false })],
  ["deepseek", "DEEPSEEK_API_KEY", "deepseek-flash", (model) => resolveModel(`deepseek:${model}`)],
  [
    "deepseek-messages",
    "DEEPSEEK_API_KEY",
    "deepseek-flash",
    (model) => resolveModel(`deepseek:${model}`, { baseURL: deepseekURL, apiKey: env.DEEPSEEK_API_KEY }),
  ],
  ["gemini", "GEMINI_API_KEY", "gemini-flash-latest", (model) => resolveModel(`google-genai:${model}`)],
  ["openrouter", "OPENROUTER_API_KEY", "openrouter/auto", (model) => resolveModel(`openrouter:${model}`)],
  ["ollama", "LIVE_OLLAMA_MODEL", "", (model) => resolveModel(`ollama:${model}`)],
];

const OTHER_KEYS = { ANTHROPIC_API_KEY: env.ANTHROPIC_AUTH_TOKEN, GEMINI_API_KEY: env.GOOGLE_API_KEY };

const tally = { passed: 0, failed: 0, skipped: 0 };
for (const [name, variable, standard, make] of TARGETS) {
  const model = env[`LIVE_${name.toUpperCase().replace("-", "_")}_MODEL`] ?? standard;
  const [outcome, detail] =
    env[variable] || OTHER_KEYS[variable]
      ? await converse(make(model)).then(
          () => ["passed", model],
          (error) => ["failed", error.message],
        )
      : ["skipped", `${variable} is not set`];
  tally[outcome]++;
  console.log(`${outcome.padEnd(8)}${name.padEnd(19)}${detail}`);
}
console.log(`${tally.passed} passed, ${tally.failed} failed, ${tally.skipped} skipped`);
process.exitCode = tally.failed > 0 ? 1 : 0;

/** Two turns on one thread, streamed and then not, each with an answer that only the tool knows. */
async function converse(llm) {
  const codes = { north: crypto.randomUUID().slice(0, 8), south: crypto.randomUUID().slice(0, 8) };
  const doorCode = tool(({ door }) => codes[door], {
    name: "door_code",
    description: "Gives the code of a door.",
    schema: z.object({ door: z.enum(["north", "south"]) }),
  });
  const responseFormat = z.object({ code: z.string() });
  const agent = createReactAgent({ llm, tools: [doorCode], responseFormat, checkpointer: new MemorySaver() });
  for (const [door, code] of Object.entries(codes)) {
    const config = { recursionLimit: 12, configurable: { thread_id: "live", stream: door === "north" } };
    const { structuredResponse } = await agent.invoke({ messages: `What is the code of the ${door} door?` }, config);
    if (structuredResponse.code !== code) throw new Error(`It answered "${structuredResponse.code}", not "${code}".`);
  }
}
