import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import {
  Annotation,
  Command,
  createDeepAgent,
  createReactAgent,
  FilesystemBackend,
  forkRun,
  interrupt,
  Send,
  START,
  StateGraph,
  task,
  tool,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { describe, expect, test, vi } from "vitest";
import { glassgraph } from "./command-support";
import { calls, tempDir, thread } from "./support";
import { CHROMIUM, database, demoRun, open, view } from "./viewer-support";

const plainTool = (name, run) => tool(run, { name, description: name, schema: { type: "object" }, idempotent: true });

async function exported(db, id = "t") {
  const { out, code } = await glassgraph(["export", db, id, "--html"]);
  expect(code).toBe(0);
  const file = join(tempDir(), "run.html");
  writeFileSync(file, out);
  return { url: pathToFileURL(file).href, size: out.length };
}

async function longRun(turns) {
  const { db, checkpointer } = database();
  let turn = 0;
  const llm = scriptedModel(() => (++turn < turns ? calls(["count", { turn }]) : "Counted."));
  const agent = createReactAgent({ llm, tools: [plainTool("count", ({ turn }) => `result ${turn}.`)], checkpointer });
  await agent.invoke({ messages: ["Count."] }, { ...thread(), recursionLimit: turns * 2 });
  return db;
}

describe.skipIf(!CHROMIUM)("the viewer's page", () => {
  test("shows each step's calls, diff, request, files, todos, approval and place in the graph", async () => {
    const { db } = await demoRun();
    const { page, at, row, tab, text, texts } = await open((await view(db)).url);
    await at("agent", 16);
    await text(".about").toMatch(/done.*29 steps.*tokens in/);
    expect(await page.getByRole("button", { name: /Replay|Fork|Edit reply/ }).count()).toBe(0);

    await row("edit_file /src/retry.ts");
    await at("files, todos", 7);
    await texts(".box[aria-current=true] > title").toEqual(expect.arrayContaining(["files", "todos"]));
    await texts(".box.untaken > title").toEqual(expect.arrayContaining(["approve", "tools"]));
    await text(".box.taken").toContain("agent×3");
    await texts(".overview [data-status=in_progress]").toEqual(["Fix it and run the tests"]);
    await text(".changes").toContain("todos[2].statuspending→in_progress");

    await tab("Files");
    await text(".panel .chip").toBe("edited");
    await texts(".diff .removed").toEqual(["-    const key = crypto.randomUUID();"]);
    await tab("Conversation");
    await texts(".turn.new h4").toEqual(["edit_fileresult", "write_todosresult"]);

    await page.keyboard.press("]");
    await tab("Request");
    await text("section[aria-label='Changed since step 6'] .path").toBe("+messages[6]\n+messages[7]\n+messages[8]");
    await page.getByRole("button", { name: /^System/ }).click();
    await text("section[aria-label='Whole request']").toContain("You are the engineer on call");

    await tab("Step");
    await row("answer: approve");
    await text(".card.answered").toMatch(/deploy.*production.*approved/);
  });

  test("moves by keyboard, scrubber, search and link, and opens subagents in place", async () => {
    const { db } = await demoRun();
    const { page, at, row, press, text, texts } = await open((await view(db)).url, {
      permissions: ["clipboard-read", "clipboard-write"],
    });
    await at("agent", 16);
    const keys = [
      ["Home", "input", 0],
      ["Shift+ArrowRight", "agent", 10],
      ["[", "agent", 8],
      ["ArrowLeft", "files, todos", 7],
    ];
    for (const [key, title, number] of keys) {
      await page.keyboard.press(key);
      await at(title, number);
    }
    await page.getByRole("slider").fill("4");
    await at("code, logs", 4);
    await page.keyboard.press("i");
    await page.keyboard.press("ArrowRight");
    await at("codeagent", 1);
    await text(".overview h2").toContain("Graphcode");
    await page.keyboard.press("o");
    await at("code, logs", 4);
    await text(".list").not.toContain("grep gateway.charge");
    await row("Find last night's");
    await text(".list").toMatch(/called 2 subagents.*write_file \/notes\/orders.md.*collect/);

    await page.keyboard.press("/");
    await page.keyboard.type("ORD_8812");
    await texts(".row b").toEqual(["logs › tools"]);
    await page.keyboard.press("Enter");
    await text(".card mark").toBe("ord_8812");

    await press("Copy a link to this step");
    const linked = await open(await page.evaluate(() => navigator.clipboard.readText()));
    await linked.at("logstools", 2);
  });

  test("lists threads and branches, follows a link to another branch, and fits a phone", async () => {
    const { db, agent } = await demoRun();
    const history = [];
    for await (const snapshot of agent.getStateHistory(thread())) history.push(snapshot);
    const { config } = history.find(({ next }) => next[0] === "approve");
    const approval = { decisions: [{ type: "reject", message: "Not today." }] };
    await agent.invoke(null, (await forkRun(agent, config, { branch: "held", approval })).config);
    await agent.invoke({ messages: ["Another question."] }, thread("other"));

    const { url } = await view(db, "t");
    const { page, at, row, tab, text, texts } = await open(url);
    await texts(".branches .branches b").toEqual(["held"]);
    await row("answer: reject");
    await text(".card").toMatch(/deploy.*rejected.*Not today/);
    await page.goto(`${url}&step=${history[0].config.configurable.checkpoint_id}`);
    await texts(".branches [aria-current=true] b").toEqual(["main"]);
    await texts(".summary h2").toContain("Graph");
    await page.goto(`${url}&step=99999`);
    await text(".notice").toContain("no step @99999");

    await page.keyboard.press("t");
    await text("#threads a").toMatch(/otherpausedAnother question.*\ntdoneSome orders/);
    await page.keyboard.type("oth");
    await texts("#threads a b").toEqual(["other"]);
    await page.keyboard.press("Enter");
    await text(".card").toMatch(/Waiting for approval.*--graph/);

    await page.setViewportSize({ width: 360, height: 700 });
    await tab("List");
    await row("run_tests payments");
    await tab("Graph");
    await at("tools", 9);
    await texts(".box[aria-current=true] > title").toEqual(["tools"]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  });

  test("a run that has just begun is never shown as stopped", async () => {
    const { db, checkpointer } = database();
    const gates = [];
    const wait = plainTool("wait", () => new Promise((resolve) => gates.push(resolve)));
    const llm = scriptedModel(["Hello.", calls(["wait"]), "Finished."]);
    const agent = createReactAgent({ llm, tools: [wait], checkpointer });
    await agent.invoke({ messages: ["Hi."] }, thread());
    const { page, at, text } = await open((await view(db)).url);
    await text(".status").toBe("done");
    // The next poll of the list never comes back, so the page must ask when it sees the new steps.
    await new Promise((held) => page.route("**/api/threads", held, { times: 1 }));

    const running = agent.invoke({ messages: ["Go."] }, thread());
    await at("tools", 5);
    expect(await page.locator(".status").textContent()).toBe("running");
    gates[0]("done");
    await running;
    await text(".status").toBe("done");
  });

  test("follows a live run until the reader moves, and starts again when the thread is rewritten", async () => {
    const { db, checkpointer } = database();
    await checkpointer.listThreads();
    const { page, at, press, text } = await open((await view(db)).url);
    await text(".empty").toContain("No threads yet");

    const gates = [];
    const wait = plainTool("wait", () => new Promise((resolve) => gates.push(resolve)));
    const llm = scriptedModel([calls(["wait"]), calls(["wait"]), "Finished."]);
    const running = createReactAgent({ llm, tools: [wait], checkpointer }).invoke({ messages: ["Go."] }, thread());
    await at("tools", 2);
    await text(".status").toBe("running");
    gates[0]("first");
    await at("tools", 4);

    await press("Follow");
    gates[1]("second");
    await running;
    await text(".status").toBe("done");
    await text(".card .result").toBe("second");
    await page.keyboard.press("f");
    await at("agent", 5);

    await checkpointer.pruneThread("t", { keepLast: 2 });
    await text(".about").toContain("2 steps");
  });

  test("shows files on disk, a summary's effect on the request, and a failure", async () => {
    const { db, checkpointer } = database();
    const replies = [
      calls(["write_file", { file_path: "/a.txt", content: "one\r\n" }]),
      calls(["edit_file", { file_path: "/a.txt", old_string: "one", new_string: "two" }]),
      "word ".repeat(16_000),
    ];
    const model = scriptedModel(({ tools }) => (tools.length === 0 ? "The gist." : replies.shift()), {
      contextWindow: 20_000,
    });
    const agent = createDeepAgent({ model, backend: new FilesystemBackend({ rootDir: tempDir() }), checkpointer });
    await agent.invoke({ messages: ["Write."] }, thread());
    await expect(agent.invoke({ messages: ["Again."] }, thread())).rejects.toThrow("no reply");

    const { row, tab, text, texts } = await open((await view(db)).url);
    await text(".card.failed").toMatch(/agent threw Error.*no reply/);
    await tab("Request");
    await text("section[aria-label='Changed since step 5']").toMatch(/the prefix changed.*The gist/s);
    await tab("Files");
    await row("write_file /a.txt");
    await texts(".diff .added").toEqual(["+one"]);
    await row("edit_file /a.txt");
    await texts(".diff .added").toEqual(["+one", "+two"]);
  });

  test("shows a hand-built graph's sends, tasks, retries and subgraph", async () => {
    const { db, checkpointer } = database();
    const State = Annotation.Root({ total: Annotation({ reducer: (a, b) => a + b, default: () => 0 }) });
    const inner = new StateGraph(State).addNode("bump", () => ({ total: 100 })).addEdge(START, "bump");
    let attempts = 0;
    const square = async ({ n }) => {
      if (n === 3 && attempts++ === 0) throw new Error("A passing fault.");
      return { total: await task("multiply", () => n * n)() };
    };
    await new StateGraph(State)
      .addNode("square", square, { retryPolicy: { initialInterval: 1 } })
      .addNode("constructor", inner.compile())
      .addConditionalEdges(START, () => [2, 3].map((n) => new Send("square", { n })), ["square"])
      .addEdge("square", "constructor")
      .compile({ checkpointer })
      .invoke({}, thread());

    const { page, at, row, text } = await open((await view(db)).url);
    await page.getByRole("button", { name: /^Open constructor/ }).click();
    await at("constructorinput", 0);
    await row("square×2");
    await text(".card.failed").toBe("square threw Errortried againA passing fault.");
    await text(".changes").toContain("total0→13");
    await text("section[aria-label='Sent to its tasks']").toMatch(/n2.*n3/);
    await page
      .getByRole("button", { name: /multiply/ })
      .last()
      .click();
    await text("section[aria-label='Other recorded effects']").toContain("result9");
  });

  test("the waterfall leaves out the time spent waiting for an answer", async () => {
    const { db, checkpointer } = database();
    vi.useFakeTimers({ toFake: ["Date"] });
    const work = (ms) => () => void vi.advanceTimersByTime(ms);
    const graph = new StateGraph(Annotation.Root({}))
      .addNode("first", work(1000))
      .addNode("ask", () => void interrupt("Go on?"))
      .addNode("second", work(3000))
      .addEdge(START, "first")
      .addEdge("first", "ask")
      .addEdge("ask", "second")
      .compile({ checkpointer });
    await graph.invoke({}, thread());
    vi.advanceTimersByTime(3_600_000);
    await graph.invoke(new Command({ resume: "yes" }), thread()).finally(() => vi.useRealTimers());

    const { page, tab, texts } = await open((await view(db)).url);
    await tab("Waterfall");
    await texts("button.line").toEqual(["input0 ms", "first1.0 s", "ask0 ms", "second3.0 s"]);
    expect(await page.locator(".line i").last().getAttribute("style")).toBe("left: 25%; width: 75%;");
  });

  test("an export needs no server, and recorded text stays text in every view", async () => {
    const { db, checkpointer } = database();
    const markup = `</script><!--<img src=x id=planted>"'&amp;$&\u001b[31m\u202e`;
    const shown = `</script><!--<img src=x id=planted>"'&amp;$&\\u001b[31m\\u202e`;
    const odd = { bytes: Buffer.from("abc"), big: 7n, when: new Date(0), map: new Map([["k", 1]]), [markup]: 1 };
    const model = scriptedModel([
      {
        content: markup,
        ...calls(["write_todos", { todos: [{ content: markup, status: "pending" }] }], ["look", { q: markup }]),
      },
      markup,
    ]);
    const look = plainTool("look", () => [{ type: "image", url: "http://127.0.0.1:1/pixel.png" }]);
    const node = "<b>&amp;\u202e";
    const wire = (graph) => graph.addNode(node, () => ({ odd })).insertBefore("agent", node);
    const middleware = [{ name: "odd", state: { odd: Annotation() }, wire }];
    const id = "</title><i id=planted>";
    const agent = createDeepAgent({ model, systemPrompt: markup, tools: [look], middleware, checkpointer });
    await agent.invoke({ messages: [markup], files: { "/<u id=planted>.txt": markup } }, thread(id));

    const { url } = await exported(db, id);
    const { page, requests, tab, text } = await open(url);
    await text(".picker b").toBe(id);
    await text(".graph").toContain("<b>&amp;");
    await text(".overview .todos").toBe(shown);
    const expected = {
      Step: shown,
      Conversation: "pixel.png",
      Request: shown,
      State: "bytes3 bytesbig7nwhen1970-01-01T00:00:00.000Z",
      Files: "/<u id=planted>.txt",
      Waterfall: `look ${shown}`,
    };
    for (const [name, words] of Object.entries(expected)) {
      await tab(name);
      await text(".panel").toContain(words);
      expect(await page.locator("#planted, img").count()).toBe(0);
      expect(await page.locator("#app").textContent()).not.toContain("\u202e");
    }
    expect(requests).toEqual([url]);
  });

  test("a long thread exports in linear size, and the page draws only what is in sight", async () => {
    const [tiny, small, large] = [
      await exported(await longRun(1)),
      await exported(await longRun(60)),
      await exported(await longRun(600)),
    ];
    expect((large.size - tiny.size) / (small.size - tiny.size)).toBeLessThan(11.5);

    const { page, at, tab, text } = await open(large.url);
    await at("agent", 1199);
    await page.getByRole("slider").fill("800");
    for (const name of ["Step", "Request", "State", "Waterfall", "Conversation"]) {
      await tab(name);
      expect(await page.locator("*").count()).toBeLessThan(1500);
    }
    await text(".turn.new").toContain("result 400.");
    await text(".row[aria-current=true]").toMatch(/^800tools/);
    await page.getByRole("button", { name: /Show earlier/ }).click();
    await text(".panel").toContain("result 375.");
  });
});
