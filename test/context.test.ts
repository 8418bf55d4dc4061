import { readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import {
  Annotation,
  agentNode,
  buildLoop,
  contextIsFull,
  createDeepAgent,
  createOffloadMiddleware,
  createSummarizationMiddleware,
  END,
  FilesystemBackend,
  filesField,
  forkRun,
  hasLargeResult,
  MemorySaver,
  MessagesAnnotation,
  offloadNode,
  SqliteSaver,
  START,
  StateGraph,
  summarizeNode,
  ToolNode,
  textOf,
  tool,
  toolsCondition,
  usageMiddleware,
  viewField,
} from "glassgraph";
import { scriptedModel, strictServer } from "glassgraph/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { calls, collect, tempDir, thread } from "./support.js";

/** `size` characters in numbered lines, so that every part of it can be told from every other. */
function textFor(label, size) {
  let text = "";
  for (let line = 0; text.length < size; line++) text += `${label} line ${line} ${"x".repeat(60)}\n`;
  return text.slice(0, size);
}

const fetchText = tool(({ label, size }) => textFor(label, size), { name: "fetch" });
const fetching = (label, size) => ["fetch", { label, size }];
const isSummary = ({ tools }) => tools.length === 0;

/** A provider with a true limit, which counts for itself and refuses a call parted from its result. */
function provider(reply, { limit, contextWindow = limit, perToken = 4, summary = () => "The story so far." }) {
  const log = { requests: [], summaries: [], refused: 0 };
  const model = scriptedModel(
    (request) => {
      const texts = request.messages.map((item) => textOf(item.content) + JSON.stringify(item.tool_calls ?? ""));
      const input_tokens = Math.ceil(
        [request.system, JSON.stringify(request.tools), ...texts].join("").length / perToken,
      );
      if (input_tokens > limit) {
        log.refused++;
        throw Object.assign(new Error("prompt is too long"), { code: "CONTEXT_OVERFLOW" });
      }
      const asked = request.messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
      const answered = request.messages.flatMap(({ tool_call_id }) => tool_call_id ?? []);
      if (asked.join() !== answered.join()) throw new Error("A call was parted from its result.");
      (isSummary(request) ? log.summaries : log.requests).push(request);
      const made = isSummary(request) ? summary(request) : reply(request, log.requests.length);
      return { ...(typeof made === "string" ? { content: made } : made), usage: { input_tokens, output_tokens: 1 } };
    },
    { contextWindow: contextWindow ?? undefined },
  );
  return Object.assign(log, { model });
}

const agentOf = (model, fragments, { tools = [fetchText], systemPrompt, ...compile } = {}) =>
  buildLoop({ model, tools, systemPrompt, fragments }).compile(compile);
const pathIn = (message) => /\/(large_tool_results|conversation_history)\/\S+/.exec(textOf(message.content))[0];
const fetchTimes = (count, size) => (_, turn) => (turn > count ? "Done." : calls(fetching(`r${turn}`, size)));

describe("offloading", () => {
  test("alone, it shows a preview, keeps the transcript, and lets the model read the rest", async () => {
    const { model, requests } = provider(
      ({ messages }, turn) =>
        [
          () => calls(fetching("big", 100_000), fetching("small", 79_000)),
          () => calls(["read_file", { file_path: pathIn(messages[2]), offset: 700, limit: 1 }]),
          () => "Done.",
        ][turn - 1](),
      { limit: 1e6 },
    );
    const { messages } = await agentOf(model, [createOffloadMiddleware()]).invoke({ messages: "Go" });
    const [, , preview, small] = requests[1].messages;
    expect(preview.content).toMatch(/100000 characters.*big line 0 .*big line 1347 /s);
    expect(preview.content.length).toBeLessThan(3000);
    expect(small.content).toHaveLength(79_000);
    expect(messages[2].content).toBe(textFor("big", 100_000));
    expect(messages.at(-2).content).toContain("big line 700 ");
  });

  test("a preview keeps images and whole characters", async () => {
    const image = { type: "image", mimeType: "image/png", data: "AAAA" };
    const shoot = tool(() => [{ type: "text", text: "😀语".repeat(50_000) }, image], { name: "shoot" });
    const { model, requests } = provider((_, turn) => (turn > 1 ? "Done." : calls(["shoot"])), { limit: 1e6 });
    await agentOf(model, [createOffloadMiddleware()], { tools: [shoot] }).invoke({ messages: "Go" });
    const [{ text }, kept] = requests[1].messages[2].content;
    expect(kept).toEqual(image);
    expect(text).toMatch(/\n\n[😀语]+\n\[…\]\n[😀语]+$/u);
  });

  test("idle, neither it nor summarizing takes a step", async () => {
    const { model } = provider(fetchTimes(1, 100), { limit: 32_000 });
    const agent = agentOf(model, [createOffloadMiddleware(), createSummarizationMiddleware()]);
    const steps = await collect(agent.stream({ messages: "Go" }));
    expect(steps.flatMap(Object.keys)).toEqual(["agent", "tools", "agent"]);
  });
});

describe("summarizing", () => {
  test("starts at 85% of the window, keeps about 10%, counts its usage and never streams", async () => {
    const log = provider(fetchTimes(30, 2000), { limit: 16_000 });
    const agent = agentOf(log.model, [usageMiddleware(), createSummarizationMiddleware()]);
    const chunks = await collect(agent.stream({ messages: "Go" }, { streamMode: ["messages", "values"] }));
    const { messages, usage } = chunks.findLast(([mode]) => mode === "values")[1];

    const sizes = messages.flatMap((message) => message.usage?.input_tokens ?? []);
    const drop = sizes.findIndex((size, turn) => size < sizes[turn - 1]);
    expect(sizes[drop - 1] / 16_000).toBeCloseTo(0.83, 1);
    expect((sizes[drop] - sizes[0]) / 16_000).toBeCloseTo(0.1, 1);
    expect(log.requests[drop].messages[0]).toMatchObject({
      role: "user",
      content: expect.stringContaining("The story so far."),
    });
    expect(log.summaries).toHaveLength(1);
    expect(messages).toHaveLength(62);
    expect(usage.output_tokens).toBe(32);
    expect(JSON.stringify(chunks.filter(([mode]) => mode === "messages"))).not.toContain("story");
  });

  test("follows the provider's count where text is denser than the estimate", async () => {
    const log = provider(fetchTimes(60, 2000), { limit: 16_000, perToken: 2 });
    await agentOf(log.model, [createSummarizationMiddleware()]).invoke({ messages: "Go" });
    expect(log.refused).toBe(0);
    expect(log.summaries.length).toBeGreaterThan(3);
  });

  test("recovers from the provider's refusal when the window is unknown", async () => {
    const log = provider(fetchTimes(30, 3000), { limit: 8000, contextWindow: null });
    const { messages } = await agentOf(log.model, [createSummarizationMiddleware()]).invoke({ messages: "Go" });
    expect(log.refused).toBeGreaterThan(0);
    expect(messages.at(-1).content).toBe("Done.");
  });

  test("says so when no summary can help", async () => {
    const { model } = provider(() => "Hi", { limit: 2000 });
    const agent = agentOf(model, [createSummarizationMiddleware()], { systemPrompt: "x".repeat(10_000) });
    await expect(agent.invoke({ messages: textFor("ask", 5000) })).rejects.toMatchObject({ code: "CONTEXT_TOO_SMALL" });
  });

  test("a history of many windows is summarized in turns, with no part left out", async () => {
    const log = provider(() => "Hi", { limit: 8000 });
    const history = Array.from({ length: 101 }, (_, i) => [i % 2 ? "assistant" : "user", textFor(`m${i}`, 1500)]);
    await agentOf(log.model, [createSummarizationMiddleware()]).invoke({
      messages: [["system", "Be brief."], ...history],
    });
    const seen = [...log.summaries, ...log.requests]
      .flatMap(({ messages }) => messages.map(({ content }) => content))
      .join();
    expect(history.filter(([, text]) => !seen.includes(text))).toEqual([]);
    expect(log.summaries[1].messages[0].content).toContain("The story so far.");
    expect(log.requests[0].system).toBe("Be brief.");
    expect(log.refused).toBe(0);
  });

  test("a single message or call larger than the window is shortened, and kept whole in a file", async () => {
    const [pasted, written] = [textFor("pasted", 200_000), textFor("written", 90_000)];
    const reply = (_, turn) => (turn > 1 ? "Done." : calls(["fetch", { label: "a", size: 9, written }]));
    const log = provider(reply, { limit: 8000 });
    const { files } = await agentOf(log.model, [createSummarizationMiddleware()]).invoke({ messages: pasted });
    expect(files[pathIn(log.requests[0].messages[0])].content).toBe(pasted);
    expect(files[pathIn(log.requests[1].messages.at(-2))].content).toContain(JSON.stringify(written));
    expect(log.refused).toBe(0);
  });

  test("another model can write summaries at a count of messages, and images stay readable", async () => {
    const log = provider(fetchTimes(3, 50), { limit: 1e6 });
    const writer = scriptedModel(({ system }) => `Told: ${system}`);
    const [trigger, keep] = [
      { type: "messages", value: 7 },
      { type: "messages", value: 2 },
    ];
    const summarize = createSummarizationMiddleware({ model: writer, trigger, keep, summaryPrompt: "Sum up." });
    const content = [{ type: "image", mimeType: "image/png", data: "AQID" }];
    const { files } = await agentOf(log.model, [summarize]).invoke({ messages: [{ role: "user", content }] });
    expect(log.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 5, 3]);
    const [summary] = log.requests[3].messages;
    expect(summary.content).toContain("Told: Sum up.");
    const image = /\[image: (\S+)\]/.exec(files[pathIn(summary)].content)[1];
    expect([...files[image].content]).toEqual([1, 2, 3]);
  });

  test("an empty summary leaves the agent the conversation's start and end", async () => {
    const log = provider(fetchTimes(20, 2000), { limit: 8000, summary: () => "" });
    await agentOf(log.model, [createSummarizationMiddleware()]).invoke({ messages: "Find the tower" });
    expect(log.requests.at(-1).messages[0].content).toMatch(/summarized.*Find the tower/s);
  });

  test("whatever the sizes of results and summaries, no request overflows or parts a call from its result", async () => {
    const sizes = fc.array(fc.constantFrom(10, 900, 7000, 30_000, 90_000), { minLength: 1, maxLength: 5 });
    const property = fc.asyncProperty(
      fc.array(sizes, { maxLength: 10 }),
      fc.boolean(),
      fc.boolean(),
      async (turns, offloads, wordy) => {
        const reply = (_, turn) =>
          turns[turn - 1] ? calls(...turns[turn - 1].map((size) => fetching("r", size))) : "Done.";
        const log = provider(reply, { limit: 8000, summary: () => "word ".repeat(wordy ? 9000 : 9) });
        const fragments = [createSummarizationMiddleware(), ...(offloads ? [createOffloadMiddleware()] : [])];
        const { messages } = await agentOf(log.model, fragments).invoke({ messages: "Go" });
        expect([log.refused, messages.at(-1).content]).toEqual([0, "Done."]);
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 60 });
  });

  test.each([
    [{ trigger: 0.8 }, /type: "fraction"/],
    [{ trigger: { type: "fraction", value: 85 } }, /no fraction above 1/],
    [{ keep: { type: "fraction", value: 0.9 } }, /less than trigger/],
    [{ summary_prompt: "" }, /Did you mean "summaryPrompt"/],
  ])("%j is refused", (options, cause) => {
    expect(() => createSummarizationMiddleware(options)).toThrow(cause);
  });
});

