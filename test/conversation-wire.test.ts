import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import * as glassgraph from "glassgraph";
import { strictServer } from "glassgraph/testing";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { tempHome } from "./shell-support";
import { calls, collect } from "./support";

const { createAgent, tool } = glassgraph;
const ping = tool(() => "pong", { name: "ping" });

let home = "";
beforeEach(() => {
  home = tempHome();
});

async function serve(script) {
  const server = await strictServer("anthropic", script);
  onTestFinished(async () => {
    await server.close();
    expect(server.requests.flatMap(({ refused = [] }) => refused)).toEqual([]);
  });
  return { ...server, connection: { apiKey: server.apiKey, baseURL: server.baseURL } };
}

describe("over Anthropic's protocol", () => {
  test("maxTurns: 8 makes 8 requests, with the given limit of tokens", async () => {
    const { connection, requests } = await serve(() => calls(["ping"]));
    const agent = createAgent({
      ...connection,
      model: "deepseek-v4-flash",
      tools: [ping],
      maxTurns: 8,
      maxTokens: 16384,
    });
    expect((await agent.prompt("go")).subtype).toBe("error_max_turns");
    expect(requests.map(({ body }) => body.max_tokens)).toEqual(Array(8).fill(16384));
  });

  test("stream_event carries the provider's events, and stream: false asks for none", async () => {
    const { connection, requests } = await serve(() => "Hello there");
    const agent = createAgent(connection);
    const raw = (await collect(agent.query("hi"))).flatMap(({ event }) => event ?? []);
    expect([raw[0].type, raw.at(-1).type]).toEqual(["message_start", "message_stop"]);
    expect(raw.map(({ delta }) => delta?.text ?? "").join("")).toBe("Hello there");
    expect((await agent.prompt("again", { stream: false })).result).toBe("Hello there");
    expect(requests.map(({ body }) => Boolean(body.stream))).toEqual([true, false]);
  });

  test("an abort of a stalled stream keeps what was shown, and the provider accepts the next prompt", async () => {
    const story = "Once upon a time there was a stream that never came to its end.";
    const { connection, requests } = await serve([{ content: story, stallAfter: 4 }, "Go on"]);
    const agent = createAgent(connection);
    const stop = new AbortController();
    let shown = "";
    let result = {};
    for await (const event of agent.query("a story", { signal: stop.signal })) {
      shown += event.event?.delta?.text ?? "";
      if (shown) stop.abort();
      result = event;
    }
    expect(shown).not.toBe("");
    expect(result).toMatchObject({ subtype: "error_abort", result: shown });
    expect((await agent.prompt("and?")).result).toBe("Go on");
    expect(JSON.stringify(requests[1].body.messages[1])).toContain(shown.trim());
  });

  test("the provider accepts a history with an aborted tool, a message sent meanwhile and a new prompt", async () => {
    const { connection, requests } = await serve([calls(["stuck"], ["ping"]), "ok"]);
    const stop = new AbortController();
    const stuck = tool(() => new Promise(() => agent.send("meanwhile").then(() => stop.abort())), { name: "stuck" });
    const agent = createAgent({ ...connection, tools: [stuck, ping] });
    expect((await agent.prompt("go", { signal: stop.signal })).subtype).toBe("error_abort");
    expect((await agent.prompt("next")).result).toBe("ok");
    expect(JSON.stringify(requests[1].body.messages)).toContain("meanwhile");
  });
});

const GUIDE = resolve("../shared/seeds/004_54476396522197d6.txt");

/** The runs of paragraphs that are code. */
function programsIn(text) {
  const paragraphs = text.split(/\r?\n\r?\n/);
  const marked = paragraphs.map((part) => (/^(import |const |setTimeout\()/.test(part) ? part : "\0"));
  return marked
    .join("\n")
    .split("\0")
    .map((program) => program.trim())
    .filter(Boolean);
}

describe.skipIf(!existsSync(GUIDE))("the configuration guide", () => {
  const programs = existsSync(GUIDE) ? programsIn(readFileSync(GUIDE, "utf8")) : [];

  test("has eight programs", () => expect(programs).toHaveLength(8));

  test.for(programs.map((program, index) => [index + 1, program]))("program %i runs", async ([, program]) => {
    const { baseURL, apiKey, requests } = await serve(({ messages, tools }) =>
      messages.length === 1 && tools.length > 0 ? calls(["ls"]) : "好的",
    );
    for (const name of ["ANTHROPIC_API_KEY", "DEEPSEEK_API_KEY"]) vi.stubEnv(name, apiKey);
    vi.stubEnv("ANTHROPIC_BASE_URL", baseURL);
    const start = process.cwd();
    process.chdir(home);
    onTestFinished(() => process.chdir(start));

    // What the programs import is the package, except that an address they name is moved to the test's server.
    const onLoopback = (create) => (options) =>
      create(options.baseURL ? { ...options, baseURL: baseURL + new URL(options.baseURL).pathname } : options);
    const imported = {
      ...glassgraph,
      createAgent: onLoopback(createAgent),
      createBareAgent: onLoopback(glassgraph.createBareAgent),
    };
    // The later programs go on from the earlier ones, and use their names.
    const model = "claude-sonnet-4-6";
    const earlier = {
      imported,
      createAgent: imported.createAgent,
      apiKey,
      model,
      agent: createAgent({ apiKey, baseURL, model }),
    };
    const [, made] = /const (\w+) = (?:create|await)/.exec(program);
    const body = program.replace(/^import (\{.*\}) from ".*";/, "const $1 = imported;");
    const run = new Function(...Object.keys(earlier), `return (async () => { ${body}; return ${made}; })()`);

    const value = await run(...Object.values(earlier));
    expect(made === "result" ? value : await value.prompt("你好")).toMatchObject({
      subtype: "success",
      result: "好的",
    });
    expect(requests.map(({ body }) => body.model)).toEqual(Array(2).fill(/model: "(.*)"/.exec(program)?.[1] ?? model));
    expect(requests[1].body.messages[2].content[0].is_error).toBeFalsy();
    if (!program.includes('name: "backend"')) return;
    expect(existsSync(join(home, /workspace: "(.*)"/.exec(program)?.[1] ?? ".agent/workspaces/backend"))).toBe(true);
  });
});
