import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Anthropic } from "@anthropic-ai/sdk";
import { ChatAnthropic, ChatOpenAI, resolveModel } from "glassgraph";
import { OpenAI } from "openai";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { sent, serve } from "./providers.js";
import { calls } from "./support.js";

const hello = () => "Hello";

describe("names", () => {
  test.each([
    ["claude-sonnet-5-6", "anthropic", "ANTHROPIC", "claude-sonnet-5-6"],
    [" anthropic:claude-haiku-4-5\n", "anthropic", "ANTHROPIC", "claude-haiku-4-5"],
    ["gpt-4o", "responses", "OPENAI", "gpt-4o"],
    ["openai:gpt-6-luna", "responses", "OPENAI", "gpt-6-luna"],
    ["openai:llama", "chat", "OPENAI", "llama"],
    ["deepseek-flash", "chat", "DEEPSEEK", "deepseek-flash"],
    ["google-genai:gemini-3-pro", "chat", "GEMINI", "gemini-3-pro"],
    ["openrouter:minimax/m2:free", "chat", "OPENROUTER", "minimax/m2:free"],
  ])("%j speaks %s, with the %s variables", async (name, protocol, prefix, model) => {
    const server = await serve(protocol, hello, { apiKey: "made-up-key" });
    vi.stubEnv(`${prefix}_BASE_URL`, server.baseURL);
    const resolved = resolveModel(name);
    await expect(resolved.invoke("Hi")).rejects.toMatchObject({
      code: "MODEL_AUTH",
      message: expect.stringMatching(new RegExp(`^No API key for \\S+ Set ${prefix}_API_KEY, or pass apiKey.$`)),
    });
    vi.stubEnv(`${prefix}_API_KEY`, "made-up-key\r\n");
    expect((await resolved.invoke("Hi")).content).toBe("Hello");
    expect(server.requests.map(({ body }) => body.model)).toEqual([model]);
  });

  test("a bare name with a baseURL speaks Anthropic's protocol, and Ollama needs no key", async () => {
    const { baseURL, apiKey } = await serve("anthropic", hello);
    const deepseek = resolveModel("deepseek-v4-flash", { baseURL: `${baseURL}/anthropic/`, apiKey });
    expect([deepseek.provider, (await deepseek.invoke("Hi")).content]).toEqual(["deepseek", "Hello"]);
    const local = await serve("chat", hello);
    await resolveModel("ollama:qwen3:8b", { baseURL: new URL(local.baseURL).origin, maxTokens: 9 }).invoke("Hi");
    expect(sent(local)).toMatchObject({ model: "qwen3:8b", max_tokens: 9 });
  });

  test.each([
    ["claude-sonnet-5-6", 1_000_000, 128_000],
    ["claude-haiku-4-5", 200_000, 64_000],
    ["claude-sonnet-4-20250514", 200_000, 64_000],
    ["claude-opus-4-1", 200_000, 32_000],
    ["openrouter:anthropic/claude-sonnet-4.6", 1_000_000, 128_000],
    ["deepseek-v4-pro", 1_000_000, 384_000],
    ["openai:unheard-of", 128_000, 8192],
    ["ollama:deepseek-v4", 4096, 4096],
  ])("%s has a window of %i", (name, contextWindow, maxOutputTokens) => {
    expect(resolveModel(name)).toMatchObject({ contextWindow, maxOutputTokens });
    expect(resolveModel(name, { contextWindow: 7 }).contextWindow).toBe(7);
  });

  test.each([
    [() => resolveModel("antropic:claude"), 'Did you mean "anthropic"?'],
    [() => resolveModel("llama"), "Write provider:model"],
    [() => resolveModel("openai:"), "needs the name of a model"],
    [() => resolveModel({ invoke() {} }), "an object with generate"],
    [() => new ChatAnthropic().bindTools([], { tool_choice: "nome" }), 'Did you mean "none"'],
    [() => new ChatAnthropic().bindTools([() => {}]), "is not a tool"],
    [() => new ChatOpenAI(), "needs the name of a model"],
    [() => new ChatAnthropic({ max_tokens: 5 }), 'Did you mean "maxTokens"?'],
    [() => new ChatAnthropic({ maxTokens: -1 }), "maxTokens must be"],
    [() => new ChatAnthropic({ baseURL: "localhost:8000" }), "http:// or https://"],
    [() => new ChatAnthropic({ baseURL: "http://me:secret@127.0.0.1" }), /^baseURL must be .* no password in it.$/],
    [() => new ChatAnthropic({ client: {}, apiKey: "k" }), "brings its own key"],
  ])("bad options are refused at once: %#", (make, message) => {
    expect(make).toThrow(message);
  });
});

