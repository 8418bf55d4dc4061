// Each feature prepares its input in a folder, and gives the work to time, which checks its own result.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import * as g from "../dist/index.js";
import { scriptedModel, strictServer } from "../dist/testing/index.js";

const CONFIG = { configurable: { thread_id: "t" }, recursionLimit: 1e6 };
const text = (bytes = 1024) => randomBytes(bytes / 2).toString("hex");
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const call = (name, args) => ({ tool_calls: [{ name, args }] });
const saverIn = (dir) => new g.SqliteSaver(join(dir, "runs.db"));
const read = g.tool(() => text(), { name: "read" });
const turns =
  (count) =>
  ({ messages }) =>
    messages.length < 2 * count ? call("read", {}) : "Done";
const reader = (size, dir) =>
  g.createDeepAgent({ model: scriptedModel(turns(size)), tools: [read], checkpointer: saverIn(dir) });
const tree = (count) =>
  Object.fromEntries(times(count, (n) => [`/d${n % 97}/f${n}.txt`, `${text(200)}\n${n === 7 ? "needle" : ""}`]));

async function count(chunks) {
  let seen = 0;
  for await (const _ of chunks) seen++;
  return seen;
}

function onDisk(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(root + path), { recursive: true });
    writeFileSync(root + path, content);
  }
  return new g.FilesystemBackend({ rootDir: root });
}

/** A run that globs, greps and then edits the file it found. */
function searching(options, files) {
  const edit = { file_path: "/d7/f7.txt", old_string: "needle", new_string: "pin" };
  const script = [
    call("glob", { pattern: "**/f7.txt" }),
    call("grep", { pattern: "needle" }),
    call("edit_file", edit),
    "Done",
  ];
  const agent = g.createDeepAgent({ model: scriptedModel(script), ...options });
  return async () => {
    const { messages } = await agent.invoke({ messages: "Go", files }, CONFIG);
    for (const place of [2, 4, 6])
      assert.ok(messages[place].status === "success" && messages[place].content.includes("f7.txt"));
  };
}

/** Work on the file that a finished deep-agent run left. */
const afterRun = (work) => async (size, dir) => {
  const agent = reader(size, dir);
  await agent.invoke({ messages: "Go" }, CONFIG);
  agent.checkpointer.close();
  return () => work(reader(size, dir), size, join(dir, "runs.db"));
};

const overHttp = (protocol) => async (size) => {
  const server = await strictServer(protocol, turns(size));
  const llm = server.model();
  return async () => {
    const { messages } = await g.createReactAgent({ llm, tools: [read] }).invoke({ messages: "Go" }, CONFIG);
    assert.equal(messages.length, 2 * size + 2);
    await server.close();
  };
};

const command = (...args) =>
  execFileSync(process.execPath, [fileURLToPath(new URL("../dist/cli/index.js", import.meta.url)), ...args], {
    maxBuffer: 1e9,
  });

