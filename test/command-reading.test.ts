import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import {
  Annotation,
  createReactAgent,
  END,
  interrupt,
  RemoveMessage,
  SqliteSaver,
  START,
  StateGraph,
  tool,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { glassgraph } from "./command-support";
import { calls, tempDir, thread } from "./support";

function database() {
  const db = join(tempDir(), "runs.db");
  const checkpointer = SqliteSaver.fromConnString(db);
  onTestFinished(() => checkpointer.close());
  return { db, checkpointer };
}

/** Steps: 0 START, 1 agent, 2 tools (which calls a subagent), 3 agent. */
async function weatherRun(forecast = "sunny") {
  const { db, checkpointer } = database();
  const usage = { input_tokens: 100, output_tokens: 7 };
  const expert = createReactAgent({ llm: scriptedModel([{ content: forecast, usage }]), tools: [], name: "expert" });
  const weather = tool(async () => (await expert.invoke({ messages: ["Oslo?"] })).messages.at(-1).content, {
    name: "weather",
    description: "The weather in a city",
    schema: { type: "object", properties: { city: { type: "string" } } },
  });
  const llm = scriptedModel([{ ...calls(["weather", { city: "Oslo" }]), usage }, `It is ${forecast}.`]);
  const agent = createReactAgent({ llm, tools: [weather], prompt: "Be brief.", checkpointer });
  const result = await agent.invoke({ messages: ["How is Oslo?"] }, thread());
  return { db, checkpointer, agent, result };
}

const merged = Annotation({ reducer: (a, b) => ({ ...a, ...b }), default: () => ({}) });

/** Steps: 1 draft, 2 left and right in parallel, 3 review, which asks. */
async function draftRun() {
  const { db, checkpointer } = database();
  const graph = new StateGraph(Annotation.Root({ text: Annotation(), notes: merged, extra: Annotation() }))
    .addNode("draft", () => ({ text: "one\ntwo\nthree\n", notes: { first: 1 }, extra: new Map([["big", 10n]]) }))
    .addNode("left", () => ({ text: "one\n2\nthree\n", notes: { left: 1 } }))
    .addNode("right", () => ({ notes: { right: 1 } }))
    .addNode("review", () => ({ text: interrupt("Publish?") }))
    .addEdge(START, "draft")
    .addEdge("draft", "left")
    .addEdge("draft", "right")
    .addEdge(["left", "right"], "review")
    .addEdge("review", END)
    .compile({ checkpointer });
  await graph.invoke({}, thread());
  return { db, graph };
}

describe("threads and history", () => {
  test("threads tells each thread's status, tokens and task", async () => {
    const { db, agent } = await weatherRun();
    await expect(agent.invoke({ messages: ["Again"] }, thread("broken"))).rejects.toThrow();
    const { json } = await glassgraph(["threads", db, "--json"]);
    expect(json).toMatchObject([
      { threadId: "broken", status: "failed", title: "Again" },
      { threadId: "t", status: "done", step: 3, tokens: { input: 200, output: 14 }, title: "How is Oslo?" },
    ]);
    expect((await glassgraph(["threads", db, "-n", "1"])).out).toMatch(/broken +failed.*\n1 older thread left out/);
  });

  test("history shows a subagent's steps in place, and their ids reach them", async () => {
    const { db } = await weatherRun();
    const { out } = await glassgraph(["history", db, "t"]);
    expect(out).toMatch(/^1 +@\d+ +agent .* 107 +assistant: weather\(\{"city":"Oslo"\}\)$/m);
    const [, id] = /(@\d+) +expert › agent .*assistant: sunny/.exec(out);
    const { json } = await glassgraph(["show", db, "t", "--step", id, "--request", "--json"]);
    expect(json[0].request.messages).toMatchObject([{ content: "Oslo?" }]);
  });

  test("history ends with the step that waits, and keeps one that new input abandoned", async () => {
    const { db, graph } = await draftRun();
    expect((await glassgraph(["history", db, "t"])).out).toMatch(/^3 .* review .* waits for an answer: Publish\?\n$/m);
    await graph.invoke({}, thread());
    const { json } = await glassgraph(["history", db, "t", "--json"]);
    const unfinished = json.filter(({ kind }) => kind === "unfinished");
    expect(unfinished.map(({ step, interrupts }) => [step, interrupts.length])).toEqual([
      [3, 0],
      [7, 1],
    ]);
  });

  test("a branch is read by its name", async () => {
    const { db, graph } = await draftRun();
    const { json } = await glassgraph(["show", db, "t", "-s", "1", "--json"]);
    await graph.updateState({ configurable: { thread_id: "t", checkpoint_id: `${json.id}` } }, { text: "other" });
    expect((await glassgraph(["show", db, "t", "-k", "text"])).out).toBe("other\n");
    expect((await glassgraph(["show", db, "t", "-k", "text", "-b", "main"])).out).toBe("one\n2\nthree\n\n");
  });
});

describe("show, diff and blame", () => {
  test("show gives the state that the run gave, and the exact request", async () => {
    const { db, result } = await weatherRun();
    expect((await glassgraph(["show", db, "t", "--json"])).json.values).toEqual(result);
    const [call] = (await glassgraph(["show", db, "t", "--request", "--json"])).json;
    expect(call).toMatchObject({ step: 3, reply: { content: "It is sunny." } });
    expect(call.request).toMatchObject({ system: "Be brief.", messages: result.messages.slice(0, 3) });
    expect(call.request.tools[0].name).toBe("weather");
  });

  test("values that JSON lacks are shown, not dropped", async () => {
    const { db } = await draftRun();
    expect((await glassgraph(["show", db, "t", "-k", "extra", "--json"])).json).toEqual([["big", "10"]]);
  });

  test("diff shows changed lines, and compares any two steps or requests", async () => {
    const { db } = await draftRun();
    expect((await glassgraph(["diff", db, "t"])).out).toMatch(/changed text\n.*@@.*\n +one\n +-two\n +\+2\n/);
    const { json } = await glassgraph(["diff", db, "t", "--from", "2", "--step", "1", "--json"]);
    expect(json).toContainEqual({ kind: "removed", path: ["notes", "right"], before: 1 });
    const requests = await glassgraph(["diff", (await weatherRun()).db, "t", "--request", "--json"]);
    expect(requests.json.map(({ kind, path }) => `${kind} ${path}`)).toEqual(["added messages,1", "added messages,2"]);
  });

  test("blame tells parallel nodes apart", async () => {
    const { db } = await draftRun();
    const rows = async (...args) =>
      (await glassgraph(["blame", db, "t", ...args, "--json"])).json.map(
        (row) => `${row.path} ${row.step} ${row.nodes}`,
      );
    expect((await rows()).sort()).toEqual(["extra 1 draft", "notes 2 left,right", "text 2 left"]);
    expect((await rows("-k", "notes")).slice(1)).toEqual([
      "notes,first 1 draft",
      "notes,left 2 left",
      "notes,right 2 right",
    ]);
  });

  test("blame follows a message when an earlier one is removed or edited", async () => {
    const { db, agent, result } = await weatherRun();
    const [question, reply, answer] = result.messages;
    await agent.updateState(thread(), { messages: [new RemoveMessage({ id: question.id })] });
    await agent.updateState(thread(), { messages: [{ ...answer, content: "rainy" }] });
    const { json } = await glassgraph(["blame", db, "t", "-k", "messages", "--json"]);
    expect(json.map(({ step }) => step)).toEqual([5, 1, 5, 3]);
    expect((await glassgraph(["blame", db, "t", "-m", reply.id])).out).toMatch(/messages\[0\] +1 +@\d+ +agent/);
  });
});

test("blame follows items and fields through a random run of reorderings", async () => {
  const { db, checkpointer } = database();
  const shuffles = fc.sample(fc.shuffledSubarray([..."abcdefgh"], { minLength: 6 }), { seed: 7, numRuns: 40 });
  const expected = new Map();
  let step = 0;
  const graph = new StateGraph(Annotation.Root({ list: Annotation(), record: Annotation() }))
    .addNode("stir", ({ list = [] }) => {
      const ids = shuffles[step++];
      const items = ids.map((id, index) => (index > 0 && list.find((item) => item.id === id)) || { id, step });
      for (const item of items) expected.set(item.id, item.step);
      return { list: items, record: Object.fromEntries(items.map((item) => [item.id, item])) };
    })
    .addEdge(START, "stir")
    .addConditionalEdges("stir", () => (step < shuffles.length ? "stir" : END))
    .compile({ checkpointer });
  await graph.invoke({}, thread());
  for (const key of ["list", "record"]) {
    const { json } = await glassgraph(["blame", db, "t", "-k", key, "--json"]);
    expect(json.slice(1).map(({ step }) => step)).toEqual(shuffles.at(-1).map((id) => expected.get(id)));
  }
});

describe("export, import and prune", () => {
  test("a thread survives export and import, also with a BOM, and no file is replaced unasked", async () => {
    const { db, result } = await weatherRun("\u009b\u202e\u001b");
    const cwd = tempDir();
    const { out } = await glassgraph(["export", db, "t"]);
    await glassgraph(["import", "copy.db", "-", "--thread", "mine"], { cwd, input: `\ufeff${out}\r\n` });
    expect((await glassgraph(["show", "copy.db", "mine", "--json"], { cwd })).json.values).toEqual(result);
    expect((await glassgraph(["import", db, "-"], { input: out })).err).toMatch(/"t" already exists/);
    expect((await glassgraph(["export", db, "t", "-o", db])).err).toMatch(/exists. Add --force/);
  });

  test("a file that ends in .html gets the viewer's page", async () => {
    const { db } = await weatherRun("<script>alert(1)</script>");
    const page = join(tempDir(), "run.html");
    expect((await glassgraph(["export", db, "t", "-o", page])).code).toBe(0);
    expect(readFileSync(page, "utf8")).toMatch(/^<!doctype html>/i);
    expect(readFileSync(page, "utf8")).not.toContain("<script>alert(1)");
  });

  test("prune keeps the latest state, and deletes whole threads only when told to", async () => {
    const { db, result } = await weatherRun();
    expect((await glassgraph(["prune", db, "t", "--keep-last", "2", "--json"])).json.dropped).toBe(3);
    expect((await glassgraph(["show", db, "t", "--json"])).json.values).toEqual(result);
    expect((await glassgraph(["prune", db, "--before", "2999-01-01"])).err).toMatch(/--threads/);
    expect((await glassgraph(["prune", db, "--threads", "--before", "1h", "--json"])).json.deleted).toEqual([]);
    expect((await glassgraph(["prune", db, "--threads", "--before", "2999-01-01", "--json"])).json.deleted).toEqual([
      "t",
    ]);
  });
});

test("reading works while a run holds the thread, and changes nothing", async () => {
  const { db, checkpointer } = database();
  const bytes = () => [db, `${db}-wal`].map((file) => readFileSync(file, "base64"));
  const llm = scriptedModel(async () => {
    const before = bytes();
    const { json } = await glassgraph(["threads", db, "--json"]);
    return `${json[0].status}, unchanged: ${String(before) === String(bytes())}`;
  });
  const { messages } = await createReactAgent({ llm, tools: [], checkpointer }).invoke({ messages: ["Hi"] }, thread());
  expect(messages.at(-1).content).toBe("running, unchanged: true");
});

test.each(["history", "show", "show --request", "diff", "blame -k messages", "show --json", "export"])(
  "recorded escape codes stay text in %s",
  async (line) => {
    const { db } = await weatherRun("\u001b]0;title\u0007 \u009b2J \u202e");
    const [name, ...flags] = line.split(" ");
    const { out } = await glassgraph([name, db, "t", ...flags]);
    expect(out).toContain("\\u001b]0;title\\u0007 \\u009b2J \\u202e");
    expect(out).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  },
);

test.each([
  ["history nope.db t", /nope.db: there is no such file/],
  ["prune nope.db t --keep-last 1", /nope.db: there is no such file/],
  ["threads postgre://me:secret@127.0.0.1/db", /Cannot use a postgre:\/\/ URL. Give/],
  ["threads jdbc:postgresql://127.0.0.1/db?password=secret", /Cannot use a jdbc:postgresql:\/\/ URL. Give/],
  ["threads DATABASE_URL=postgres://me:secret@127.0.0.1/db", /Cannot use a postgres:\/\/ URL.*nothing before it/],
  ["threads Host=127.0.0.1;Password=secret", /Cannot use a list of settings/],
  ["threads DB --db=postgres://me:secret@127.0.0.1/db", /unknown option '--db=postgres:\/\/me@127/],
  ["import nope.db postgres://me:secret@127.0.0.1/db", /no such file.*postgres:\/\/me@127/],
  ["threads notes.txt", /not a SQLite file/],
  ["history DB tt", /no thread "tt". Did you mean "t"\?/],
  ["show DB t --step 9", /no step "9". Give a number from -1 to 3/],
  ["show DB t --step 2 --request", /Step 2 called no model. The last one before it that did is 1/],
  ["show DB t --key mesages", /Did you mean "messages"\?/],
  ["import nope.db notes.txt", /notes.txt is not valid JSON/],
  ["prune DB t --before 2027-02-30", /Give a date such as/],
])("%s fails with one line that names the cause", async (line, cause) => {
  const { db } = await weatherRun();
  const cwd = tempDir();
  writeFileSync(join(cwd, "notes.txt"), "These are not the bytes of a database.\n".repeat(9));
  const args = line.split(" ").map((word) => (word === "DB" ? db : word));
  const { code, err, json } = await glassgraph([...args, "--json"], { cwd });
  expect([code, err.trim().split("\n").length]).toEqual([2, 1]);
  expect(err).toMatch(cause);
  expect(json.error.message).toMatch(cause);
  expect(err + json.error.message).not.toContain("secret");
  expect(existsSync(join(cwd, "nope.db"))).toBe(false);
});

test("every command has --json and an example in its help", async () => {
  const { out, code } = await glassgraph(["--help"]);
  const names = [...out.matchAll(/^ {2}(\w+) \[options\]/gm)].map(([, name]) => name);
  expect([code, names]).toEqual([0, expect.arrayContaining(["threads", "history", "draw"])]);
  for (const name of names) {
    expect((await glassgraph([name, "--help"])).out).toMatch(new RegExp(`--json[^]*Examples:\n  glassgraph ${name}`));
  }
});
