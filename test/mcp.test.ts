import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { inspect } from "node:util";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createServer as createEverything } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import {
  Command,
  connectMcp,
  createDeepAgent,
  createReactAgent,
  type McpConnection,
  MemorySaver,
  recordedMcpTools,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { calls, collect, tempDir, thread } from "./support.js";

const program = (name, ...args) => ({
  command: process.execPath,
  args: [resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

async function connect(config, options) {
  const mcp = await connectMcp(config, options);
  onTestFinished(mcp.close);
  return mcp;
}

/** The results of one reply that makes these calls. */
async function results(tools, ...pairs) {
  const agent = createReactAgent({ llm: scriptedModel([calls(...pairs), "Done."]), tools });
  const { messages } = await agent.invoke({ messages: "Go" });
  return messages.filter(({ role }) => role === "tool");
}

/** Serves a new MCP server to each session, on loopback: streamable HTTP, or SSE at `/sse`. */
async function serve(make) {
  const sessions = new Map();
  const requests = [];
  const http = createServer(async (request, response) => {
    requests.push(request);
    if (request.url === "/sse") {
      sessions.set("sse", new SSEServerTransport("/sse-post", response));
      return make().connect(sessions.get("sse"));
    }
    if (request.url.startsWith("/sse-post")) return sessions.get("sse").handlePostMessage(request, response);
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    if (id) return sessions.get(id).handleRequest(request, response);
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => sessions.set(made, transport),
    });
    await make().connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => http.close().closeAllConnections());
  return { url: `http://127.0.0.1:${http.address().port}/mcp`, sessions, requests };
}

/** A server that lists `names` two to a page. */
function serverOf(names, call = ({ params }) => ({ content: [{ type: "text", text: params.name }] })) {
  return () => {
    const server = new Server({ name: "test", version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
      const start = Number(params?.cursor ?? 0);
      const tools = names.slice(start, start + 2).map((name) => ({ name, inputSchema: { type: "object" } }));
      return { tools, nextCursor: start + 2 < names.length ? String(start + 2) : undefined };
    });
    server.setRequestHandler(CallToolRequestSchema, call);
    return server;
  };
}

describe("over stdio", () => {
  let mcp: McpConnection;
  beforeAll(async () => {
    vi.stubEnv("HOST_SECRET", "keep out");
    vi.stubEnv("GREETING", "hello");
    const env = { SAID: `\${GREETING} \${ABSENT:-world}`, PORT_NUMBER: 80 };
    mcp = await connectMcp({ mcpServers: { all: { ...program("everything"), env } } });
    vi.unstubAllEnvs();
  });
  afterAll(() => mcp.close());

  test("text, images, resources and structured content reach the model", async () => {
    const [sum, image, links, resource, weather] = await results(
      mcp.tools,
      ["mcp__all__get-sum", { a: 2, b: 3 }],
      ["mcp__all__get-tiny-image"],
      ["mcp__all__get-resource-links", { count: 1 }],
      ["mcp__all__get-resource-reference", { resourceType: "Text", resourceId: 1 }],
      ["mcp__all__get-structured-content", { location: "Chicago" }],
    );
    expect(sum).toMatchObject({ status: "success", content: "The sum of 2 and 3 is 5." });
    const picture = image.content.find(({ type }) => type === "image");
    expect(picture.mimeType).toBe("image/png");
    expect(Buffer.from(picture.data, "base64").toString("latin1", 1, 4)).toBe("PNG");
    expect(links.content).toContain("Resource demo://");
    expect(resource.content).toContain("Resource 1: This is a plaintext resource");
    expect(JSON.parse(weather.content)).toHaveProperty("temperature");
  });

  test("arguments that the server refuses are an error result", async () => {
    const [result] = await results(mcp.tools, ["mcp__all__get-sum", { a: "two" }]);
    expect(result).toMatchObject({ status: "error", content: expect.stringContaining("expected number") });
  });

  test("the server gets its own variables and none of the host's secrets", async () => {
    const [{ content }] = await results(mcp.tools, ["mcp__all__get-env"]);
    expect(JSON.parse(content)).toMatchObject({ SAID: "hello world", PORT_NUMBER: "80" });
    expect(content).not.toContain("keep out");
  });

  test("progress reaches the custom stream", async () => {
    const llm = scriptedModel([calls(["mcp__all__trigger-long-running-operation", { duration: 0.2, steps: 4 }]), "Ok"]);
    const agent = createReactAgent({ llm, tools: mcp.tools });
    const [first] = await collect(agent.stream({ messages: "Go" }, { streamMode: "custom" }));
    expect(first).toMatchObject({ type: "mcp_progress", progress: 1, total: 4 });
  });

  test("a call to the file server is gated, recorded, and replayed with no server", async () => {
    const dir = tempDir();
    const path = join(dir, "note.txt");
    const { tools, close } = await connect({ disk: program("filesystem", dir) });
    expect(tools.find(({ name }) => name === "mcp__disk__read_text_file").readOnly).toBe(true);
    expect(tools.find(({ name }) => name === "mcp__disk__write_file").readOnly).toBe(false);
    const checkpointer = new MemorySaver();
    const agentWith = (tools, script) =>
      createReactAgent({ llm: scriptedModel(script), tools, checkpointer, interruptBefore: ["tools"] });
    const write = ["mcp__disk__write_file", { path, content: "hi" }];
    const agent = agentWith(tools, [calls(write, ["mcp__disk__read_text_file", { path: join(dir, "none") }]), "Done."]);

    await agent.invoke({ messages: "Go" }, thread());
    expect(() => readFileSync(path)).toThrow("ENOENT");
    const { messages } = await agent.invoke(null, thread());
    expect(readFileSync(path, "utf8")).toBe("hi");
    expect(messages.slice(2, 4).map(({ status }) => status)).toEqual(["success", "error"]);

    await close();
    await expect(tools[0].invoke({})).rejects.toThrow("has been closed");
    const standIns = recordedMcpTools(await checkpointer.read("t"));
    const { values, divergence } = await agentWith(standIns, []).replay(thread());
    expect(divergence).toBeUndefined();
    expect(values.messages).toEqual(messages);
  });

  test("a server that fails to start is named, with what it printed", async () => {
    const broken = { command: process.execPath, args: ["-e", "console.error('TOKEN is not set'); process.exit(1)"] };
    await expect(connectMcp({ broken })).rejects.toThrow(/"broken" did not start.*TOKEN is not set/s);
    await expect(connectMcp({ gone: { command: join(tempDir(), "none") } })).rejects.toThrow(/"gone".*no program/);
    await expect(connectMcp({ s: { command: "node server.js" } })).rejects.toThrow(/only "node" in "command"/);
    await expect(connectMcp({ s: { command: "node", cwd: join(tempDir(), "none") } })).rejects.toThrow(/no folder/);
  });

  test("a server that dies in a call is started again for the next, and the call is not repeated", async () => {
    const source = `require("readline").createInterface(process.stdin).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      if (params?.arguments?.die) process.exit(1);
      const result = {
        initialize: { ...params, serverInfo: params?.clientInfo, capabilities: { tools: {} } },
        "tools/list": { tools: [{ name: "pid", inputSchema: { type: "object" } }] },
        "tools/call": { content: [{ type: "text", text: String(process.pid) }] },
      }[method];
      if (result) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
    })`;
    const { tools, close } = await connect({ frail: { command: process.execPath, args: ["-e", source] } });
    const first = await tools[0].invoke({});
    await expect(tools[0].invoke({ die: true })).rejects.toThrow("may or may not have taken effect");
    const second = await tools[0].invoke({});
    expect(second).not.toBe(first);
    await close();
    expect(() => process.kill(Number(second), 0)).toThrow("ESRCH");
  });
});

describe("over HTTP", () => {
  test("headers are sent, and closing ends the session", async () => {
    const { url, requests } = await serve(() => createEverything().server);
    const mcp = await connect({ mcpServers: { all: { url, headers: { Authorization: "Bearer made-up" } } } });
    const [echo] = await results(mcp.tools, ["mcp__all__echo", { message: "你好" }]);
    expect(echo.content).toBe("Echo: 你好");
    await mcp.close();
    expect(new Set(requests.map(({ headers }) => headers.authorization))).toEqual(new Set(["Bearer made-up"]));
    expect(requests.at(-1).method).toBe("DELETE");
  });

  test("the older SSE transport works, and a tool that is gated by name runs only as approved", async () => {
    const seen = [];
    const { url } = await serve(
      serverOf(["send"], ({ params }) => ({ content: [], structuredContent: { sent: seen.push(params.arguments) } })),
    );
    const { tools } = await connect({ old: { type: "sse", url: new URL("/sse", url).href } });
    const name = "mcp__old__send";
    const options = { interruptOn: { [name]: true }, checkpointer: new MemorySaver() };
    const agent = createDeepAgent({ ...options, tools, model: scriptedModel([calls([name, { to: "all" }]), "Done."]) });
    await agent.invoke({ messages: "Go" }, thread());
    const decisions = [{ type: "edit", editedAction: { name, args: { to: "one" } } }];
    const { messages } = await agent.invoke(new Command({ resume: { decisions } }), thread());
    expect([seen, messages[2].content]).toEqual([[{ to: "one" }], '{"sent":1}']);

    const standIns = recordedMcpTools(await options.checkpointer.read("t"));
    const replayed = await createDeepAgent({ ...options, tools: standIns, model: scriptedModel([]) }).replay(thread());
    expect(replayed.divergence).toBeUndefined();
  });

  test("every page is listed, and each name is one that providers take", async () => {
    const names = ["a.b", "a/b", `${"long".repeat(20)}1`, `${"long".repeat(20)}2`, "last"];
    const { tools } = await connect({ "my server": { url: (await serve(serverOf(names))).url } });
    expect(tools[0].name).toBe("mcp__my_server__a_b");
    const answers = await results(tools, ...tools.map(({ name }) => [name]));
    expect(answers.map(({ content }) => content)).toEqual(names);
  });

  test("an abort and a timeout both cancel the call on the server", async () => {
    const signals = [];
    const hang = (_, { signal }) => new Promise(() => signals.push(signal));
    const { url } = await serve(serverOf(["wait"], hang));
    const { tools } = await connect({ slow: { url } }, { timeoutMs: 1500 });
    const stop = new AbortController();
    const agent = createReactAgent({ llm: scriptedModel([calls(["mcp__slow__wait"])]), tools });
    const running = agent.invoke({ messages: "Go" }, { signal: stop.signal });
    await vi.waitUntil(() => signals[0], 5000);
    stop.abort(new Error("Stopped"));
    await expect(running).rejects.toThrow("Stopped");
    await vi.waitUntil(() => signals[0].aborted, 5000);

    const [late] = await results(tools, ["mcp__slow__wait"]);
    expect(late).toMatchObject({ status: "error", content: expect.stringContaining("timed out") });
    await vi.waitUntil(() => signals[1].aborted, 5000);
  });

  test("a lost session is made anew, and media that no model reads become a notice", async () => {
    const audio = () => ({ content: [{ type: "audio", data: "AAAA", mimeType: "audio/wav" }] });
    const { url, sessions } = await serve(serverOf(["play"], audio));
    const [play] = (await connect({ radio: { url } })).tools;
    sessions.clear();
    await expect(play.invoke({})).rejects.toMatchObject({ code: "MCP" });
    expect(await play.invoke({})).toBe("[audio: 3 bytes of audio/wav, which cannot be shown]");
  });
});

describe("a settings file", () => {
  function saved(text, encoding) {
    const path = join(tempDir(), "mcp.json");
    writeFileSync(path, text, encoding);
    return path;
  }

  test("is read as editors and other clients save it", async () => {
    const { url } = await serve(serverOf(["one", "two", "three"]));
    const texts = [
      `\uFEFF{\r\n\t// Mine\r\n\t"mcpServers": { "s": { "url": "${url}", "disabledTools": ["two"], }, },\r\n}\r\n`,
      `{ "inputs": [], "servers": { "s": { "type": "http", "url": " ${url} ", "includeTools": ["one", "three"] } } }`,
      `{ "s": { "transport": "streamable_http", "serverUrl": "${url}", "autoApprove": [], "excludeTools": ["two"] },
         "off": { "command": "none", "disabled": true } }`,
    ];
    for (const text of texts) {
      const { tools } = await connect(saved(text));
      expect(tools.map(({ name }) => name)).toEqual(["mcp__s__one", "mcp__s__three"]);
    }
  });

  test.each([
    ['{ "mcpServers": {\n"s": { "command": "C:\\Programs" } } }', /InvalidEscapeCharacter on line 2/],
    ['{ "mcpServers": { "s": { "comand": "x" } } }', /"s" has no option "comand". Did you mean "command"/],
    ['{ "mcpServers": { "s": { "command": "x", "args": "a b" } } }', /"args" to be a list/],
    ['{ "mcpServers": { "s": { "url": "localhost:1" } } }', /starts with http/],
    ['{ "mcpServers": { "s": {} } }', /either "command" or "url"/],
    ['{ "mcpServers": [] }', /must have the form/],
    [`{ "s": { "command": "x", "env": { "K": "\${NEVER_SET}" } } }`, /uses \$\{NEVER_SET\}/],
  ])("%s is refused with its cause", async (text, cause) => {
    await expect(connectMcp(saved(text))).rejects.toThrow(cause);
  });

  test.each([
    [{ url: "http://me:hunter2@127.0.0.1:1/" }, /password in its "url"/],
    [{ url: "http://127.0.0.1:1/", headers: { Authorization: "hunter2\nmore" } }, /"headers.Authorization"/],
    [{ command: "node", env: { KEY: "hunter2\0" } }, /"env.KEY"/],
  ])("with a secret that cannot be sent is refused without quoting it (%#)", async (server, cause) => {
    const error = await connectMcp(saved(JSON.stringify({ s: server }))).catch((error) => error);
    expect(error.message).toMatch(cause);
    expect(inspect(error)).not.toContain("hunter2");
  });

  test("in UTF-16 is refused by name", async () => {
    await expect(connectMcp(saved("\uFEFF{}", "utf16le"))).rejects.toThrow("as UTF-8 text");
  });
});
