import fc from "fast-check";
import { Command, createDeepAgent, MemorySaver, tool } from "glassgraph";
import { expect, test } from "vitest";
import { serve } from "./providers.js";

const MODELS = [
  ["anthropic", "claude-sonnet-5-6"],
  ["anthropic", "claude-haiku-4-5", { thinking: { type: "enabled", budget_tokens: 1024 } }],
  ["anthropic", "deepseek-flash"],
  ["responses", "gpt-6-luna"],
  ["responses", "gpt-4o"],
  ["chat", "gpt-4o"],
  ["chat", "deepseek-v4-pro"],
  ["chat", "gemini-3-pro"],
];

const text = fc.constantFrom("", " \n", "Hello", "雨 🌦");
const id = fc.constantFrom("call_0", "functions.look:1", "x".repeat(70), "a", undefined);
const call = fc.record(
  {
    id,
    name: fc.constantFrom("big", "look", "gated", "stop", "fail", "silent", "no.such tool"),
    json: fc.constantFrom("{}", "{}", "{}", "{}", '{"cut', ""),
  },
  { noNullPrototype: true },
);
const reply = fc.record({
  content: text,
  reasoning: fc.option(text, { nil: undefined }),
  tool_calls: fc.array(call, { maxLength: 3 }),
  incomplete: fc.constantFrom(undefined, undefined, undefined, undefined, "length", "refusal"),
});

/** One server for each protocol, and every model on them. */
async function providers(script) {
  const servers = {};
  for (const protocol of ["anthropic", "responses", "chat"]) servers[protocol] = await serve(protocol, script);
  const models = MODELS.map(([protocol, model, more]) =>
    servers[protocol].model({ model, contextWindow: 9000, maxTokens: 2000, ...more }),
  );
  const refusals = () =>
    Object.values(servers).flatMap(({ requests }) => requests.flatMap(({ refused }) => refused ?? []));
  return { models, refusals };
}

test("whatever history a deep agent makes, every provider accepts it", async () => {
  const seen = new Set();
  let replies = [];
  let stopper = new AbortController();
  const { models, refusals } = await providers(({ tools, messages }) => {
    const shown = JSON.stringify(messages);
    for (const sign of ["/large_tool_results/", "THE SUMMARY", "Not today", "outcome is unknown", "output limit"])
      if (shown.includes(sign)) seen.add(sign);
    return tools.length === 0 ? "THE SUMMARY" : (replies.shift() ?? { content: "Done", reasoning: "Enough" });
  });
  const stop = (_, { signal }) => {
    stopper.abort();
    signal.throwIfAborted();
  };
  const tools = Object.entries({
    big: () => "line 🌦\n".repeat(3000),
    look: () => [
      { type: "image", mimeType: "image/png", data: "AAAA" },
      { type: "file", mimeType: "application/pdf", data: "AAAA" },
    ],
    gated: () => "word ".repeat(1200),
    fail: () => Promise.reject(new Error("")),
    silent: () => "",
    stop,
  }).map(([name, run]) => tool(run, { name }));

  const turn = fc.record({
    model: fc.constantFrom(...models),
    says: fc.oneof(text, fc.constant("word ".repeat(1500))),
    replies: fc.array(reply, { maxLength: 3 }),
    decision: fc.constantFrom(
      { type: "approve" },
      { type: "reject", message: "Not today" },
      { type: "respond", message: "No" },
      undefined,
    ),
  });
  const property = fc.asyncProperty(fc.array(turn, { minLength: 3, maxLength: 7 }), async (turns) => {
    const checkpointer = new MemorySaver();
    let pending = 0;
    for (const { model, says, decision, ...planned } of turns) {
      replies = [...planned.replies];
      stopper = new AbortController();
      const agent = createDeepAgent({ model, tools, checkpointer, interruptOn: { gated: true } });
      const input =
        pending && decision
          ? new Command({ resume: { decisions: Array(pending).fill(decision) } })
          : { messages: says };
      const result = await agent
        .invoke(input, { configurable: { thread_id: "t", stream: says !== "Hello" }, signal: stopper.signal })
        .catch((error) => (stopper.signal.aborted ? {} : Promise.reject(error)));
      pending = result.__interrupt__?.[0].value.actionRequests.length ?? 0;
    }
    expect(refusals()).toEqual([]);
  });
  await fc.assert(property, { seed: 4, numRuns: 40, endOnFailure: true });
  expect(seen.size).toBe(5);
});

test("so is any list of messages that a caller writes by hand", async () => {
  const { models } = await providers(() => "Fine");
  const message = fc.oneof(
    fc.record({ role: fc.constantFrom("user", "system"), content: text }),
    fc.record({ role: fc.constant("assistant"), content: text, tool_calls: fc.array(call, { maxLength: 2 }) }),
    fc.record({
      role: fc.constant("tool"),
      content: text,
      tool_call_id: id.filter(Boolean),
      status: fc.constantFrom("error", "success"),
    }),
  );
  const property = fc.asyncProperty(fc.array(message, { maxLength: 8 }), async (messages) => {
    for (const model of models) expect((await model.invoke(messages)).content).toBe("Fine");
  });
  await fc.assert(property, { seed: 4, numRuns: 40 });
});
