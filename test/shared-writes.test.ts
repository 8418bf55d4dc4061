import { join } from "node:path";
import { setImmediate as aMoment, setTimeout as sleep } from "node:timers/promises";
import {
  Command,
  createDeepAgent,
  createReactAgent,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  Send,
  SqliteSaver,
  START,
  StateGraph,
  ToolNode,
  task,
  tool,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { calls, gate, tempDir, thread } from "./support.ts";

const GO = { messages: "Go" };

function openFile() {
  const path = join(tempDir(), "runs.db");
  const [checkpointer, other] = [new SqliteSaver(path), new SqliteSaver(path)];
  onTestFinished(() => Promise.all([checkpointer.close(), other.close()]));
  /** What a crash at this very instant would leave. */
  const stored = () => other.driver.read("t", "", 0).frames.map((frame) => JSON.parse(frame));
  return { checkpointer, other, stored };
}

async function saverOf(frames) {
  const saver = new MemorySaver();
  await saver.importThread({ glassgraph: 1, threadId: "t", frames });
  return saver;
}

const nextIn = async (frames) => (await (await saverOf(frames)).read("t")).head.entry.next.map(({ node }) => node);

/** A model that makes one call a turn, and then answers. It never waits. */
const calling = (turns, callAt, onRequest = () => {}) =>
  scriptedModel(({ messages }) => {
    const turn = (messages.length - 1) / 2;
    onRequest(turn);
    return turn < turns ? calls(callAt(turn)) : "Done";
  });

const write = (turn) => ["write_file", { file_path: `/${turn}.txt`, content: `text ${turn}` }];

test.each([
  ["a tool", (turn) => ["work", { turn }], 3],
  ["a write to the state's files", write, 1],
])("a turn with %s takes no more writes than it must", async (_, callAt, writes) => {
  const { checkpointer, stored } = openFile();
  const counts = [];
  const model = calling(10, callAt, () => counts.push(stored().length));
  await createDeepAgent({ model, tools: [tool(() => "ok", { name: "work" })], checkpointer }).invoke(GO, thread());
  // A pause for timers may add a write to any one turn.
  expect(Math.min(...counts.slice(1).map((count, turn) => count - counts[turn]))).toBe(writes);
});

test("a crash inside any model call, tool or router repeats no reply and no tool that had finished", async () => {
  const callAt = (turn) => [["charge", { turn }], write(turn), ["look", { turn }]][turn % 3];
  function agentOn(checkpointer, log, look = () => {}) {
    const working = (name) => (turn) => {
      look();
      log.push(`${name} ${turn}`);
      return "ok";
    };
    const tools = [
      tool(({ turn }) => working("charge")(turn), { name: "charge" }),
      tool(({ turn }) => working("look")(turn), { name: "look", idempotent: true }),
    ];
    const { builder } = createDeepAgent({ model: calling(6, callAt, working("reply")), tools });
    for (const node of ["agent", "tools", "files"]) builder.addConditionalEdges(node, () => look() ?? [], []);
    return builder.compile({ checkpointer });
  }
  const { checkpointer, stored } = openFile();
  const [log, crashes] = [[], []];
  const crash = () => void crashes.push({ frames: stored(), finished: [...log] });
  const whole = await agentOn(checkpointer, log, crash).invoke(GO, thread());

  expect(crashes).toHaveLength(24);
  for (const { frames, finished } of crashes) {
    const again = [];
    const { messages, files } = await agentOn(await saverOf(frames), again).invoke(null, thread());
    expect(again.filter((work) => finished.includes(work))).toEqual([]);
    expect(messages).toHaveLength(whole.messages.length);
    expect(Object.keys(files)).toEqual(["/1.txt", "/4.txt"]);
  }
});

test("a step is stored as soon as the run waits", async () => {
  const { checkpointer, other } = openFile();
  const reply = gate();
  const model = scriptedModel(({ messages }) => (messages.length === 1 ? calls(write(0)) : reply.pass()));
  const agent = createDeepAgent({ model, checkpointer });
  const running = agent.invoke(GO, thread());
  await reply.reached;
  await aMoment();
  const { next, values } = await agent.with({ checkpointer: other }).getState(thread());
  expect([next, Object.keys(values.files)]).toEqual([["agent"], ["/0.txt"]]);
  reply.open("Done");
  await running;
});

test("a step is stored when the run stops short after it", async () => {
  const agent = createDeepAgent({ model: calling(5, write), checkpointer: new MemorySaver() });
  await expect(agent.invoke(GO, { ...thread(), recursionLimit: 3 })).rejects.toThrow("limit of 3 steps");
  expect((await agent.getState(thread())).next).toEqual(["files"]);
});

test("the user's own code starts only when the step before it is stored", async () => {
  const { checkpointer, stored } = openFile();
  const seen = [];
  const note = (result) => () => seen.push(stored()) && result;
  const tools = [tool(note("ok"), { name: "look", idempotent: true })];
  const { builder } = createReactAgent({ llm: calling(2, () => ["look"]), tools, prompt: note("Be brief.") });
  builder.addNode("audit", note({})).insertBefore("tools", "audit", { when: ({ messages }) => messages.length > 2 });
  await builder.compile({ checkpointer }).invoke(GO, thread());
  const next = await Promise.all(seen.map(nextIn));
  expect(next.flat()).toEqual(["agent", "tools", "agent", "audit", "tools", "agent"]);
});

test("an idempotent tool starts only when the reply's step is stored", async () => {
  const { checkpointer, stored } = openFile();
  const seen = [];
  const tools = [tool(() => seen.push(stored()), { name: "look", idempotent: true })];
  await createReactAgent({ llm: calling(1, () => ["look"]), tools, checkpointer }).invoke(GO, thread());
  expect(await nextIn(seen[0])).toEqual(["tools"]);
});

test("a subclass of ToolNode counts as the user's own code", async () => {
  const { checkpointer, stored } = openFile();
  let frames = [];
  class Audited extends ToolNode {
    invoke(state) {
      frames = stored();
      return super.invoke(state);
    }
  }
  const { builder } = createReactAgent({ llm: calling(1, () => ["look"]), tools: [] });
  builder.addNode("audited", new Audited([tool(() => "ok", { name: "look" })])).insertBefore("tools", "audited");
  await builder.compile({ checkpointer }).invoke(GO, thread());
  expect(await nextIn(frames)).toEqual(["audited"]);
});

test("a stream's reader hears of a step only when it is stored", async () => {
  const { checkpointer, stored } = openFile();
  const agent = createDeepAgent({ model: calling(3, write), checkpointer });
  for await (const { messages } of agent.stream(GO, { ...thread(), streamMode: "values" })) {
    const { head } = await (await saverOf(stored())).read("t");
    expect(head.state.value.messages.length).toBeGreaterThanOrEqual(messages.length);
  }
  expect.assertions(8);
});

test("a subgraph's last step is stored before its caller goes on", async () => {
  const { checkpointer, stored } = openFile();
  const child = createReactAgent({ llm: scriptedModel(["Done"]), tools: [] });
  let frames = [];
  const caller = async () => {
    await child.invoke(GO);
    frames = stored();
  };
  const graph = new StateGraph(MessagesAnnotation).addNode("caller", caller).addEdge(START, "caller");
  await graph.compile({ checkpointer }).invoke(GO, thread());
  const { checkpoints } = await (await saverOf(frames)).read("t");
  expect([...checkpoints.values()].at(-1).entry).toMatchObject({ ran: ["agent"], next: [] });
});

test("a write that was put off and then fails is the run's error", async () => {
  const checkpointer = new MemorySaver();
  const append = checkpointer.driver.append.bind(checkpointer.driver);
  checkpointer.driver.append = (...args) => !args[3].includes("Wrote") && append(...args);
  const agent = createDeepAgent({ model: calling(5, write), checkpointer });
  await expect(agent.invoke(GO, { ...thread(), recursionLimit: 2 })).rejects.toMatchObject({ code: "LEASE_LOST" });
});

test("a finished call keeps its result when its node runs again, though its schema would now refuse it", async () => {
  const names = [];
  const schema = z.object({ name: z.string().refine((name) => !names.includes(name), "is taken") });
  const tools = [
    tool(({ name }) => names.push(name) && "created", { name: "create", schema }),
    tool(() => interrupt("Sure?"), { name: "ask" }),
  ];
  const llm = scriptedModel([calls(["create", { name: "a" }], ["ask"]), "Done"]);
  const agent = createReactAgent({ llm, tools, checkpointer: new MemorySaver() });
  await agent.invoke(GO, thread());
  const { messages } = await agent.invoke(new Command({ resume: "yes" }), thread());
  expect([names, messages.slice(2, 4).map(({ content }) => content)]).toEqual([["a"], ["created", "yes"]]);
});

/** A saver that lists its writes: true for one that waits for the disk. */
function counting() {
  const checkpointer = new MemorySaver();
  const append = vi.spyOn(checkpointer.driver, "append");
  return { checkpointer, writes: () => append.mock.calls.map((call) => call[4]) };
}

const fanOut = (count, node, checkpointer) =>
  new StateGraph(MessagesAnnotation)
    .addNode("work", node)
    .addConditionalEdges(START, () => Array.from({ length: count }, (_, n) => new Send("work", n)))
    .compile({ checkpointer });

test.each([
  ["that wait", async (n) => n],
  ["that do not", (n) => n],
])("a hundred parallel tasks %s share their writes", async (_, work) => {
  const { checkpointer, writes } = counting();
  const node = () => Promise.all(Array.from({ length: 100 }, (_, n) => task("work", work)(n))).then(() => ({}));
  await fanOut(1, node, checkpointer).invoke(GO, thread());
  expect(writes().length).toBeLessThan(5);
});

test("parallel nodes share one sync, though each gets to it in its own time", async () => {
  const { checkpointer, writes } = counting();
  async function node(n) {
    for (let ticks = 0; ticks < n * 10; ticks++) await null;
    await task("pay", () => n, { once: true })();
  }
  await fanOut(20, node, checkpointer).invoke(GO, thread());
  expect(writes().filter(Boolean)).toEqual([true]);
});

/** A saver that calls `before` ahead of the write that holds `text`. */
function pausingAt(text, before) {
  const checkpointer = new MemorySaver();
  const append = checkpointer.driver.append.bind(checkpointer.driver);
  checkpointer.driver.append = async (...args) => {
    if (args[3].includes(text)) await before();
    return append(...args);
  };
  return checkpointer;
}

test("parallel nodes whose write fails each end with its error on the stream", async () => {
  const checkpointer = pausingAt('"result"', () => Promise.reject(new Error("disk full")));
  const errors = [];
  async function read() {
    const chunks = fanOut(2, () => ({}), checkpointer).stream(GO, { ...thread(), streamMode: "tasks" });
    for await (const chunk of chunks) if ("result" in chunk) errors.push(chunk.error.message);
  }
  await expect(read()).rejects.toThrow("disk full");
  expect(errors).toEqual(["disk full", "disk full"]);
});

test("a parallel node that finishes after an abort in a slow write does not run again", async () => {
  const aborter = new AbortController();
  const checkpointer = pausingAt("receipt", () => aborter.abort() ?? sleep(30));
  const finish = vi.fn();
  const node = (n) => (n === 0 ? task("pay", () => "receipt")().then(finish) : {});
  const graph = fanOut(2, node, checkpointer);
  await expect(graph.invoke(GO, { ...thread(), signal: aborter.signal })).rejects.toThrow("abort");
  await graph.invoke(null, thread());
  expect(finish).toHaveBeenCalledOnce();
});