describe.each([
  ["anthropic", "ANTHROPIC", (options) => new ChatAnthropic({ model: "deepseek-flash", ...options })],
  ["chat", "OPENAI", (configuration) => new ChatOpenAI({ model: "deepseek-flash", configuration })],
])("a baseURL in code (%s)", (protocol, prefix, make) => {
  beforeEach(() => {
    for (const name of ["API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"])
      vi.stubEnv(`${prefix}_${name}`, "made-up-secret");
    vi.stubEnv(`${prefix}_CUSTOM_HEADERS`, "X-Gateway: made-up-secret\nAuthorization: Bearer made-up-secret");
  });

  test.each([undefined, null, ""])("with the key %j sends nothing", async (apiKey) => {
    const { baseURL, requests } = await serve(protocol, hello);
    await expect(make({ baseURL, apiKey }).invoke("Hi")).rejects.toThrow(/own key as apiKey.*_API_KEY is not sent/);
    expect(requests).toEqual([]);
  });

  test("gets its own key and headers, and none from the environment", async () => {
    const { baseURL, requests } = await serve(protocol, hello);
    await make({ baseURL, apiKey: "own-key", defaultHeaders: { "x-own": "yes" } }).invoke("Hi");
    expect(requests[0].headers).toMatchObject({ authorization: "Bearer own-key", "x-own": "yes" });
    expect(JSON.stringify(requests)).not.toContain("made-up-secret");
  });

  test("on another path of the environment's gateway gets no key", async () => {
    const { baseURL, requests } = await serve(protocol, hello);
    vi.stubEnv(`${prefix}_BASE_URL`, baseURL);
    await expect(make({ baseURL: `${baseURL}/other` }).invoke("Hi")).rejects.toThrow("own key as apiKey");
    expect(requests).toEqual([]);
  });

  test("gets the environment's headers if the environment names it too", async () => {
    const { baseURL, requests } = await serve(protocol, hello);
    vi.stubEnv(`${prefix}_BASE_URL`, baseURL);
    await make({ baseURL }).invoke("Hi");
    expect(requests[0].headers["x-gateway"]).toBe("made-up-secret");
  });
});

test("a passed client is used as it is", async () => {
  const [messages, responses] = [await serve("anthropic", hello), await serve("responses", hello)];
  const at = ({ baseURL, apiKey }) => ({ baseURL, apiKey });
  const bedrock = new ChatAnthropic({ model: "us.anthropic.claude-sonnet-5-6", client: new Anthropic(at(messages)) });
  const openai = new ChatOpenAI({ model: "gpt-6-luna", client: new OpenAI(at(responses)) });
  for (const model of [bedrock, openai]) expect((await model.invoke("Hi")).content).toBe("Hello");
  expect(bedrock).toMatchObject({ provider: "anthropic", contextWindow: 1_000_000 });
});

test("the SDKs' debug logs hold no key", async () => {
  const logs = ["debug", "info"].map((level) => vi.spyOn(console, level).mockImplementation(() => {}));
  for (const name of ["ANTHROPIC_LOG", "OPENAI_LOG"]) vi.stubEnv(name, "debug");
  for (const protocol of ["anthropic", "chat"]) {
    const server = await serve(protocol, ["Hello"], { apiKey: "right-secret-key" });
    await server.model().invoke("Hi");
    await expect(server.model({ apiKey: "wrong-secret-key" }).invoke("Hi")).rejects.toThrow("401");
  }
  const logged = JSON.stringify(logs.map((log) => log.mock.calls));
  vi.restoreAllMocks();
  expect(logged).toContain("authorization");
  expect(logged).not.toContain("secret-key");
});

test("the live check runs the providers that have a key, and names the rest", async () => {
  const solve = ({ messages }) => {
    const { role, content } = messages.at(-1);
    return role === "user"
      ? calls(["door_code", { door: /north|south/.exec(content)[0] }])
      : calls(["final_answer", { code: content }]);
  };
  const [good, bad] = [await serve("anthropic", solve), await serve("chat", () => '{"code":"guess"}')];
  const env = {
    ...{ ANTHROPIC_BASE_URL: good.baseURL, ANTHROPIC_API_KEY: good.apiKey },
    ...{ GEMINI_BASE_URL: bad.baseURL, GEMINI_API_KEY: bad.apiKey },
  };
  const { code, stdout } = await promisify(execFile)(process.execPath, ["scripts/live.js"], { env }).catch((e) => e);
  expect(stdout).toMatch(
    /passed +anthropic.*skipped openai +OPENAI_API_KEY is not set.*failed +gemini +It answered "guess"/s,
  );
  expect([code, stdout.trim().split("\n").at(-1)]).toEqual([1, "1 passed, 1 failed, 6 skipped"]);
});

test("a client's session token is hidden in an error that repeats it", async () => {
  const awsSessionToken = "made-up-session-token";
  const refusal = {
    type: "error",
    error: { type: "permission_error", message: `Bad signature for ${awsSessionToken}` },
  };
  const fetch = async () => Response.json(refusal, { status: 403 });
  const client = new Anthropic({ apiKey: "made-up-key", baseURL: "http://127.0.0.1:1", fetch });
  const model = new ChatAnthropic({ model: "claude-haiku-4-5", client: Object.assign(client, { awsSessionToken }) });
  await expect(model.invoke("Hi")).rejects.toThrow(/403 Bad signature for \[key\]$/);
});