export const FEATURES = {
  "Deep-agent turns through invoke": {
    size: 200,
    prepare: (size, dir) => async () =>
      assert.equal((await reader(size, dir).invoke({ messages: "Go" }, CONFIG)).messages.length, 2 * size + 2),
  },
  "Deep-agent turns through stream": {
    size: 200,
    prepare: (size, dir) => async () =>
      assert.equal(await count(reader(size, dir).stream({ messages: "Go" }, CONFIG)), 2 * size + 1),
  },
  "Turns through query": {
    size: 200,
    prepare(size, dir) {
      const agent = g.createBareAgent({
        model: scriptedModel(turns(size)),
        tools: [read],
        maxTurns: size + 1,
        checkpointer: saverIn(dir),
      });
      return async () => assert.ok((await count(agent.query("Go"))) > 2 * size);
    },
  },
  "Turns through Anthropic's SDK": {
    size: 20,
    prepare: overHttp("anthropic"),
  },
  "Turns through OpenAI's SDK": { size: 20, prepare: overHttp("chat") },
  "Tokens streamed through Anthropic's SDK": {
    size: 10_000,
    async prepare(size) {
      const server = await strictServer("anthropic", ["word ".repeat(size)]);
      const llm = server.model();
      return async () => {
        assert.ok(
          (await count(g.createReactAgent({ llm }).stream({ messages: "Go" }, { streamMode: "messages" }))) >= size,
        );
        await server.close();
      };
    },
  },
  "Invocations of one thread, one connection": {
    size: 100,
    prepare(size, dir) {
      const agent = g.createReactAgent({ llm: scriptedModel(() => text()), checkpointer: saverIn(dir) });
      return async () => {
        for (let n = 1; n <= size; n++)
          assert.equal((await agent.invoke({ messages: "Go" }, CONFIG)).messages.length, 2 * n);
      };
    },
  },
  "Invocations of one thread, each from a reopened file": {
    size: 100,
    prepare: (size, dir) => async () => {
      for (let n = 1; n <= size; n++) {
        const agent = g.createReactAgent({ llm: scriptedModel(() => text()), checkpointer: saverIn(dir) });
        assert.equal((await agent.invoke({ messages: "Go" }, CONFIG)).messages.length, 2 * n);
        agent.checkpointer.close();
      }
    },
  },
  "Glob, grep and edit among files on disk": {
    size: 5000,
    prepare: (size, dir) => searching({ backend: onDisk(dir, tree(size)) }),
  },
  "Glob, grep and edit among files in state": {
    size: 1000,
    prepare: (size, dir) => searching({ checkpointer: saverIn(dir) }, tree(size)),
  },
  "Glob, grep and edit among files in the store": {
    size: 1000,
    async prepare(size, dir) {
      const backend = new g.StoreBackend({ store: new g.SqliteStore(join(dir, "store.db")) });
      const writes = Object.entries(tree(size)).map(([file_path, content]) => ({
        name: "write_file",
        args: { file_path, content },
      }));
      await g
        .createDeepAgent({ model: scriptedModel([{ tool_calls: writes }, "Done"]), backend })
        .invoke({ messages: "Go" });
      return searching({ backend });
    },
  },
  "Turns that each write a file to state": {
    size: 200,
    prepare(size, dir) {
      const write = ({ messages: { length } }) =>
        length < 2 * size ? call("write_file", { file_path: `/${length}`, content: text() }) : "Done";
      const agent = g.createDeepAgent({ model: scriptedModel(write), checkpointer: saverIn(dir) });
      return async () => assert.equal(Object.keys((await agent.invoke({ messages: "Go" }, CONFIG)).files).length, size);
    },
  },
  "Skills on disk": {
    size: 500,
    prepare(size, dir) {
      const skills = times(size, (n) => [
        `/skills/s${n}/SKILL.md`,
        `---\nname: s${n}\ndescription: Does job ${n}\n---\n${text()}`,
      ]);
      const model = scriptedModel(({ system }) => `${system.split("Does job").length - 1}`);
      const agent = g.createDeepAgent({
        model,
        backend: onDisk(dir, Object.fromEntries(skills)),
        skills: ["/skills/"],
      });
      return async () => assert.equal((await agent.invoke({ messages: "Go" })).messages[1].content, `${size}`);
    },
  },
  "Parallel subagents that each write a file": {
    size: 50,
    prepare(size, dir) {
      const tasks = times(size, (n) => ({
        name: "task",
        args: { description: `/${n}`, subagent_type: "general-purpose" },
      }));
      const model = scriptedModel(({ messages: [{ content }, reply] }) => {
        if (reply) return "Done";
        return content === "Go" ? { tool_calls: tasks } : call("write_file", { file_path: content, content: text() });
      });
      const agent = g.createDeepAgent({ model, checkpointer: saverIn(dir) });
      return async () => assert.equal(Object.keys((await agent.invoke({ messages: "Go" }, CONFIG)).files).length, size);
    },
  },
  "Opening a thread of so many turns": {
    size: 500,
    prepare: afterRun(async (agent, size) =>
      assert.equal((await agent.getState(CONFIG)).values.messages.length, 2 * size + 2),
    ),
  },
  "Replaying so many turns": {
    size: 500,
    prepare: afterRun(async (agent, size) => assert.equal((await agent.replay(CONFIG)).steps, 2 * size + 1)),
  },
  "Pruning half of so many turns": {
    size: 500,
    prepare: afterRun(async (agent, size) =>
      assert.equal(await agent.checkpointer.pruneThread("t", { keepLast: size }), size + 3),
    ),
  },
  "The history command on so many turns": {
    size: 500,
    prepare: afterRun((_, size, file) => assert.ok(command("history", file, "t", "--json").length > 100 * size)),
  },
};
