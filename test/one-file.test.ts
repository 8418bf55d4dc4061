import { chmodSync, copyFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { SqliteSaver } from "glassgraph";
import { describe, expect, onTestFinished, test } from "vitest";
import { glassgraph } from "./command-support";
import { runProgram } from "./program.js";
import { tempDir } from "./support";

/** Starts a program that records the thread "t" in `file`, never closes it, and then does `ending`. */
function record(file, ending = "") {
  const program = `import { createReactAgent, SqliteSaver } from "glassgraph";
    import { scriptedModel } from "glassgraph/testing";
    const checkpointer = new SqliteSaver(process.argv[1]);
    const agent = createReactAgent({ llm: scriptedModel(["Hello."]), checkpointer });
    await agent.invoke({ messages: "Hi" }, { configurable: { thread_id: "t" } });
    ${ending}`;
  return runProgram(program, [file], { reject: false });
}

/** The last message of "t" for someone who was sent only `file`. */
async function received(file) {
  const copy = join(tempDir(), "copy.db");
  copyFileSync(file, copy);
  const saver = new SqliteSaver(copy, { readOnly: true });
  const journal = await saver.read("t").finally(() => saver.close());
  return journal.head && journal.valuesAt(journal.head).messages.at(-1).content;
}

describe("the one file holds the whole run", () => {
  const ENDINGS = ["", "process.exit(0)", "throw new Error('unforeseen')", "checkpointer.close()"];

  test.each(ENDINGS)("after a program that ends with: %s", async (ending) => {
    const dir = tempDir();
    await record(join(dir, "runs.db"), ending);
    expect([readdirSync(dir), await received(join(dir, "runs.db"))]).toEqual([["runs.db"], "Hello."]);
  });

  test.each(ENDINGS)("while a viewer has it open, after: %s", async (ending) => {
    const file = join(tempDir(), "runs.db");
    const first = new SqliteSaver(file);
    await first.listThreads();
    first.close();
    const viewer = new SqliteSaver(file, { readOnly: true });
    onTestFinished(() => viewer.close());
    await viewer.listThreads();
    await record(file, ending);
    expect(await received(file)).toBe("Hello.");
  });

  test("while a server that wrote it is idle", async () => {
    const file = join(tempDir(), "runs.db");
    record(file, "setInterval(() => checkpointer, 1000)");
    await expect.poll(() => received(file), { timeout: 20_000 }).toBe("Hello.");
  });
});

describe("reading", () => {
  test("leaves the file and its folder as they were, and cannot write", async () => {
    const dir = tempDir();
    const file = join(dir, "runs.db");
    await record(file);
    const before = readFileSync(file);
    for (const args of [["threads"], ["history", "t"], ["show", "missing"]])
      await glassgraph([args[0], file, ...args.slice(1)]);
    const saver = new SqliteSaver(file, { readOnly: true });
    await expect(saver.deleteThread("t")).rejects.toThrow(/read-only/);
    saver.close();
    expect([readdirSync(dir), readFileSync(file).equals(before)]).toEqual([["runs.db"], true]);
  });

  test.each([
    ["a read-only folder", 0o555, 0o666, ""],
    ["a read-only file", 0o777, 0o444, ""],
    ["a read-only folder with the log of a killed process", 0o555, 0o444, "process.kill(process.pid, 'SIGKILL')"],
  ])("works on %s", async (_, folderMode, fileMode, ending) => {
    const [dir, scratch] = [tempDir(), tempDir()];
    const file = join(dir, "runs.db");
    await record(file, ending);
    const names = readdirSync(dir);
    // Root may write anywhere, so the program gives that right up once it has loaded its code.
    const program = `import { SqliteSaver } from "glassgraph";
      await new SqliteSaver(":memory:").listThreads();
      if (process.getuid() === 0) process.setuid(65534);
      const saver = new SqliteSaver(process.argv[1], { readOnly: true });
      console.log((await saver.listThreads()).map(({ threadId }) => threadId).join());
      saver.close();`;
    chmodSync(scratch, 0o777);
    for (const name of names) chmodSync(join(dir, name), fileMode);
    chmodSync(dir, folderMode);
    const options = { env: { TMPDIR: scratch }, reject: false };
    const { stdout, stderr } = await runProgram(program, [file], options);
    chmodSync(dir, 0o755);
    expect([stdout, stderr, readdirSync(dir), readdirSync(scratch)]).toEqual(["t", "", names, []]);
  });
});

test("a new file, its log and its new folder are for their owner alone, and an old file keeps its mode", async () => {
  const folder = join(tempDir(), "state");
  const modeOf = (name) => statSync(join(folder, name)).mode & 0o777;
  const write = async () => {
    const saver = new SqliteSaver(join(folder, "runs.db"));
    await saver.post("t", "Hello");
    const modes = [".", "runs.db", "runs.db-wal", "runs.db-shm"].map(modeOf);
    await saver.close();
    return modes;
  };
  expect(await write()).toEqual([0o700, 0o600, 0o600, 0o600]);
  chmodSync(join(folder, "runs.db"), 0o640);
  expect(await write()).toEqual([0o700, 0o640, 0o640, 0o640]);
});
