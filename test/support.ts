import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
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

/** `opened` resolves with what `open` is given. `pass` waits for that, and `reached` resolves once something does. */
export function gate() {
  let open: (value?: unknown) => void;
  let arrive: (value?: unknown) => void;
  const opened = new Promise((resolve) => (open = resolve));
  const reached = new Promise((resolve) => (arrive = resolve));
  const pass = () => {
    arrive();
    return opened;
  };
  return { open, opened, reached, pass };
}

/** Writes files, given by their paths from `dir`, with the folders that they need. */
export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}
