import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { PostgresSaver } from "glassgraph";
import { expect, onTestFinished, test } from "vitest";
import demo, { INPUT } from "../scripts/viewer-demo.js";
import { glassgraph } from "./command-support";
import { postgresTest, postgresUrl } from "./postgres";
import { thread } from "./support";
import { DEMO, demoRun, view } from "./viewer-support";

/** A request to the viewer at `url`, with its token unless `headers` say otherwise. */
async function ask(url, path, { headers = {}, body = undefined } = {}) {
  const { origin, searchParams } = new URL(url);
  const all = { authorization: `Bearer ${searchParams.get("token")}`, ...headers };
  const sent = request(origin + path, { method: body ? "POST" : "GET", headers: all }).end(body);
  const [response] = await once(sent, "response");
  return { status: response.statusCode, headers: response.headers, text: (await response.toArray()).join("") };
}

test("it answers only on loopback, to its own origin, with the token that it printed", async () => {
  const { db } = await demoRun();
  const { url } = await view(db, "--graph", DEMO);
  const { hostname, origin, search, searchParams } = new URL(url);
  expect(hostname).toBe("127.0.0.1");
  const status = async (path, headers, body?) => (await ask(url, path, { headers, body })).status;

  const page = await ask(url, `/${search}`);
  expect(page).toMatchObject({ status: 200, headers: { "x-frame-options": "DENY", "cache-control": "no-store" } });
  expect(page.text).not.toContain(searchParams.get("token"));
  expect(await status("/", {})).toBe(401);
  expect(await status(`/?token=${"x".repeat(32)}`, {})).toBe(401);

  const replay = JSON.stringify({ threadId: "t", checkpointId: "3" });
  for (const [path, body] of [
    ["/api/threads"],
    ["/api/gist?thread=t"],
    ["/api/frames?thread=t"],
    ["/api/replay", replay],
  ]) {
    expect(await status(path, { origin }, body)).toBe(200);
    expect(await status(path, { authorization: "" }, body)).toBe(401);
    expect(await status(path, { authorization: `Bearer ${"x".repeat(32)}` }, body)).toBe(401);
    for (const host of ["example.test", "127.0.0.1.example.test"]) expect(await status(path, { host }, body)).toBe(403);
    for (const other of ["http://example.test", "http://127.0.0.1:1", "null"]) {
      expect(await status(path, { origin: other }, body)).toBe(403);
    }
  }
});

test("without --graph it changes nothing, and Ctrl-C ends it", async () => {
  const { db, checkpointer } = await demoRun({ finished: false });
  await checkpointer.close();
  const before = readFileSync(db);
  const { url, child } = await view(db);
  const body = JSON.stringify({ threadId: "t", checkpointId: "3" });
  for (const action of ["resume", "fork", "replay"]) {
    expect(await ask(url, `/api/${action}`, { body })).toMatchObject({
      status: 403,
      text: expect.stringContaining("--graph"),
    });
  }
  child.kill("SIGINT");
  expect(await once(child, "close")).toEqual([0, null]);
  expect(readFileSync(db).equals(before)).toBe(true);
});

test("it sends only the frames that the page lacks, and refuses what is stale or malformed", async () => {
  const { db, agent } = await demoRun({ finished: false });
  const { url } = await view(db, "--graph", DEMO);
  const [epoch, ...frames] = (await ask(url, "/api/frames?thread=t")).text.split("\n");
  const rest = await ask(url, `/api/frames?thread=t&epoch=${epoch}&from=${frames.length - 1}`);
  expect(rest.text.split("\n")).toEqual([epoch, frames.at(-1)]);

  const paused = await agent.getState(thread());
  const refusals = await Promise.all([
    ask(url, "/api/frames?thread=t&from=-1"),
    ask(url, "/api/resume", { body: "{" }),
    ask(url, "/api/resume", { body: JSON.stringify({ threadId: "t", checkpointId: "3" }) }),
    ask(url, "/api/fork", { body: JSON.stringify({ threadId: "t", checkpointId: "3", branch: "main" }) }),
  ]);
  expect(refusals.map(({ status, text }) => `${status} ${text}`)).toEqual([
    expect.stringMatching(/^400 from must be/),
    expect.stringMatching(/^400 Send JSON/),
    expect.stringMatching(/^400 The thread has moved on/),
    expect.stringMatching(/^400 A branch cannot be called "main"/),
  ]);
  expect(await agent.getState(thread())).toEqual(paused);
});

postgresTest("it reads Postgres, and keeps the password out of the page", async () => {
  const db = await postgresUrl();
  const checkpointer = PostgresSaver.fromConnString(db);
  onTestFinished(() => checkpointer.close());
  await demo({ checkpointer }).invoke(INPUT, thread());
  const { url } = await view(db);
  const [, ...frames] = (await ask(url, "/api/frames?thread=t")).text.split("\n");
  expect(frames.map((frame) => JSON.parse(frame))).toEqual((await checkpointer.exportThread("t")).frames);
  const [, boot] = /id="boot">(.*?)</.exec((await ask(url, `/${new URL(url).search}`)).text);
  expect(new URL(JSON.parse(boot).title)).toMatchObject({ host: new URL(db).host, password: "" });
});

test("the command names what is wrong", async () => {
  const { db } = await demoRun();
  const { port } = new URL((await view(db)).url);
  const cases = [
    [[`${db}x`], /no such file/],
    [[db, "tt"], /no thread "tt"/],
    [[db, "--port", port], /port \d+: it is in use/],
    [[db, "--port", "70000"], /from 0 to 65535/],
    [[db, "--context", "{}"], /--context needs --graph/],
  ];
  for (const [args, message] of cases) {
    expect(await glassgraph(["view", ...args])).toMatchObject({ code: 2, err: expect.stringMatching(message) });
  }
});