test("500 turns in a 32,000-token window never overflow, and all of it can be read back", async () => {
  const sizeAt = (turn) => (turn % 100 === 50 ? 600_000 : 200 + ((turn * 7919) % 3000));
  const script = (_, turn) => (turn > 500 ? "Done." : calls(fetching(`r${turn}`, sizeAt(turn))));
  const log = provider(script, { limit: 32_000 });
  const [rootDir, db] = [tempDir(), join(tempDir(), "threads.db")];
  const open = (model) => {
    const checkpointer = SqliteSaver.fromConnString(db);
    return createDeepAgent({ model, tools: [fetchText], backend: new FilesystemBackend({ rootDir }), checkpointer });
  };
  const config = { ...thread(), recursionLimit: 5000 };
  const agent = open(log.model);
  const { messages, files } = await agent.invoke({ messages: "Go" }, config);
  await agent.checkpointer.close();
  expect(messages).toHaveLength(1002);
  expect(log.summaries.length).toBeGreaterThan(5);

  // After a restart the model pages through every file with its own tool, which fills its window many times more.
  const queue = Object.keys(files).map((file_path) => ({ file_path }));
  const pages = log.requests.at(-1).messages.map(({ content }) => content);
  const reader = provider(
    ({ messages }) => {
      const { role, content } = messages.at(-1);
      if (role === "tool") {
        pages.push(content.replace(/^ *\d+\t/gm, ""));
        const offset = /offset\D*(\d+)\D*$/.exec(content.split("\n").at(-1))?.[1];
        if (offset) queue[0].offset = Number(offset);
        else queue.shift();
      }
      return queue[0] ? calls(["read_file", { ...queue[0] }]) : "Read.";
    },
    { limit: 32_000 },
  );
  const again = open(reader.model);
  await again.invoke({ messages: "Read it all back" }, config);
  await again.checkpointer.close();
  const read = new Set(pages.flatMap((page) => page.split("\n")));
  const lines = messages.filter(({ role }) => role === "tool").flatMap(({ content }) => content.split("\n"));
  expect(lines.filter((line) => !read.has(line)).slice(0, 3)).toEqual([]);
  expect(log.refused + reader.refused).toBe(0);
  expect(readdirSync(rootDir)).toEqual([]);
});

