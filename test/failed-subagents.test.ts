import { setTimeout as sleep } from "node:timers/promises";
import {
  Annotation,
  Command,
  collectResults,
  createDeepAgent,
  effectsAtFailure,
  filesField,
  handoversField,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  task as recorded,
  START,
  StateGraph,
  subagentNode,
  tool,
} from "glassgraph";
import { describe, expect, test } from "vitest";
import { cast, contents, edit, task, texts, write } from "./delegation.js";
import { calls, gate, thread } from "./support.js";

const usage = { input_tokens: 100, output_tokens: 0 };
const stateWith = (fields) => Annotation.Root({ ...MessagesAnnotation.spec, files: filesField, ...fields });
const subagent = (name, runnable) => ({ name, description: name, runnable });

/** `hold` stays under way until its run stops. Once it is, and all else has settled, `bad` fails its agent. */
function trap(hold = (signal) => sleep(60_000, undefined, { signal })) {
  const held = gate();
  const sprung = held.opened.then(() => sleep(50));
  const begin = (_, { signal }) => held.open() ?? hold(signal);
  const bad = () => sprung.then(() => new Command({ update: { nope: 1 } }));
  return { sprung, begin, tools: [tool(begin, { name: "hold" }), tool(bad, { name: "bad" })] };
}

/** Runs an agent that hands "lead" to that subagent, and sees that a saved thread replays. */
async function delegateTo(lead, model, checkpointer, { files, tools } = {}) {
  const agent = createDeepAgent({ model, tools, subagents: [subagent("lead", lead)], checkpointer });
  const result = await agent.invoke({ messages: "go", files }, thread());
  if (checkpointer) expect((await agent.replay(thread())).divergence).toBeUndefined();
  return result;
}

const go = [[task("lead", "lead")]];

describe.each([
  ["with a checkpointer", () => new MemorySaver()],
  ["without one", () => undefined],
])("a subagent that fails while its own subagents run, %s,", (_, saver) => {
  test("hands on every file and token, and names the files", async () => {
    const scripts = {
      go,
      lead: [[task("slow"), task("quick"), write("/lead", "1"), ["bad"]]],
      slow: [[edit("/shared", "one", "ONE")], [write("/slow", "2"), ["hold"]]],
      quick: [[edit("/shared", "two", "TWO"), write("/quick", "3")]],
    };
    const model = cast(scripts, { usage });
    const lead = createDeepAgent({ model, tools: trap().tools });
    const result = await delegateTo(lead, model, saver(), { files: { "/shared": "one\ntwo" } });

    expect(contents(result)).toEqual({ "/shared": "ONE\nTWO", "/lead": "1", "/slow": "2", "/quick": "3" });
    expect(texts(result)).toEqual([expect.stringMatching(/changed \/shared, \/lead, \/slow, \/quick.*nope/s)]);
    expect(result.usage.input_tokens).toBe(100 * model.requests.length);
  });

  test.each(["slow quick", "quick slow"])("merges in call order: %s", async (order) => {
    const [first, second] = order.split(" ");
    const model = cast({
      go,
      lead: [[task(first), task(second), ["bad"]]],
      slow: [[write("/r", "slow")], [["hold"]]],
      quick: [[write("/r", "quick")]],
    });
    const result = await delegateTo(createDeepAgent({ model, tools: trap().tools }), model, saver());
    expect(contents(result)).toEqual({ "/r": first, "/r.conflict-1": second });
  });

  test("keeps its own work if one of them holds what is no file yet", async () => {
    const { begin, tools } = trap();
    const draft = new StateGraph(stateWith({ files: Annotation() }))
      .addNode("start", () => ({ files: { "/draft": { pending: true } } }))
      .addNode("finish", (_, config) => recorded("hold", () => begin(_, config))())
      .addEdge(START, "start")
      .addEdge("start", "finish")
      .compile();
    const model = cast({ go, lead: [[write("/lead", "1")], [task("draft", "draft"), ["bad"]]] });
    const lead = createDeepAgent({ model, tools, subagents: [subagent("draft", draft)] });
    const result = await delegateTo(lead, model, saver());
    expect([contents(result), texts(result)]).toEqual([{ "/lead": "1" }, [expect.stringContaining("nope")]]);
  });

  test("hands on their files though it is built by hand", async () => {
    const { sprung, tools } = trap();
    const model = cast({ go, slow: [[write("/slow", "1")], [["hold"]]] });
    const lead = new StateGraph(stateWith({ handovers: handoversField }))
      .addNode("agent", () => ({ messages: { role: "assistant", ...calls(task("slow", "slow")) } }))
      .addNode("slow", subagentNode(createDeepAgent({ model, tools, name: "slow" })))
      .addNode("check", () => sprung.then(() => Promise.reject(new Error("Snap"))))
      .addNode("collect", collectResults)
      .addEdge(START, "agent")
      .addEdge("agent", "slow")
      .addEdge("agent", "check")
      .addEdge("slow", "collect");
    expect(contents(await delegateTo(lead.compile(), model, saver()))).toEqual({ "/slow": "1" });
  });
});

test("the files of a subagent that waits for an answer are handed on too", async () => {
  const model = cast({ go, lead: [[task("slow"), ["bad"]]], slow: [[write("/slow", "2")], [["hold"]]] });
  const lead = createDeepAgent({ model, tools: trap(() => interrupt("?")).tools });
  expect(contents(await delegateTo(lead, model, new MemorySaver()))).toEqual({ "/slow": "2" });
});

test("a tool that ends only after its agent was given up does not make the replay diverge", async () => {
  const late = gate();
  const { tools } = trap(() => late.opened.then(() => new Command({ update: { files: { "/late": "2" } } })));
  const model = cast({
    go: [...go, [["release"]]],
    lead: [[task("slow"), ["bad"]]],
    slow: [[write("/slow", "1")], [["hold"]]],
  });
  const release = tool(() => late.open() ?? sleep(50), { name: "release" });
  const result = await delegateTo(createDeepAgent({ model, tools }), model, new MemorySaver(), { tools: [release] });
  expect(contents(result)).toEqual({ "/slow": "1" });
});

test("two subagents that fail with one and the same error each hand on their files", async () => {
  const outage = sleep(100).then(() => Promise.reject(new Error("Down")));
  const failing = (path) => [[write(path, "1")], () => outage];
  const model = cast({ go: [[task("a"), task("b")]], a: failing("/a"), b: failing("/b") });
  expect(contents(await createDeepAgent({ model }).invoke({ messages: "go" }))).toEqual({ "/a": "1", "/b": "1" });
});

test("a subgraph without a checkpointer does not hold on to the results of its tasks", async () => {
  const graphOf = (node) => new StateGraph(stateWith()).addNode("node", node).addEdge(START, "node").compile();
  const pager = graphOf(() => recorded("page", () => "text")().then(() => Promise.reject(new Error("Snap"))));
  const kept = [];
  await graphOf(() => pager.invoke({}).catch((error) => void kept.push(effectsAtFailure(error)))).invoke({});
  expect(kept).toEqual([[]]);
});
