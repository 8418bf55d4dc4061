import { Command, type DeepAgent, type DeepAgentInput, type Interrupt, messageOf } from "glassgraph";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { streamSSE } from "hono/streaming";
import { z } from "zod";

const NewMessage = z.strictObject({ content: z.string().trim().min(1) });
const Answer = z.strictObject({ id: z.string(), decisions: z.array(z.unknown()) });

/** The errors that are the client's to fix. Any other is logged, and its text stays on the server. */
const STATUS = new Map<unknown, 400 | 403 | 404 | 409>([
  ["INVALID_RESUME", 400],
  ["THREAD_ACCESS", 403],
  ["NOT_FOUND", 404],
  ["THREAD_BUSY", 409],
]);

/** The routes. They keep nothing in memory, so any process with the same checkpointer can serve any request. */
export function createApp(agent: DeepAgent): Hono {
  const app = new Hono();
  app.use(bodyLimit({ maxSize: 2 ** 20 }));
  // There is no login, so a web page must not get in under a name of its own that points at this machine.
  app.use((c, next) => {
    if (/^(localhost|127\.0\.0\.1)$/.test(new URL(c.req.url).hostname)) return next();
    throw new HTTPException(403, { message: "This server answers to localhost only." });
  });

  app.post("/threads/:thread/messages", async (c) => {
    const { content } = await bodyOf(c, NewMessage);
    return respond(c, run(agent, { messages: [{ role: "user", content }] }, c));
  });

  // The answer names its pause, so one that is sent twice cannot approve a later request.
  app.post("/threads/:thread/decisions", async (c) => {
    const { id, decisions } = await bodyOf(c, Answer);
    if (!(await stateOf(agent, c)).approvals.some((approval) => approval.id === id))
      throw new HTTPException(400, { message: "No approval with that id is waiting." });
    return respond(c, run(agent, new Command({ resume: { [id]: { decisions } } }), c));
  });

  app.get("/threads/:thread", async (c) => c.json(await stateOf(agent, c)));

  app.onError((error, c) => {
    const { status, ...body } = explain(error);
    return c.json(body, status);
  });
  return app;
}

async function stateOf(agent: DeepAgent, c: Context) {
  const { values, tasks } = await agent.getState(threadOf(c));
  if (!values.messages) throw new HTTPException(404, { message: "There is no such thread." });
  return {
    messages: values.messages.map(({ role, content }) => ({ role, content })),
    approvals: tasks.flatMap(({ interrupts }) => interrupts.map(toApproval)),
  };
}

type Event = [name: string, data: object];

/** One call of the agent, as the events that a client sees. A client that hangs up stops it. */
async function* run(agent: DeepAgent, input: DeepAgentInput | Command, c: Context): AsyncGenerator<Event> {
  const config = { ...threadOf(c), signal: c.req.raw.signal, streamMode: ["messages", "updates"] as const };
  let paused = false;
  for await (const [mode, chunk] of await agent.stream(input, config)) {
    if (mode === "updates") {
      for (const pause of chunk.__interrupt__ ?? []) {
        paused = true;
        yield ["approval", toApproval(pause)];
      }
      continue;
    }
    const [{ id, role, name, content, restart }, { namespace }] = chunk;
    if (namespace.length > 0) continue;
    if (restart) yield ["restart", { id }];
    if (role === "assistant" && content) yield ["token", { id, text: content }];
    if (role === "tool") yield ["tool", { name, content }];
  }
  yield ["done", { paused }];
}

/** Waits for the first event before it sends a status, so that a refused request is a plain HTTP error. */
async function respond(c: Context, events: AsyncGenerator<Event>): Promise<Response> {
  const first = await events.next();
  return streamSSE(c, async (stream) => {
    const send = ([event, data]: Event) => stream.writeSSE({ event, data: JSON.stringify(data) });
    try {
      if (!first.done) await send(first.value);
      for await (const event of events) await send(event);
    } catch (error) {
      if (!c.req.raw.signal.aborted) await send(["error", explain(error)]);
    }
  });
}

async function bodyOf<Body>(c: Context, schema: z.ZodType<Body>): Promise<Body> {
  // A page of another site can post any other type without asking first.
  if (!c.req.header("content-type")?.toLowerCase().startsWith("application/json")) {
    throw new HTTPException(415, { message: "Send JSON, with content-type: application/json." });
  }
  const json = await c.req.json().catch((error) => {
    throw error instanceof SyntaxError
      ? new HTTPException(400, { message: `The body is not JSON: ${error.message}` })
      : error;
  });
  const parsed = schema.safeParse(json);
  if (!parsed.success) throw new HTTPException(400, { message: z.prettifyError(parsed.error) });
  return parsed.data;
}

function threadOf(c: Context) {
  const thread_id = c.req.param("thread") ?? "";
  if (/^[\w-]{1,100}$/.test(thread_id)) return { configurable: { thread_id } };
  throw new HTTPException(400, { message: 'A thread is named with 1 to 100 letters, digits, "_" and "-".' });
}

const toApproval = ({ id, value }: Interrupt) => ({ id, ...Object(value) });

function explain(error: unknown) {
  const status = error instanceof HTTPException ? error.status : STATUS.get(Object(error).code);
  if (status) return { status, error: messageOf(error) || "The request was refused." };
  console.error(error);
  return { status: 500 as const, error: "The agent failed. The server's log says why." };
}