test("a run with summaries, offloads and a refusal replays without its model", async () => {
  const script = (_, turn) => (turn > 12 ? "Done." : calls(fetching("r", turn === 3 ? 200_000 : 4000)));
  const log = provider(script, { limit: 6000, contextWindow: 9000 });
  const checkpointer = new MemorySaver();
  const open = (model) =>
    agentOf(model, [createOffloadMiddleware(), createSummarizationMiddleware()], { checkpointer });
  const { messages, files } = await open(log.model).invoke({ messages: "Go" }, thread());
  expect(log.refused).toBeGreaterThan(0);
  const { values, divergence } = await open(scriptedModel([], { contextWindow: 9000 })).replay(thread());
  expect(divergence).toBeUndefined();
  expect(values).toMatchObject({ messages, files });
});

test.each(["anthropic", "responses", "chat"])(
  "%s accepts every request, with reasoning, after its own overflow error",
  async (protocol) => {
    let turn = 0;
    const script = (request) => {
      if (isSummary(request)) return "The story so far.";
      return ++turn > 14 ? "Done." : { reasoning: "Hm.", ...calls(fetching("r", turn === 2 ? 200_000 : 5000)) };
    };
    const server = await strictServer(protocol, script, { contextWindow: 10_000 });
    onTestFinished(() => server.close());
    const { messages } = await createDeepAgent({ model: server.model(), tools: [fetchText] }).invoke({
      messages: "Go",
    });
    expect(messages.at(-1).content).toBe("Done.");
    const refusals = server.requests.flatMap(({ refused }) => refused ?? []);
    expect(refusals.length).toBeGreaterThan(0);
    expect(refusals.filter((reason) => !/too long|context/.test(reason))).toEqual([]);
  },
);

