import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { GlassgraphError, InvalidOptionError, messageOf, type Saver } from "glassgraph/graph";
import { Hono, type MiddlewareHandler } from "hono";
import { statusOf, titleOf } from "../inspect/summary.js";
import { renderPage } from "./html.js";
import type { Actions, ListedThread, ThreadGist } from "./protocol.js";

export interface ViewerOptions {
  saver: Saver;
  /** What the page calls the database. */
  title: string;
  /** 0 takes any free port. */
  port: number;
  /** Without these the viewer only reads. */
  actions?: Actions;
}

/** Serves the viewer on loopback. Its `url` holds the token that every request must show. */
export async function serveViewer(options: ViewerOptions): Promise<{ url: string; close(): void }> {
  const token = randomBytes(24).toString("base64url");
  // The adapter would otherwise replace the global Request and Response, which the user's graph shares.
  const server = createServer(getRequestListener(routes(options, token).fetch, { overrideGlobalObjects: false }));
  await once(server.listen(options.port, "127.0.0.1"), "listening").catch((cause) => {
    const reason = cause.code === "EADDRINUSE" ? "it is in use" : messageOf(cause);
    throw new InvalidOptionError(`Cannot listen on port ${options.port}: ${reason}. Leave out --port for a free one.`);
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    close: () => server.close().closeAllConnections(),
  };
}

/** The server hands out stored frames as they are. The page reads them, as an export does. */
function routes({ saver, title, actions }: ViewerOptions, token: string): Hono {
  const app = new Hono();
  app.use(guard(token));
  app.get("/", async (c) => c.html(await renderPage({ kind: "server", title, canRun: actions !== undefined })));
  app.get("/api/threads", async (c) => {
    const threads = await saver.listThreads();
    return c.json(
      threads.map(
        ({ threadId, updatedAt, leased }): ListedThread => ({ threadId, updatedAt: +updatedAt, running: leased }),
      ),
    );
  });
  app.get("/api/gist", async (c) => {
    const journal = await saver.read(c.req.query("thread") ?? "");
    return c.json<ThreadGist>({ title: titleOf(journal), status: statusOf(journal) });
  });
  // A line each: the epoch, then the frames from number `from` on, or all of them if the epoch is a new one.
  app.get("/api/frames", async (c) => {
    const { thread = "", epoch = "", from = "0" } = c.req.query();
    if (!/^\d{1,9}$/.test(from)) throw new InvalidOptionError("from must be a frame's number.");
    const read = await saver.driver.read(thread, epoch, Number(from));
    return c.text([read.epoch, ...read.frames].join("\n"));
  });
  for (const name of ["resume", "fork", "replay"] as const) {
    app.post(`/api/${name}`, async (c) => {
      if (!actions) return c.text(`To ${name}, start the viewer with --graph.`, 403);
      const request = await c.req.json().catch(() => undefined);
      if (typeof request?.threadId !== "string" || typeof request.checkpointId !== "string") {
        throw new InvalidOptionError("Send JSON with a threadId and a checkpointId.");
      }
      return c.json(await actions[name](request));
    });
  }
  app.onError((error, c) => c.text(messageOf(error), error instanceof GlassgraphError ? 400 : 500));
  return app;
}

/** The host check stops DNS rebinding, and the origin check stops other sites. Any port passes, for SSH tunnels. */
function guard(token: string): MiddlewareHandler {
  const expected = Buffer.from(token);
  return async (c, next) => {
    c.header("Cache-Control", "no-store");
    c.header("X-Content-Type-Options", "nosniff");
    c.header("X-Frame-Options", "DENY");
    c.header("Cross-Origin-Resource-Policy", "same-origin");
    const { host = "", origin, authorization } = c.req.header();
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host)) return c.text("The viewer answers only on loopback.", 403);
    if (origin !== undefined && origin !== `http://${host}`) return c.text("The viewer refuses other origins.", 403);
    const given = Buffer.from(
      (c.req.path === "/" ? c.req.query("token") : authorization?.replace(/^Bearer /, "")) ?? "",
    );
    if (given.length === expected.length && timingSafeEqual(given, expected)) return next();
    return c.text("The token is missing or out of date. Open the URL that `glassgraph view` printed.", 401);
  };
}
