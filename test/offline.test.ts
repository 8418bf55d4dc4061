import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { runProgram } from "./program.js";

test("the setup drops the developer's keys and addresses", async () => {
  const env = { ANTHROPIC_API_KEY: "made-up", OPENAI_BASE_URL: "http://127.0.0.1:1", KEPT: "yes" };
  const program = `await import("./test/setup.js"); console.log(Object.keys(process.env).join())`;
  const { stdout } = await runProgram(program, [], { env });
  expect(stdout.split(",").filter((name) => name in env)).toEqual(["KEPT"]);
});

// Only Linux has a second loopback address, on which a server of the test's own can stand for another host.
test.runIf(process.platform === "linux")("a test cannot connect to another host", async () => {
  const heard = vi.fn((_, response) => response.end());
  const server = createServer(heard).listen(0, "127.0.0.2");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const failure = await fetch(`http://127.0.0.2:${server.address().port}`).catch((error) => error);
  expect(failure.cause.message).toContain("must run offline");
  expect(heard).not.toHaveBeenCalled();
});
