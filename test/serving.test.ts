import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { createDeepAgent, MemorySaver } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { createSupportAgent } from "../examples/http-server/agent.js";
import { createApp } from "../examples/http-server/app.js";
import { tempDir } from "./support.js";

async function startExample(DB) {
  const env = { PATH: process.env.PATH, PORT: "0", DB };
  const child = spawn(process.execPath, ["--import", "tsx", "examples/http-server/main.ts"], { env });
  onTestFinished(() => child.kill());
  const [line] = await once(child.stdout, "data");
  return { child, url: `${/http:\S+/.exec(line)[0]}/threads/t` };
}

async function listen(agent) {
  const server = serve({ fetch: createApp(agent).fetch, hostname: "127.0.0.1", port: 0 });
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/threads/t`;
}

const post = (url, body, signal) =>
  fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body), signal });

async function eventsOf(response) {
  const events = [...(await (await response).text()).matchAll(/^event: (.*)\ndata: (.*)$/gm)];
  return (name) => events.filter(([, event]) => event === name).map(([, , data]) => JSON.parse(data));
}

const approve = { decisions: [{ type: "approve" }] };

test("tokens stream, and an approval is answered after the server has been killed and started again", async () => {
  const db = join(tempDir(), "threads.db");
  const first = await startExample(db);
  const asked = await eventsOf(post(`${first.url}/messages`, { content: "Refund order 42" }));
  expect(asked("token").map(({ text }) => text)).toEqual(["I ", "will ", "refund ", "order ", "42."]);
  expect(asked("approval")).toMatchObject([{ actionRequests: [{ name: "refund", args: { order: "42" } }] }]);
  expect(asked("done")).toEqual([{ paused: true }]);
  first.child.kill("SIGKILL");
  await once(first.child, "exit");

  const { url } = await startExample(db);
  const { approvals } = await (await fetch(url)).json();
  expect(approvals).toEqual(asked("approval"));
  const answered = await eventsOf(post(`${url}/decisions`, { id: approvals[0].id, ...approve }));
  expect(answered("tool")).toEqual([{ name: "refund", content: "Order 42 has been refunded." }]);
  expect(answered("done")).toEqual([{ paused: false }]);
});

test("a bad or stale answer is refused, and the pause can still be answered", async () => {
  const url = await listen(createSupportAgent(new MemorySaver()));
  const ask = async (content) => (await eventsOf(post(`${url}/messages`, { content })))("approval")[0].id;
  const id = await ask("Refund 1");
  expect((await post(`${url}/decisions`, { id, decisions: [{ type: "maybe" }] })).status).toBe(400);
  const rejected = await eventsOf(post(`${url}/decisions`, { id, decisions: [{ type: "reject" }] }));
  expect(
    rejected("token")
      .map(({ text }) => text)
      .join(""),
  ).toBe("I have left the order as it is.");

  const next = await ask("Refund 2");
  expect((await post(`${url}/decisions`, { id, ...approve })).status).toBe(400);
  expect((await (await fetch(url)).json()).approvals).toMatchObject([{ id: next }]);
});

test("a request that does not fit gets its status and a reason", async () => {
  const app = createApp(createSupportAgent(new MemorySaver()));
  const send = (body, type = "application/json") =>
    app.request("/threads/t/messages", { method: "POST", headers: { "content-type": type }, body });
  const responses = await Promise.all([
    send("{"),
    send('{ "text": "Hi" }'),
    send('{ "content": "Hi" }', "text/plain"),
    send(JSON.stringify({ content: "x".repeat(2 ** 20) })),
    app.request("/threads/no%00name"),
    app.request("/threads/unknown"),
    app.request("/threads/unknown/decisions", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: '{ "id": "ask_1", "decisions": [] }',
    }),
    app.request("http://other.invalid/threads/t"),
  ]);
  expect(responses.map(({ status }) => status)).toEqual([400, 400, 415, 413, 400, 404, 404, 403]);
  expect((await responses[1].json()).error).toContain('"text"');
});

test("a busy thread refuses a second request, and a client that hangs up stops its run", async () => {
  const signals = [];
  const model = scriptedModel(async (_, { signal, onDelta }) => {
    if (signals.push(signal) > 1) return "Back.";
    await onDelta({ content: "Thinking" });
    await once(signal, "abort");
    return "";
  });
  const url = await listen(createDeepAgent({ model, checkpointer: new MemorySaver() }));
  const hangUp = new AbortController();
  const running = await post(`${url}/messages`, { content: "One" }, hangUp.signal);
  expect(Buffer.from((await running.body.getReader().read()).value).toString()).toContain("Thinking");
  expect((await post(`${url}/messages`, { content: "Two" })).status).toBe(409);
  hangUp.abort();
  await vi.waitUntil(async () => (await post(`${url}/messages`, { content: "Three" })).ok, 5000);
  expect(signals[0].aborted).toBe(true);
});
