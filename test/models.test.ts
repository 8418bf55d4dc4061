import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import {
  createReactAgent,
  MemorySaver,
  ModelAuthError,
  ModelConnectionError,
  ModelError,
  OverloadedError,
  RateLimitError,
  tool,
} from "glassgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod3";
import { PROTOCOLS, sent, serve } from "./providers.js";
import { calls, collect, thread } from "./support.js";

const PNG = { type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" };
const PDF = { type: "file", mimeType: "application/pdf", data: "JVBERi0xLjQ=" };

function weatherTool() {
  const asked = [];
  const weather = tool(({ city }) => `Sunny in ${asked[asked.push(city) - 1]}`, {
    name: "weather",
    schema: z.object({ city: z.string() }),
  });
  return { weather, asked };
}

describe.each(PROTOCOLS)("%s", (protocol) => {
  describe.each([true, false])("stream: %s", (stream) => {
    const config = { configurable: { stream } };

    test("runs parallel calls, and keeps reasoning and usage", async () => {
      const usage = {
        input_tokens: 90,
        output_tokens: 30,
        cache_read_tokens: 50,
        cache_write_tokens: 20,
        reasoning_tokens: 9,
      };
      const both = calls(["weather", { city: "Zürich 🌦" }], ["weather", { city: "Lima" }]);
      const server = await serve(protocol, [
        { ...both, content: "Looking.", reasoning: "Two cities.", usage },
        "Both sunny.",
      ]);
      const { weather, asked } = weatherTool();
      const agent = createReactAgent({ llm: server.model(), tools: [weather], prompt: "Be brief." });
      const { messages } = await agent.invoke({ messages: "Weather?" }, config);
      expect(asked).toEqual(["Zürich 🌦", "Lima"]);
      expect(messages[1]).toMatchObject({ content: "Looking.", reasoning: "Two cities.", usage });
      expect(messages.at(-1).content).toBe("Both sunny.");
      expect(sent(server).stream).toBe(stream);
      expect(JSON.stringify(sent(server))).toContain("Two cities.");
    });

    test("a call that was cut off does not run, and the model is told", async () => {
      const cut = { tool_calls: [{ name: "weather", json: '{"city":"Lima","note":"hal' }], incomplete: "length" };
      const whole = { ...calls(["weather", { city: "Lima" }]), incomplete: "length" };
      const server = await serve(protocol, [cut, whole, "Sorry."]);
      const { weather, asked } = weatherTool();
      const { messages } = await createReactAgent({ llm: server.model(), tools: [weather] }).invoke(
        { messages: "Go" },
        config,
      );
      expect(asked).toEqual([]);
      expect(messages[2]).toMatchObject({ status: "error", content: expect.stringContaining("output limit") });
      expect(JSON.stringify(server.requests[1].body)).toContain("output limit");
      expect(messages.at(-1).content).toBe("Sorry.");
    });

    test.each(["length", "refusal"])(
      "an answer that ends in %s says so, and the thread goes on",
      async (incomplete) => {
        const server = await serve(protocol, [
          { content: "Well", incomplete },
          { reasoning: "Hm", incomplete },
          "Fine.",
        ]);
        const agent = createReactAgent({ llm: server.model(), checkpointer: new MemorySaver() });
        const ask = async () =>
          (await agent.invoke({ messages: "Go" }, { configurable: { thread_id: "t", stream } })).messages.at(-1);
        expect(await ask()).toMatchObject({ content: "Well", incomplete });
        expect(await ask()).toMatchObject({ content: "", incomplete });
        expect(await ask()).not.toHaveProperty("incomplete");
      },
    );

    test("a silent provider times out, and an abort is an abort", async () => {
      const server = await serve(protocol, () => ({ content: "One two three", stallAfter: 3 }));
      const patience = stream ? { idleTimeoutMs: 60 } : { timeout: 60 };
      await expect(server.model({ ...patience, streaming: stream, maxRetries: 0 }).invoke("Go")).rejects.toThrow(
        ModelConnectionError,
      );
      const signal = AbortSignal.timeout(60);
      const error = await server
        .model({ streaming: stream })
        .invoke("Go", { signal })
        .catch((thrown) => thrown);
      expect(error).toBe(signal.reason);
    });
  });

  test.each(["{city: Lima}", '["Lima"]', "null"])("the arguments %s do not run the tool", async (json) => {
    const server = await serve(protocol, [{ tool_calls: [{ name: "weather", json }] }, "Sorry."]);
    const { weather, asked } = weatherTool();
    const { messages } = await createReactAgent({ llm: server.model(), tools: [weather] }).invoke({ messages: "Go" });
    expect(asked).toEqual([]);
    expect(messages[2].content).toContain(`not a JSON object: ${json}`);
  });

  test("a stream that ends early, wherever it does, is no answer", async () => {
    const reply = { content: "One two", ...calls(["weather"]) };
    const events = { anthropic: 10, responses: 9, chat: 6 }[protocol];
    for (let breakAfter = 0; breakAfter <= events; breakAfter++) {
      const server = await serve(protocol, [{ ...reply, breakAfter }]);
      const outcome = await server
        .model({ maxRetries: 0 })
        .invoke("Go")
        .catch((error) => error);
      expect(outcome.code ?? outcome.content).toBe(breakAfter < events ? "MODEL_CONNECTION" : "One two");
    }
  });

  test("a broken stream is asked for again, and the reader is told to start over", async () => {
    const server = await serve(protocol, [{ content: "Lost words here", breakAfter: 3 }, "Kept words"]);
    const chunks = await collect(server.model().stream("Go"));
    const restart = chunks.findIndex((chunk) => chunk.restart);
    expect(chunks[0].content).toBe("Lost ");
    expect(chunks.slice(restart).map(({ content }) => content)).toEqual(["", "Kept ", "words", ""]);
    expect(chunks.at(-1).message.content).toBe("Kept words");
  });

  test("a slow reader is not taken for a silent provider, and one that leaves ends the call", async () => {
    const server = await serve(protocol, ["One two", { content: "One two", stallAfter: 3 }]);
    for await (const chunk of server.model({ idleTimeoutMs: 1000 }).stream("Go")) {
      if (chunk.content === "One ") await sleep(1100);
    }
    for await (const _ of server.model().stream("Go")) break;
    expect(server.requests).toHaveLength(2);
  });

  test.each([
    [401, "Bad key", ModelAuthError, 1],
    [429, "Slow down", RateLimitError, 3],
    [429, "enforced_spend_limit_reached", RateLimitError, 1],
    [529, "Busy", OverloadedError, 3],
    [404, "No such model", ModelError, 1],
  ])("HTTP %i %s is a typed error, retried only if that can help", async (status, message, kind, requests) => {
    const server = await serve(protocol, () => ({ status, message }));
    const error = await server
      .model()
      .invoke("Go")
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(kind);
    expect(error).toMatchObject({ status, message: expect.stringContaining(message) });
    expect(server.requests).toHaveLength(requests);
  });

  test("a request that is too long is an overflow", async () => {
    const server = await serve(protocol, ["Fine"], { contextWindow: 100 });
    await expect(server.model().invoke("word ".repeat(200))).rejects.toMatchObject({ code: "CONTEXT_OVERFLOW" });
  });

  test("a web page in place of a reply is an error", async () => {
    const server = await serve(protocol, () => ({
      raw: "<html>Sign in</html>",
      headers: { "content-type": "text/html" },
    }));
    for (const streaming of [true, false])
      await expect(server.model({ streaming, maxRetries: 0 }).invoke("Go")).rejects.toThrow(ModelError);
  });

  test("images and PDFs reach the model from messages and from results", async () => {
    let seen = [];
    const server = await serve(protocol, ({ messages }) => {
      seen = messages.flatMap(({ content }) => content);
      return messages.length === 1 ? calls(["look"], ["look"]) : "Seen.";
    });
    const look = tool(() => [PNG, PDF], { name: "look" });
    const bmp = { type: "image", mimeType: "image/bmp", data: "Qk0=", name: "a.bmp" };
    const content = [{ type: "text", text: "Half an emoji: \ud83d" }, PNG, PDF, bmp];
    await createReactAgent({ llm: server.model(), tools: [look] }).invoke({ messages: [{ role: "user", content }] });
    expect(seen.filter(({ data }) => data)).toEqual([PNG, PDF, PNG, PDF, PNG, PDF]);
    expect(seen).toContainEqual({ type: "text", text: "[a.bmp is not shown: this model cannot read image/bmp.]" });
  });

  const fields = (zod) => ({
    city: zod.string().describe("Where"),
    days: zod.number().default(3).describe("How long"),
    unit: zod.enum(["C", "F"]).optional(),
  });
  const properties = {
    city: { type: "string", description: "Where" },
    days: { type: "number", default: 3, description: "How long" },
    unit: { type: "string", enum: ["C", "F"] },
  };
  test.each([
    ["zod 3", z3.object(fields(z3))],
    ["zod 4", z.object(fields(z))],
    ["JSON Schema", { type: "object", properties, required: ["city"] }],
  ])("a %s tool reaches the wire whole", async (_, schema) => {
    let offered = [];
    const server = await serve(protocol, ({ tools, messages }) => {
      offered = tools;
      return messages.length === 1 ? calls(["forecast", { city: "Lima" }]) : messages.at(-1).content;
    });
    const forecast = tool((args) => args, { name: "forecast", description: "The days ahead", schema });
    const { messages } = await createReactAgent({ llm: server.model(), tools: [forecast] }).invoke({ messages: "Go" });
    expect(offered).toMatchObject([{ description: "The days ahead", parameters: { properties, required: ["city"] } }]);
    expect(JSON.parse(messages.at(-1).content)).toEqual({ city: "Lima", days: 3 });
  });

  test("a schema with alternatives at its root is accepted, and still enforced", async () => {
    const schema = { type: "object", anyOf: ["a", "b"].map((key) => ({ properties: { [key]: {} }, required: [key] })) };
    const server = await serve(protocol, [calls(["pick"], ["pick", { b: 1 }]), "Done"]);
    const tools = [tool(() => "ran", { name: "pick", schema })];
    const { messages } = await createReactAgent({ llm: server.model(), tools }).invoke({ messages: "Go" });
    expect(messages.slice(2, 4).map(({ status }) => status)).toEqual(["error", "success"]);
  });

  test("no key reaches an error, a printed model or the journal", async () => {
    const server = await serve(protocol, ["Hello"], { apiKey: "right-secret-key" });
    const checkpointer = new MemorySaver();
    const tools = [{ type: "mcp", server_label: "docs", authorization: "third-secret-key" }];
    const [wrong, right] = [server.model({ apiKey: "wrong-secret-key" }), server.model()];
    const error = await createReactAgent({ llm: wrong, checkpointer })
      .invoke({ messages: "Go" }, thread())
      .catch((e) => e);
    expect(error.message).toContain("Incorrect API key provided: [key]");
    const offered = protocol === "chat" ? [] : tools;
    await createReactAgent({ llm: right, tools: offered, checkpointer }).invoke({ messages: "Go" }, thread());
    expect(sent(server).tools ?? []).toMatchObject(offered);
    const visible = inspect([error, wrong, right, await checkpointer.exportThread("t")], { depth: null });
    expect(visible).toContain("Hello");
    expect(visible).not.toContain("secret-key");
  });

  test("a run replays with no server and no key", async () => {
    const server = await serve(protocol, [{ ...calls(["weather", { city: "Lima" }]), reasoning: "Hm" }, "Sunny."]);
    const options = { tools: [weatherTool().weather], checkpointer: new MemorySaver() };
    const result = await createReactAgent({ llm: server.model(), ...options }).invoke({ messages: "Go" }, thread());
    await server.close();
    const replay = await createReactAgent({ llm: server.model({ apiKey: undefined }), ...options }).replay(thread());
    expect(replay.divergence).toBeUndefined();
    expect(replay.values).toEqual(result);
  });
});
