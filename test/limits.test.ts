import {
  Command,
  createDeepAgent,
  createReactAgent,
  MaxTurnsError,
  MemorySaver,
  TokenBudgetError,
  tool,
} from "glassgraph";
import { describe, expect, test } from "vitest";
import { cast, contents, results, task, texts, write } from "./delegation.js";
import { thread } from "./support.js";

const usage = { input_tokens: 8, output_tokens: 2, cache_read_tokens: 1 };
const tick = tool(() => "tock", { name: "tick" });
const ticks = (count) => Array(count).fill([["tick"]]);
const agentWith = (model, options) =>
  createDeepAgent({ model, tools: [tick], checkpointer: new MemorySaver(), ...options });

test("usage is summed over a run with its children and across a pause, and starts again with new input", async () => {
  const model = cast({ go: [[task("a"), task("b")]], a: ticks(1), b: [[write("/f", "x")]] }, { usage });
  const agent = agentWith(model, { interruptOn: { write_file: true } });
  await agent.invoke({ messages: "go" }, thread());
  const result = await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), thread());
  expect(result.usage).toEqual({ input_tokens: 48, output_tokens: 12, cache_read_tokens: 6 });
  expect((await agent.invoke({ messages: "more" }, thread())).usage).toEqual(usage);
});

describe("maxTurns", () => {
  test("allows that many requests, leaves every call answered, and starts again with new input", async () => {
    const model = cast({ go: ticks(9), short: ticks(2) });
    const agent = agentWith(model, { maxTurns: 3 });
    await expect(agent.invoke({ messages: "go" }, thread())).rejects.toThrow(MaxTurnsError);
    expect(model.calls).toBe(3);
    expect(results((await agent.getState(thread())).values)).toHaveLength(3);
    expect((await agent.invoke({ messages: "short" }, thread())).messages.at(-1).content).toBe("tock");
  });

  test("a higher limit resumes the thread", async () => {
    const model = cast({ go: ticks(3) });
    const agent = agentWith(model, { maxTurns: 2 });
    await expect(agent.invoke({ messages: "go" }, thread())).rejects.toMatchObject({ code: "MAX_TURNS" });
    await agentWith(model, { maxTurns: 4, checkpointer: agent.checkpointer }).invoke(null, thread());
    expect(model.calls).toBe(4);
  });

  test("holds for each subagent, whose work so far is kept", async () => {
    const model = cast({ go: [[task("long"), task("long", "patient")]], long: [[write("/f", "x")], ...ticks(3)] });
    const subagents = [{ name: "patient", description: "P", maxTurns: 5 }];
    const result = await agentWith(model, { maxTurns: 2, subagents }).invoke({ messages: "go" }, thread());
    expect(texts(result)).toEqual([expect.stringContaining("limit of 2"), "tock"]);
    expect(contents(result)).toEqual({ "/f": "x" });
  });
});

describe("tokenBudget", () => {
  test("pauses before more work, and each resume has a new budget", async () => {
    const model = cast({ go: ticks(6) }, { usage });
    const agent = agentWith(model, { tokenBudget: 25 });
    const paused = await agent.invoke({ messages: "go" }, thread());
    expect(paused.__interrupt__[0].value).toEqual({ reason: "token_budget", tokenBudget: 25, spent: 30 });
    expect([model.calls, results(paused).length]).toEqual([3, 2]);
    expect((await agent.invoke(null, thread())).__interrupt__).toHaveLength(1);
    expect(model.calls).toBe(6);
    const result = await agent.invoke(new Command({ resume: true }), thread());
    expect([result.__interrupt__, model.calls, result.usage.input_tokens]).toEqual([undefined, 7, 56]);
    expect((await agent.replay(thread())).divergence).toBeUndefined();
  });

  test("is shared by parallel subagents, which go on where they stopped", async () => {
    const model = cast({ go: [[task("a"), task("a"), task("a")]], a: ticks(10) }, { usage });
    const agent = agentWith(model, { tokenBudget: 100 });
    let result = await agent.invoke({ messages: "go" }, thread());
    expect(result.__interrupt__).toHaveLength(3);
    expect(model.calls).toBeGreaterThanOrEqual(10);
    expect(model.calls).toBeLessThanOrEqual(12);
    for (let resumes = 0; result.__interrupt__ && resumes < 3; resumes++) result = await agent.invoke(null, thread());
    expect([texts(result), model.calls, result.usage.output_tokens]).toEqual([["tock", "tock", "tock"], 35, 70]);
    expect((await agent.replay(thread())).divergence).toBeUndefined();
  });

  test("charges each subagent's tokens once, a plain graph's too", async () => {
    const model = cast({ go: [[task("a"), task("a", "plain")], ...ticks(5)], a: ticks(1) }, { usage });
    const subagents = [{ name: "plain", description: "P", runnable: createReactAgent({ llm: model, tools: [tick] }) }];
    const paused = await agentWith(model, { tokenBudget: 70, subagents }).invoke({ messages: "go" }, thread());
    expect([paused.__interrupt__[0].value.spent, model.calls]).toEqual([70, 7]);
  });

  test("is not shared between concurrent runs, and is an error where nothing can pause", async () => {
    const agent = agentWith(cast({ short: ticks(2), long: ticks(9) }, { usage }), {
      tokenBudget: 25,
      checkpointer: undefined,
    });
    const done = await Promise.all([1, 2, 3].map(() => agent.invoke({ messages: "short" })));
    expect(done.map((result) => results(result).length)).toEqual([2, 2, 2]);
    await expect(agent.invoke({ messages: "long" })).rejects.toThrow(TokenBudgetError);
  });
});

test.each([{ maxTurns: 0 }, { tokenBudget: "1000" }])("%j is refused", (options) => {
  expect(() => agentWith(cast({}), options)).toThrow(/whole number/);
});
