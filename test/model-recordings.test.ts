import { existsSync, readdirSync, readFileSync } from "node:fs";
import { resultOf } from "glassgraph";
import { describe, expect, test } from "vitest";
import { sent, serve } from "./providers.js";

const FOLDER = new URL("../../shared/data/streams/", import.meta.url);
const SERVERS = { anthropic: "anthropic", "openai-responses": "responses", "openai-chat": "chat" };
const has = (text) => expect.stringContaining(text);
const counts = (input_tokens, output_tokens) => ({ usage: { input_tokens, output_tokens } });

/** What each recording folds to. */
const REPLIES = {
  "anthropic/tool-use": {
    tool_calls: [{ id: "toolu_01NRLabsLyVHZPKxbKvkfSMn", name: "get_weather", args: { location: "Paris" } }],
    ...counts(377, 65),
  },
  "anthropic/incomplete-partial-json": {
    incomplete: "length",
    tool_calls: [{ name: "make_file", invalid: has("output limit") }],
  },
  "anthropic/refusal": { incomplete: "refusal", provider: { stop_details: { category: "cyber" } } },
  "anthropic/thinking": { reasoning: expect.any(String), tool_calls: [] },
  "anthropic/redacted-thinking": { tool_calls: [] },
  "anthropic/code-execution": {
    tool_calls: [],
    provider: { container: { id: has("container_") } },
    ...counts(4714, 304),
  },
  "anthropic/web-search": { tool_calls: [] },
  "openai-responses/tool-call.1": {
    tool_calls: [{ id: has("call_"), name: "get_capital", args: { country: "France" } }],
  },
  "openai-responses/tool-call.2": { content: "The capital of France is Paris." },
  "openai-responses/reasoning-tool-call": { tool_calls: [{ name: "final_result", args: { result: 6666 } }] },
  "openai-responses/web-search": { tool_calls: [] },
  "openai-chat/tool-call.1": { tool_calls: [{ name: "get_capital", args: { country: "UK" } }] },
  "openai-chat/tool-call.2": { content: "The capital of the UK is London." },
  "openai-chat/deepseek-reasoning": { usage: { input_tokens: 6, output_tokens: 212, reasoning_tokens: 198 } },
  "openai-chat/openrouter-reasoning": { content: "2 + 2 = 4", ...counts(43, 36) },
  "openai-chat/openrouter-error-mid-stream": { code: "MODEL", status: 400, message: has("Token limit reached") },
};

describe.skipIf(!existsSync(FOLDER))("recorded provider streams", () => {
  test("each has an expected reply", () => {
    const names = readdirSync(FOLDER, { recursive: true }).filter((name) => name.endsWith(".sse"));
    expect(names.sort()).toEqual(
      Object.keys(REPLIES)
        .map((name) => `${name}.sse`)
        .sort(),
    );
  });

  test.each(Object.keys(REPLIES))("%s folds alike in any pieces, and goes back whole", async (name) => {
    const raw = readFileSync(new URL(`${name}.sse`, FOLDER), "utf8");
    const events = [...raw.matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json));
    const protocol = SERVERS[name.split("/")[0]];
    const options = name.includes("deepseek") ? { model: "deepseek-reasoner" } : {};
    const outcomes = [];
    for (const chunkBytes of [raw.length, 997, raw.length < 7000 ? 1 : 13]) {
      const server = await serve(protocol, [{ raw }], { chunkBytes });
      outcomes.push(
        await server
          .model(options)
          .invoke("Go")
          .then(
            (reply) => ({ ...reply, id: "r" }),
            (error) => error,
          ),
      );
    }
    const [reply] = outcomes;
    expect(outcomes).toEqual([reply, reply, reply]);
    expect(reply).toMatchObject(REPLIES[name]);
    if (reply instanceof Error) return;
    const textOf = ({ type, delta, choices }) =>
      type === "response.output_text.delta" ? delta : (delta?.text ?? choices?.[0]?.delta.content ?? "");
    expect(reply.content).toBe(events.map(textOf).join(""));

    const server = await serve(protocol, ["Fine"]);
    const results = reply.tool_calls.map((call) => resultOf(call, "Result"));
    await server.model(options).invoke(["Go", reply, ...results, "More"]);
    const next = JSON.stringify(sent(server));
    for (const required of owed(events)) expect(next).toContain(JSON.stringify(required));
  });
});

/** What the provider wants back, read from the events themselves. */
function owed(events) {
  const joined = (pick) => events.map((event) => pick(event) ?? "").join("");
  const said = (event) => event.choices?.[0]?.delta;
  const pieces = events.flatMap(({ type, delta, content_block: block, item, ...event }) => [
    delta?.signature,
    delta?.citation,
    block?.data,
    block?.id,
    block?.tool_use_id && block,
    type === "response.output_item.done" && (/reasoning|search/.test(item.type) ? item : item.call_id),
    said(event)?.tool_calls?.[0].id,
    said(event)?.reasoning_details?.[0]?.signature,
  ]);
  const thoughts = [
    joined(({ delta }) => delta?.thinking),
    joined((event) => said(event)?.reasoning_content ?? said(event)?.reasoning),
  ];
  return [...pieces, ...thoughts].filter(Boolean);
}
