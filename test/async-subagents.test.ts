import { join } from "node:path";
import {
  Annotation,
  BackgroundRuns,
  createDeepAgent,
  createReactAgent,
  MemorySaver,
  SqliteSaver,
  tool,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { calls, gate, tempDir, thread } from "./support.js";

/** A parent whose model makes the call that the user's message spells out, and otherwise says "ok". */
function parentOf(child, { checkpointer = new MemorySaver(), ...options } = {}) {
  const model = scriptedModel(({ messages }) => {
    const asked = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    const order = asked.find(({ role, content }) => role === "user" && content.startsWith('["'));
    return order ? calls(JSON.parse(order.content)) : "ok";
  });
  const subagents = [{ name: "helper", description: "Helps.", async: true, model: scriptedModel(child) }];
  const agent = createDeepAgent({ model, subagents, checkpointer, ...options });
  async function call(name, args = {}, { input, ...config } = {}) {
    const state = await agent.invoke(
      { ...input, messages: [JSON.stringify([name, args])] },
      { ...thread(), ...config },
    );
    return { ...state, said: state.messages.findLast(({ role }) => role === "tool").content };
  }
  const start = async (config) => {
    const { asyncTasks } = await call("start_async_task", { subagent_type: "helper", description: "dig" }, config);
    return Object.keys(asyncTasks).at(-1);
  };
  const notices = (count) =>
    vi.waitFor(async () => expect(await checkpointer.inbox("t", 0)).toHaveLength(count), { timeout: 10_000 });
  return { agent, call, start, notices };
}

test("the parent goes on, hears of the end, and takes the answer, the files and the tokens once", async () => {
  const { open, pass, reached } = gate();
  const usage = { input_tokens: 7, output_tokens: 3 };
  const edit = calls(["edit_file", { file_path: "/a.txt", old_string: "old", new_string: "new" }]);
  const child = vi.fn(({ messages }) => pass().then(() => (messages.length === 1 ? edit : { content: "dug", usage })));
  const { agent, call, start, notices } = parentOf(child);
  const task_id = await start({ input: { files: { "/a.txt": "old" } } });
  await reached;
  expect((await call("check_async_task", { task_id })).said).toBe(`${task_id} is running.`);
  open();
  await notices(1);

  const checked = await call("check_async_task", { task_id });
  expect(checked.messages.filter(({ content }) => content.includes(`${task_id} has finished`))).toHaveLength(1);
  expect([checked.said, checked.files["/a.txt"].content]).toEqual(["dug", "new"]);
  expect(checked.usage).toMatchObject(usage);
  const again = await call("check_async_task", { task_id }, { input: { files: { "/a.txt": "mine" } } });
  expect([again.said, again.files["/a.txt"].content, again.usage.input_tokens]).toEqual(["dug", "mine", 0]);
  expect((await call("list_async_tasks")).said).toBe(`${task_id} (helper) has finished: dig`);

  expect((await agent.replay(thread())).divergence).toBeUndefined();
  expect((await agent.checkpointer.listThreads()).length).toBe(2);
  expect(child).toHaveBeenCalledTimes(2);
});

test("a child waits for the parent's approvals, which a person answers", async () => {
  const pay = vi.fn((_, { context, user }) => `${user} ${context.card}`);
  const child = ({ messages }) => (messages.length === 1 ? calls(["pay"]) : `paid: ${messages.at(-1).content}`);
  const options = { tools: [tool(pay, { name: "pay" })], interruptOn: { pay: true } };
  const { agent, call, start, notices } = parentOf(child, options);
  const runs = new BackgroundRuns(agent);
  onTestFinished(() => runs.close());
  const task_id = await start({ context: { userId: "ann", card: "visa" } });
  await notices(1);
  expect((await call("check_async_task", { task_id })).said).toMatch(/waiting for a person's approval/);
  expect((await runs.status(task_id)).interrupts[0].value.actionRequests).toMatchObject([{ name: "pay" }]);
  expect(pay).not.toHaveBeenCalled();

  await runs.resume(task_id, { decisions: [{ type: "approve" }] });
  await notices(2);
  expect((await call("check_async_task", { task_id })).said).toBe("paid: ann visa");
});

test("an update reaches a finished child, and a cancel stops it", async () => {
  const child = ({ messages }, { signal }) =>
    messages.at(-1).content === "hang"
      ? new Promise((_, reject) => signal.addEventListener("abort", reject))
      : `saw ${messages.at(-1).content}`;
  const { call, start, notices } = parentOf(child);
  const task_id = await start();
  await notices(1);
  await call("update_async_task", { task_id, message: "deeper" });
  await notices(2);
  expect((await call("check_async_task", { task_id })).said).toBe("saw deeper");
  await call("update_async_task", { task_id, message: "hang" });
  await call("cancel_async_task", { task_id });
  await notices(3);
  expect((await call("check_async_task", { task_id })).said).toBe(
    `Error: ${task_id} was cancelled, and may have done part of its work.`,
  );
});

test("a check takes the tokens of every run of a task, and what a cancelled one had written", async () => {
  const usage = { input_tokens: 100, output_tokens: 10 };
  const hanging = gate();
  const child = ({ messages }) => {
    const { role, content } = messages.at(-1);
    const write = ["write_file", { file_path: `/${content}`, content }];
    if (role !== "user") return { content: "ok", usage };
    return { ...(content === "last" ? calls(write, ["hang"]) : calls(write)), usage };
  };
  const { call, start, notices } = parentOf(child, { tools: [tool(hanging.pass, { name: "hang" })] });
  const task_id = await start();
  await notices(1);
  await call("update_async_task", { task_id, message: "more" });
  await notices(2);
  await call("update_async_task", { task_id, message: "last" });
  await hanging.reached;
  await call("cancel_async_task", { task_id });
  await notices(3);
  const checked = await call("check_async_task", { task_id });
  expect([Object.keys(checked.files), checked.usage.input_tokens]).toEqual([["/dig", "/more", "/last"], 500]);
  expect(checked.said).toContain("changed /dig, /more, /last");
  expect((await call("check_async_task", { task_id })).usage.input_tokens).toBe(0);
});

test("a check takes the tokens of a subagent that a cancelled task had running", async () => {
  const usage = { input_tokens: 100, output_tokens: 0 };
  const hanging = gate();
  const delegate = ["task", { subagent_type: "general-purpose", description: "deeper" }];
  const model = scriptedModel([delegate, ["hang"]].map((call) => ({ ...calls(call), usage })));
  const runnable = createDeepAgent({ model, tools: [tool(hanging.pass, { name: "hang" })] });
  const subagents = [{ name: "helper", description: "Helps.", async: true, runnable }];
  const { call, start, notices } = parentOf([], { subagents });
  const task_id = await start();
  await hanging.reached;
  await call("cancel_async_task", { task_id });
  await notices(1);
  expect((await call("check_async_task", { task_id })).usage.input_tokens).toBe(200);
});

test("a child's failure is an error result, and another thread cannot reach the task", async () => {
  const { call, start, notices } = parentOf(() => Promise.reject(new Error("no spade")));
  const task_id = await start();
  await notices(1);
  expect((await call("check_async_task", { task_id })).said).toMatch(/^Error: .* failed.*no spade/);
  expect((await call("check_async_task", { task_id }, thread("other"))).said).toMatch(/no task/);
  const input = { asyncTasks: { [task_id]: { id: task_id, subagent: "helper", description: "" } } };
  expect((await call("check_async_task", { task_id }, { ...thread("other"), input })).said).toMatch(/another thread/);
});

test("after a restart, checking on a child picks it up", async () => {
  const file = join(tempDir(), "runs.db");
  const { open, pass } = gate();
  const before = parentOf(() => pass().then(() => calls(["ls", { path: "/" }])), {
    checkpointer: new SqliteSaver(file),
  });
  const runs = new BackgroundRuns(before.agent);
  const task_id = await before.start();
  const closing = runs.close();
  open();
  await closing;
  await before.agent.checkpointer.close();

  const after = parentOf(() => "dug", { checkpointer: new SqliteSaver(file) });
  await after.call("list_async_tasks");
  await after.notices(1);
  expect((await after.call("check_async_task", { task_id })).said).toBe("dug");
  await after.agent.checkpointer.close();
});

test("without a checkpointer the agent fails before its first model call", async () => {
  const model = scriptedModel(["hello"]);
  const agent = createDeepAgent({ model, subagents: [{ name: "helper", description: "Helps.", async: true }] });
  await expect(agent.invoke({ messages: ["go"] })).rejects.toThrow(/checkpointer/);
  expect(model.calls).toBe(0);
});

test("a runnable in the background waits for its parent's approvals too", async () => {
  const run = vi.fn();
  const tools = [tool(run, { name: "pay" })];
  const runnable = createReactAgent({ llm: scriptedModel([calls(["pay"]), "paid"]), tools });
  const subagents = [{ name: "helper", description: "Helps.", async: true, runnable }];
  const { call, start, notices } = parentOf([], { subagents, tools, interruptOn: { pay: true } });
  const task_id = await start();
  await notices(1);
  expect((await call("check_async_task", { task_id })).said).toContain("waiting for a person");
  expect(run).not.toHaveBeenCalled();
});

test("a background subagent starts from the parent's value of a field, not from that added to its default", async () => {
  const stateSchema = Annotation.Root({ count: Annotation({ reducer: (a, b) => a + b, default: () => 10 }) });
  const { call, start, notices } = parentOf(["done"], { stateSchema });
  const task_id = await start();
  await notices(1);
  expect((await call("check_async_task", { task_id })).count).toBe(10);
});