test("the nodes work in a hand-built graph", async () => {
  const script = (_, turn) => (turn > 12 ? "Done." : calls(fetching("r", turn === 2 ? 200_000 : 4000)));
  const log = provider(script, { limit: 5500 });
  const { model } = log;
  const { messages, files } = await new StateGraph(
    Annotation.Root({ ...MessagesAnnotation.spec, view: viewField, files: filesField }),
  )
    .addNode("agent", agentNode({ model, tools: [fetchText], onOverflow: "summarize" }), { ends: ["summarize"] })
    .addNode("tools", new ToolNode([fetchText]))
    .addNode("offload", offloadNode())
    .addNode("summarize", summarizeNode({ model, contextWindow: 9000 }))
    .addEdge(START, "agent")
    .addConditionalEdges("agent", toolsCondition, ["tools", END])
    .addEdge("tools", "agent")
    .insertBefore("agent", "offload", { when: hasLargeResult() })
    .insertBefore("agent", "summarize", { when: contextIsFull({ contextWindow: 9000 }) })
    .compile()
    .invoke({ messages: "Go" });
  expect(log.refused).toBeGreaterThan(0);
  expect(messages.at(-1).content).toBe("Done.");
  expect(new Set(Object.keys(files).map((path) => path.split("/")[1]))).toEqual(
    new Set(["large_tool_results", "conversation_history"]),
  );
});

