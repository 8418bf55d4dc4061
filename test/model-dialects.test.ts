import { ChatAnthropic, createReactAgent, MemorySaver, resultOf, tool } from "glassgraph";
import { describe, expect, test } from "vitest";
import { sent, serve, sse } from "./providers.js";
import { calls, collect, thread } from "./support.js";

const ping = tool(() => "pong", { name: "ping" });
const blocksIn = (server) => sent(server).messages.flatMap(({ content }) => content);
const thoughtsIn = (server) => blocksIn(server).flatMap(({ thinking }) => thinking ?? []);
const marksIn = (server) => JSON.stringify(sent(server)).match(/"cache_control":\{[^}]*\}/g) ?? [];

/** Says `Go` on one thread, with an agent made anew from `options` each time. */
function conversation() {
  const checkpointer = new MemorySaver();
  return (options) =>
    createReactAgent({ tools: [ping], checkpointer, ...options }).invoke({ messages: "Go" }, thread());
}

/** A stream of whole blocks. */
const blocks = (stop_reason, content, more = {}) => ({
  raw: sse(
    { type: "message_start", message: { content: [], usage: { input_tokens: 10, output_tokens: 1 } } },
    ...content.map((content_block, index) => ({ type: "content_block_start", index, content_block })),
    { type: "message_delta", delta: { stop_reason, ...more }, usage: { input_tokens: null, output_tokens: 5 } },
    { type: "message_stop" },
  ),
});

describe("Anthropic's protocol", () => {
  const search = { type: "server_tool_use", id: "srv_1", name: "web_search", input: { query: "tides" } };
  const found = { type: "web_search_tool_result", tool_use_id: "srv_1", content: [{ encrypted_content: "abc" }] };
  const cited = { type: "text", text: "High at six.", citations: [{ encrypted_index: "def" }] };
  const webSearch = { type: "web_search_20250305", name: "web_search" };

  test("thinking goes back until what came before it changes, and new thinking goes back after that", async () => {
    const server = await serve(
      "anthropic",
      ["a", "b", "c", "d"].map((reasoning) => ({ reasoning, content: "Hi" })),
    );
    const say = conversation();
    const kept = [];
    for (const prompt of ["One", "One", "Two", "Two"]) {
      await say({ llm: server.model(), prompt });
      kept.push(thoughtsIn(server));
    }
    expect(kept).toEqual([[], ["a"], [], ["c"]]);
  });

  test.each(["deepseek-flash", "claude-sonnet-4-6"])("%s gets its thinking back whatever changed", async (model) => {
    const server = await serve("anthropic", [{ reasoning: "a", ...calls(["ping"]) }, "Hi", "Hi"]);
    const say = conversation();
    for (const prompt of ["One", "Two"]) await say({ llm: server.model({ model }), prompt });
    expect(thoughtsIn(server)[0]).toBe("a");
  });

  test("a thinking budget is left out only for a tool turn that another model began", async () => {
    const server = await serve("anthropic", () => "Hi");
    const thinking = { type: "enabled", budget_tokens: 2000 };
    const model = server.model({ model: "claude-haiku-4-5", thinking });
    const turn = ["Go", { role: "assistant", tool_calls: [{ id: "c", name: "ping" }] }, resultOf({ id: "c" }, "pong")];
    await model.invoke(turn);
    await model.invoke([...turn, "Again"]);
    expect(server.requests.map(({ body }) => body.thinking)).toEqual([undefined, thinking]);
  });

  test.each([
    [{}, 3],
    [{ promptCache: "1h" }, 3],
    [{ model: "anthropic/claude-sonnet-5.6" }, 3],
    [{ promptCache: false }, 0],
    [{ model: "deepseek-flash" }, 0],
    [{ model: "kimi" }, 0],
  ])("%j sets %i cache marks", async (options, count) => {
    const server = await serve("anthropic", [calls(["ping"]), calls(["ping"]), "Hi"]);
    await conversation()({ llm: server.model(options), prompt: "Be brief." });
    expect(marksIn(server).map((mark) => mark.includes("1h"))).toEqual(Array(count).fill(options.promptCache === "1h"));
  });

  test("a paused turn is resumed, and the provider's own blocks and container go back", async () => {
    const container = { id: "box", expires_at: "2999-01-01T00:00:00Z" };
    const redacted = { type: "redacted_thinking", data: "xyz" };
    const script = [blocks("pause_turn", [redacted, search], { container }), blocks("end_turn", [found, cited]), "Hi"];
    const server = await serve("anthropic", script);
    const say = conversation();
    const options = { llm: server.model(), tools: [webSearch] };
    const { messages } = await say(options);
    expect(messages[1]).toMatchObject({
      content: "High at six.",
      tool_calls: [],
      usage: { input_tokens: 20, output_tokens: 10 },
    });
    await say(options);
    expect(sent(server)).toMatchObject({ container: "box", tools: [webSearch] });
    expect(
      sent(server)
        .messages.slice(1, 3)
        .map(({ content }) => content),
    ).toEqual([
      [redacted, search],
      [found, cited],
    ]);
  });

  test("a provider's call that spans our own is kept, and one that was cut off is dropped", async () => {
    const own = { type: "tool_use", id: "c", name: "ping", input: {} };
    const cut = blocks("max_tokens", [
      { type: "text", text: "Next" },
      { ...search, id: "srv_2" },
    ]);
    const server = await serve("anthropic", [
      blocks("tool_use", [search, own]),
      blocks("end_turn", [found, cited]),
      cut,
      "Hi",
    ]);
    const say = conversation();
    for (let turn = 0; turn < 3; turn++) await say({ llm: server.model() });
    expect(blocksIn(server).filter(({ type }) => /server|search/.test(type))).toEqual([search, found]);
  });

  test.each(["end_turn", "model_context_window_exceeded", "a_new_reason"])("no tool runs on %s", async (stop) => {
    const server = await serve("anthropic", [
      blocks(stop, [{ type: "tool_use", id: "c", name: "ping", input: {} }]),
      "Hi",
    ]);
    const { messages } = await conversation()({ llm: server.model() });
    expect(messages[2].content).toContain("ping did not run");
  });

  test("an overload in mid-stream is retried, and another error is not", async () => {
    const failure = (type) => ({ raw: sse({ type: "error", error: { type, message: "Oh" } }) });
    const server = await serve("anthropic", [failure("overloaded_error"), "Hi", failure("invalid_request_error")]);
    expect((await server.model().invoke("Go")).content).toBe("Hi");
    await expect(server.model().invoke("Go")).rejects.toMatchObject({
      code: "MODEL",
      message: "claude-sonnet-5-6: Oh",
    });
  });

  test("an image goes as what it is, unless it is larger than Claude takes", async () => {
    const png = (height) => {
      const bytes = Buffer.from("89504e470d0a1a0a0000000d49484452000003e8000000000806000000", "hex");
      bytes.writeUInt32BE(height, 20);
      return { type: "image", mimeType: "image/jpeg", name: "page", data: bytes.toString("base64") };
    };
    const server = await serve("anthropic", ["Hi"]);
    await server.model().invoke({ role: "user", content: [png(8000), png(8001)] });
    expect(blocksIn(server)).toMatchObject([
      { source: { media_type: "image/png" } },
      { text: expect.stringContaining("8000 pixels") },
    ]);
  });
});

