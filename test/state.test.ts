import {
  Annotation,
  Command,
  END,
  HumanMessage,
  MessagesAnnotation,
  messagesStateReducer,
  Overwrite,
  REMOVE_ALL_MESSAGES,
  RemoveMessage,
  Send,
  START,
  StateGraph,
} from "glassgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { chain, fan, Log, logs, saved } from "./graphs.ts";
import { thread } from "./support.ts";

describe("fields", () => {
  test("input passes through the reducers, and without a default the first write seeds the value", async () => {
    const state = Annotation.Root({
      sum: Annotation({ reducer: (a, b) => a + b, default: () => 100 }),
      product: Annotation({ reducer: (a, b) => a * b }),
    });
    const graph = chain({ a: () => ({ sum: 1, product: 3 }) }, state).compile();
    expect(await graph.invoke({ sum: 10, product: 2 })).toEqual({ sum: 111, product: 6 });
  });

  test("Overwrite bypasses the reducer", async () => {
    const graph = chain({ a: () => ({ log: new Overwrite(["fresh"]) }), b: logs("b") }).compile();
    expect((await graph.invoke({ log: ["old"] })).log).toEqual(["fresh", "b"]);
  });

  test("a zod object gives defaults and validates each write", async () => {
    const state = z.object({ name: z.string(), tries: z.number().default(3) });
    expect(
      await chain({ a: () => {} }, state)
        .compile()
        .invoke({ name: "x" }),
    ).toEqual({ name: "x", tries: 3 });
    await expect(
      chain({ a: () => ({ tries: "many" }) }, state)
        .compile()
        .invoke({ name: "x" }),
    ).rejects.toThrow(/"tries" does not fit/);
  });

  test("input and output schemas filter keys", async () => {
    const [input, output] = [{ question: Annotation() }, { answer: Annotation() }].map(Annotation.Root);
    const graph = new StateGraph({ stateSchema: Log, input, output })
      .addNode("a", ({ question, value }) => ({ answer: [question, value], log: ["private"] }))
      .addEdge(START, "a")
      .compile();
    expect(await graph.invoke({ question: "?", value: "kept out" })).toEqual({ answer: ["?", undefined] });
  });

  test("context is checked, read-only, inherited and never stored", async () => {
    const child = chain({
      x: (_, { context }) => ({ log: [context.token.length, Object.isFrozen(context)] }),
    }).compile();
    const builder = new StateGraph(Log, { contextSchema: z.object({ token: z.string() }) });
    const graph = saved(builder.addNode("child", child).addEdge(START, "child"));
    expect((await graph.invoke({}, { ...thread(), context: { token: "s3cret" } })).log).toEqual([6, true]);
    expect(JSON.stringify(await graph.checkpointer.exportThread("t"))).not.toContain("s3cret");
    await expect(graph.invoke({}, { ...thread(), context: { token: 1 } })).rejects.toThrow("contextSchema");
  });

  test("two writes to a key without a reducer are refused", async () => {
    const graph = fan({ a: () => ({ value: 1 }), b: () => ({ value: 2 }) }).compile();
    await expect(graph.invoke({})).rejects.toMatchObject({
      name: "InvalidUpdateError",
      message: expect.stringContaining('"a" and "b"'),
    });
  });
});

describe("nothing is dropped silently", () => {
  test.each([
    ["an update's key", chain({ a: () => ({ lgo: [] }) }), 'unknown key "lgo". Did you mean "log"?'],
    ["a goto", chain({ alpha: () => new Command({ goto: "alpah" }) }), 'Did you mean "alpha"?'],
    ["a route", chain({ alpha: logs(1) }).addConditionalEdges("alpha", () => "alpah"), 'Did you mean "alpha"?'],
    [
      "a Send",
      chain({ alpha: logs(1) }).addConditionalEdges("alpha", () => new Send("alpah", {})),
      'Did you mean "alpha"?',
    ],
    ["a path", chain({ a: logs(1) }).addConditionalEdges("a", () => "yse", { yes: END }), 'Did you mean "yes"?'],
    ["a result that is no update", chain({ a: () => "text" }), "gave a string"],
  ])("not %s", async (_, builder, message) => {
    await expect(builder.compile().invoke({})).rejects.toThrow(message);
  });

  test("not an option", async () => {
    const builder = chain({ a: logs(1) });
    expect(() => builder.compile({ checkPointer: 1 })).toThrow('Did you mean "checkpointer"?');
    await expect(builder.compile().invoke({}, { recursion_limit: 1 })).rejects.toThrow(
      'Did you mean "recursionLimit"?',
    );
    await expect(builder.compile().invoke({}, { thread_id: "t" })).rejects.toThrow("one level down");
  });

  test("compile refuses unknown and unreachable nodes by name", () => {
    expect(() =>
      chain({ alpha: logs(1) })
        .addEdge("alpha", "alpah")
        .compile(),
    ).toThrow(/"alpah".*"alpha"/);
    expect(() =>
      chain({ a: logs(1) })
        .addNode("island", logs(2))
        .compile(),
    ).toThrow('Nothing leads to "island"');
    expect(() => new StateGraph(Log).addNode("a", logs(1)).compile()).toThrow("no entry");
  });
});

