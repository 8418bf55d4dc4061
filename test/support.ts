import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** A new folder that goes when the test ends. */
export function tempDir() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "glassgraph-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export const thread = (id = "t") => ({ configurable: { thread_id: id } });

/** A scripted reply that calls tools, each given as `[name, args]`. */
export const calls = (...pairs) => ({ tool_calls: pairs.map(([name, args = {}]) => ({ name, args })) });

export async function collect(iterable) {
  const items = [];
  for await (const item of await iterable) items.push(item);
  return items;
}