test.each(["anthropic", "responses", "chat"])(
  "%s is sent a reply as it was edited, not as it was written",
  async (protocol) => {
    const server = await serve(protocol, [
      { reasoning: "Hm", content: "Old text", ...calls(["ping", { n: "old" }]) },
      "Hi",
      "Hi",
    ]);
    const reply = await server.model().invoke("Go");
    const call = { ...reply.tool_calls[0], args: { n: "new" } };
    await server.model().invoke(["Go", { ...reply, tool_calls: [call] }, resultOf(call, "pong")]);
    expect(JSON.stringify(sent(server))).toMatch(/^(?!.*"old)(?=.*Hm).*"new/);
    await server.model().invoke(["Go", { ...reply, content: "New text", tool_calls: [] }, "More"]);
    expect(JSON.stringify(sent(server))).toMatch(/^(?!.*Old text).*New text/);
  },
);

describe("OpenAI's Responses protocol", () => {
  test("nothing is stored, and every item goes back in order with its phase", async () => {
    const output = [
      { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "whole" },
      { type: "web_search_call", id: "ws_1", status: "completed" },
      {
        type: "message",
        id: "msg_1",
        role: "assistant",
        phase: "final_answer",
        content: [{ type: "output_text", text: "Six" }],
      },
    ];
    const raw = sse(
      { type: "response.output_item.added", output_index: 0, item: { ...output[0], encrypted_content: "wh" } },
      ...output.map((item, output_index) => ({ type: "response.output_item.done", output_index, item })),
      { type: "response.completed", response: { status: "completed", output: [] } },
    );
    const server = await serve("responses", [{ raw }, "Hi"]);
    const model = server.model({ reasoningEffort: "high" }).bindTools([{ type: "web_search" }]);
    await model.invoke(["Go", await model.invoke("Go"), "More"]);
    expect(sent(server)).toMatchObject({
      store: false,
      reasoning: { effort: "high" },
      tools: [{ type: "web_search" }],
    });
    expect(sent(server).input.slice(1, -1)).toEqual(output);
  });

  test.each([
    [
      { type: "response.failed", response: { status: "failed", error: { code: "server_error", message: "Oh" } } },
      "OVERLOADED",
    ],
    [{ type: "error", code: "context_length_exceeded", message: "Oh" }, "CONTEXT_OVERFLOW"],
    [{ type: "error", error: { code: "invalid_prompt", message: "Oh" } }, "REFUSAL"],
  ])("a failure inside a stream is thrown: %#", async (event, code) => {
    const server = await serve("responses", [{ raw: sse(event) }]);
    await expect(server.model({ maxRetries: 0 }).invoke("Go")).rejects.toMatchObject({
      code,
      message: "gpt-6-luna: Oh",
    });
  });
});

describe("compatible servers", () => {
  const deltas = (...all) => ({
    raw: `: waiting\n\n${sse(...all.map((delta) => ({ choices: [{ delta }] })), { choices: [{ finish_reason: "stop" }] })}`,
  });
  const piece = (fields, name, json) => ({ tool_calls: [{ ...fields, function: { name, arguments: json } }] });

  test.each([
    ["no index and empty ids", [piece({ id: "" }, "a", '{"n":1}'), piece({ id: "" }, "b", '{"n":2}')]],
    ["one index for all", [piece({ index: 0, id: "x" }, "a", '{"n":1}'), piece({ index: 0, id: "y" }, "b", { n: 2 })]],
    [
      "interleaved pieces",
      [
        piece({ index: 0, id: "x" }, "a", '{"n"'),
        piece({ index: 1, id: "y" }, "b", '{"n":2}'),
        piece({ index: 0, id: "x" }, "a", ":1}"),
      ],
    ],
  ])("calls with %s are told apart", async (_, pieces) => {
    const server = await serve("chat", [deltas(...pieces)]);
    const id = expect.stringMatching(/./);
    expect((await server.model().invoke("Go")).tool_calls).toEqual([
      { id, name: "a", args: { n: 1 } },
      { id, name: "b", args: { n: 2 } },
    ]);
  });

  test("OpenRouter gets its signed reasoning back whole, and caches for Claude alone", async () => {
    const detail = (more) => ({
      reasoning: more.text,
      reasoning_details: [{ type: "reasoning.text", index: 0, ...more }],
    });
    const thinking = deltas(detail({ text: "雨 " }), detail({ text: "or sun" }), detail({ signature: "s" }), {
      content: "Sun",
    });
    const server = await serve("chat", [thinking, "Hi", "Hi"], { chunkBytes: 1 });
    const model = (name) => server.model({ provider: "openrouter", model: name });
    const chunks = await collect(model("anthropic/claude").stream("Go"));
    expect(chunks.flatMap(({ reasoning }) => reasoning ?? [])).toEqual(["雨 ", "or sun"]);
    const history = ["Go", chunks.at(-1).message, "More"];
    await model("anthropic/claude").invoke(history);
    expect(sent(server).messages[1].reasoning_details).toMatchObject([{ text: "雨 or sun", signature: "s" }]);
    expect(marksIn(server)).toHaveLength(1);
    await model("google/gemini").invoke(history);
    expect([sent(server).messages[1], marksIn(server)]).toEqual([{ role: "assistant", content: "Sun" }, []]);
  });

  test("Gemini gets its own signature back", async () => {
    const server = await serve("chat", [calls(["ping"], ["ping"]), "Hi"]);
    await conversation()({ llm: server.model({ model: "gemini-3-pro" }) });
    expect(sent(server).messages[1].tool_calls[0].extra_content.google.thought_signature).not.toContain("skip");
  });

  test.each([
    [400, [{ error: { code: 400, message: "The input token count (9) exceeds the maximum" } }], "CONTEXT_OVERFLOW"],
    [400, { error: { message: "the request exceeds the available context size" } }, "CONTEXT_OVERFLOW"],
    [400, { object: "error", message: "This model's maximum context length is 8" }, "CONTEXT_OVERFLOW"],
    [400, [{ error: { message: "API key not valid." } }], "MODEL_AUTH"],
    [200, { error: { code: 429, message: "Slow down" } }, "RATE_LIMIT"],
  ])("HTTP %i with %j is %s", async (status, body, code) => {
    const server = await serve("chat", [{ status, raw: JSON.stringify(body) }]);
    await expect(server.model({ streaming: false }).invoke("Go")).rejects.toMatchObject({ code });
  });

  test("an error that is not JSON is quoted on one line", async () => {
    const server = await serve("chat", [{ status: 405, raw: "<h1>Not\r\nfound</h1>" }]);
    await expect(server.model().invoke("Go")).rejects.toHaveProperty("message", "local: 405 <h1>Not found</h1>");
  });

  test("an error inside a stream is thrown, even after a finish reason", async () => {
    const raw = deltas({ content: "Hi" }).raw + sse({ error: { code: 400, message: "Token limit" } });
    await expect((await serve("chat", [{ raw }])).model().invoke("Go")).rejects.toThrow("400 Token limit");
  });
});

describe("a reply that is none", () => {
  const ending = (finish_reason, usage = undefined) => ({
    raw: sse({ choices: [{ delta: { content: "Half" }, finish_reason }], usage }),
  });

  test.each(["abort", "function_call_filter: MALFORMED_FUNCTION_CALL"])("%s is asked for again", async (reason) => {
    const server = await serve("chat", [ending(reason), "Whole."]);
    expect((await server.model().invoke("Go")).content).toBe("Whole.");
  });

  test.each([
    ["throttlingException", "RATE_LIMIT"],
    ["modelStreamErrorException", "OVERLOADED"],
    ["serviceUnavailableException", "OVERLOADED"],
  ])("Bedrock's %s is typed", async (type, code) => {
    const server = await serve("anthropic", [{ raw: sse({ type: "error", error: { type, message: "No." } }) }]);
    await expect(server.model({ maxRetries: 0 }).invoke("Go")).rejects.toMatchObject({ code });
  });

  test("a wrong address or a server that cannot stream is named as the cause", async () => {
    const server = await serve("chat", [{ raw: "<html></html>" }]);
    await expect(server.model({ maxRetries: 0 }).invoke("Go")).rejects.toThrow("streaming: false");
    const { baseURL, apiKey } = server;
    await expect(new ChatAnthropic({ baseURL, apiKey }).invoke("Go")).rejects.toThrow("openai:<model>");
  });

  test("thinking that only the total counts is output", async () => {
    const server = await serve("chat", [ending("stop", { prompt_tokens: 10, completion_tokens: 2, total_tokens: 50 })]);
    const { usage } = await server.model().invoke("Go");
    expect(usage).toEqual({ input_tokens: 10, output_tokens: 40, reasoning_tokens: 38 });
  });
});

test("a Bedrock inference profile is a Claude", async () => {
  const server = await serve("anthropic", ["Hi."]);
  await server.model({ model: "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc" }).invoke("Go");
  expect(marksIn(server)).toHaveLength(1);
});

test.each(["anthropic", "chat"])("on %s, DeepSeek gets another model's tool turn with reasoning", async (protocol) => {
  const server = await serve(protocol, ["Hi."]);
  const call = { id: "a", name: "ping", args: {} };
  const history = ["Go", { role: "assistant", content: "", tool_calls: [call] }, resultOf(call, "pong")];
  await server.model({ model: "deepseek-v4-pro" }).invoke(history);
  expect(JSON.stringify(sent(server))).toMatch(/"(thinking|reasoning_content)":" "/);
});

describe("reasoning that its provider no longer takes", () => {
  const passedOn = (raw) => ({
    status: 400,
    raw: JSON.stringify({ error: { code: 400, message: "Provider returned error", metadata: { raw } } }),
  });

  test.each([
    ["anthropic", { status: 400, message: "messages.1.content.0: Invalid `signature` in `thinking` block" }],
    ["responses", { status: 400, message: "The encrypted content for item rs_1 could not be verified." }],
    ["chat", passedOn("The block is bound to a different conversation.")],
  ])("is left out of a second request over %s", async (protocol, refusal) => {
    const server = await serve(protocol, [{ reasoning: "Hmm.", ...calls(["ping", {}]) }, refusal, "Done."]);
    const { messages } = await conversation()({ llm: server.model() });
    expect(messages.at(-1).content).toBe("Done.");
    expect(server.requests.map(({ body }) => JSON.stringify(body).includes("Hmm."))).toEqual([false, true, false]);
  });

  test("OpenRouter's error is read in the words of the provider behind it", async () => {
    const server = await serve("chat", [passedOn("prompt is too long")]);
    await expect(server.model().invoke("Go")).rejects.toMatchObject({ code: "CONTEXT_OVERFLOW" });
  });
});
