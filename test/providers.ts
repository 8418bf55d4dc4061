import { strictServer } from "glassgraph/testing";
import { expect, onTestFinished } from "vitest";

export const PROTOCOLS = ["anthropic", "responses", "chat"] as const;

/** A strict server that closes when the test ends. */
export async function serve(protocol, script, options = {}) {
  const server = await strictServer(protocol, script, options);
  onTestFinished(async () => {
    await server.close();
    // A model asks again when its reasoning is refused, which would hide a fault in what it sent first.
    const fromModels = server.requests.filter(({ headers }) => headers["x-stainless-lang"]);
    expect(fromModels.filter(({ refused }) => refused?.includes("signature"))).toEqual([]);
  });
  return server;
}

/** The body of a server's latest request. */
export const sent = (server) => server.requests.at(-1).body;

/** Server-sent events, named by their `type` where they have one. */
export const sse = (...events) =>
  events.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`).join("");