describe("state is read-only", () => {
  test.each([
    ["a list", [], (value) => value.push(1)],
    ["a record", { a: { b: 1 } }, (value) => Object.assign(value.a, { b: 2 })],
    ["a Map", new Map(), (value) => value.set(1, 1)],
    ["a Set", new Set([1]), (value) => value.clear()],
    ["a Date", new Date(0), (value) => value.setFullYear(2000)],
    ["a URL", new URL("file:///a"), (value) => value.searchParams.set("a", "b")],
    ["bytes", Uint8Array.of(1), (value) => value.fill(0)],
  ])("changing %s in place is an error, and changes nothing", async (_, value, change) => {
    const graph = saved(chain({ a: (state) => void change(state.value) }));
    await expect(graph.invoke({ value }, thread())).rejects.toThrow(/"a" changed state in place/);
    expect((await graph.getState(thread())).values.value).toEqual(value);
  });

  test("to a reducer too", async () => {
    const state = Annotation.Root({ xs: Annotation({ reducer: (xs, x) => xs.push(x) && xs, default: () => [] }) });
    await expect(
      chain({ a: () => ({ xs: 1 }) }, state)
        .compile()
        .invoke({}),
    ).rejects.toThrow(/reducer of "xs"/);
  });

  test("but the caller's input stays free, and so does a result's list", async () => {
    const input = { value: { list: [1] } };
    const graph = saved(chain({ a: logs(1) }));
    const result = await graph.invoke(input, thread());
    input.value.list.push(2);
    result.log.push(2);
    expect((await graph.getState(thread())).values).toEqual({ log: [1], value: { list: [1] } });
  });
});

describe("the messages reducer", () => {
  const after = async (...updates) => {
    const nodes = Object.fromEntries(updates.map((messages, index) => [`n${index}`, () => ({ messages })]));
    const { messages } = await chain(nodes, MessagesAnnotation).compile().invoke({});
    return messages.map(({ role, content }) => `${role}: ${content}`);
  };
  const said = (id, content) => new HumanMessage({ id, content });

  test("takes strings, tuples and role objects, one or many", async () => {
    expect(await after("a", [["ai", "b"], { role: "system", content: "c" }])).toEqual([
      "user: a",
      "assistant: b",
      "system: c",
    ]);
  });

  test("replaces a known id in place, and removes", async () => {
    const both = [said("1", "a"), said("2", "b")];
    expect(await after(both, said("1", "c"))).toEqual(["user: c", "user: b"]);
    expect(await after(both, new RemoveMessage({ id: "1" }))).toEqual(["user: b"]);
    expect(await after(both, [new RemoveMessage({ id: REMOVE_ALL_MESSAGES }), "d"])).toEqual(["user: d"]);
    await expect(after(both, new RemoveMessage({ id: "3" }))).rejects.toThrow('"3"');
  });
});

test("a graph takes its schemas in each of LangGraph's ways", async () => {
  const context = z.object({ token: z.string().default("none") });
  for (const args of [[Log, context], [Log, { context }], [{ state: Log, context }]]) {
    const builder = new StateGraph(...args).addNode("a", (_, config) => ({ value: config.context.token }));
    expect((await builder.addEdge(START, "a").compile().invoke({})).value).toBe("none");
  }
});

test.each(["a", ["user", "a"], { role: "user", content: "a" }])(
  "messages without a default may start as %j",
  async (first) => {
    const state = Annotation.Root({ messages: Annotation({ reducer: messagesStateReducer }) });
    const { messages } = await chain({ b: () => ({ messages: "b" }) }, state)
      .compile()
      .invoke({ messages: first });
    expect(messages.map(({ content }) => content)).toEqual(["a", "b"]);
  },
);