test("a subagent makes room by its own model's window, and leaves its parent's view alone", async () => {
  const child = provider(fetchTimes(20, 4000), { limit: 10_000 });
  const task = calls(["task", { subagent_type: "digger", description: "Dig" }]);
  const parent = provider((_, turn) => (turn > 1 ? "Over." : task), { limit: 1e6 });
  const subagents = [{ name: "digger", description: "Digs", systemPrompt: "Dig.", model: child.model }];
  const { usage } = await createDeepAgent({ model: parent.model, tools: [fetchText], subagents }).invoke({
    messages: "Go",
  });
  expect([child.refused, child.summaries.length > 0]).toEqual([0, true]);
  expect(parent.requests[1].messages.map(({ content }) => content)).toEqual(["Go", "", "Done."]);
  expect(usage.output_tokens).toBe(2 + 21 + child.summaries.length);
});

describe("after a message is replaced", () => {
  test("the model sees the new result and not the old one's preview", async () => {
    const { model, requests } = provider(fetchTimes(1, 200_000), { limit: 1e6 });
    const agent = agentOf(model, [createOffloadMiddleware()], { checkpointer: new MemorySaver() });
    const { messages } = await agent.invoke({ messages: "Go" }, thread());
    const [, beforeReply] = await collect(agent.getStateHistory(thread()));
    const { config } = await forkRun(agent, beforeReply.config, {
      toolResults: { [messages[2].tool_call_id]: "short" },
    });
    await agent.invoke(null, config);
    expect(requests.at(-1).messages[2].content).toBe("short");
  });

  test.each([100, 200_000])("a large result in place of one of %i characters is offloaded", async (size) => {
    const { model, requests } = provider(fetchTimes(1, size), { limit: 1e6 });
    const agent = agentOf(model, [createOffloadMiddleware()], { checkpointer: new MemorySaver() });
    const { messages } = await agent.invoke({ messages: "Go" }, thread());
    const [, beforeReply] = await collect(agent.getStateHistory(thread()));
    const changed = textFor("changed", 300_000);
    const { config } = await forkRun(agent, beforeReply.config, {
      toolResults: { [messages[2].tool_call_id]: changed },
    });
    const { files } = await agent.invoke(null, config);
    const shown = requests.at(-1).messages[2];
    expect([shown.content.length < 5000, files[pathIn(shown)].content === changed]).toEqual([true, true]);
    expect((await agent.replay(config)).divergence).toBeUndefined();
  });

  test("the summary and its files are made again, and otherwise they outlast a restart", async () => {
    const file = join(tempDir(), "db");
    const summary = ({ messages }) => /colour is \w+/.exec(messages[0].content)[0];
    const log = provider(fetchTimes(12, 4000), { limit: 6000, summary });
    async function reopened(use) {
      const checkpointer = SqliteSaver.fromConnString(file);
      const agent = agentOf(log.model, [createSummarizationMiddleware()], { checkpointer });
      return use(agent).finally(() => checkpointer.close());
    }
    const say = (messages) => reopened((agent) => agent.invoke({ messages }, thread()));
    const [first] = (await say("The colour is red.")).messages;
    const written = log.summaries.length;
    await say("And?");
    expect([log.requests.at(-1).messages[0].content, log.summaries.length]).toEqual([
      expect.stringContaining("is red"),
      written,
    ]);

    await reopened((agent) =>
      agent.updateState(thread(), { messages: [{ ...first, content: "The colour is blue." }] }),
    );
    const { files } = await say("And now?");
    expect(log.requests.at(-1).messages[0].content).toMatch(/summarized.*is blue/s);
    expect(JSON.stringify(files)).not.toContain("is red");
    expect((await reopened((agent) => agent.replay(thread()))).divergence).toBeUndefined();
  });
});

test("a large result that finished before an abort is offloaded too", async () => {
  const stop = new AbortController();
  const hang = tool(() => new Promise(() => setTimeout(() => stop.abort(), 20)), { name: "hang" });
  const { model, requests } = provider((_, turn) => (turn > 1 ? "Done." : calls(fetching("r", 200_000), ["hang"])), {
    limit: 1e6,
  });
  const agent = createDeepAgent({ model, tools: [fetchText, hang], checkpointer: new MemorySaver() });
  await expect(agent.invoke({ messages: "Go" }, { ...thread(), signal: stop.signal })).rejects.toThrow();
  await agent.invoke({ messages: "Well?" }, thread());
  expect(requests.at(-1).messages[2].content).toMatch(/^\[Shortened from 200000/);
});
