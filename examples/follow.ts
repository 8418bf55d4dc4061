// A small terminal for a deep agent: it prints each call, asks about those that need approval, and prints the answer.
import { createInterface } from "node:readline";
import { type ApprovalRequest, Command, type Decision, type DeepAgent, type DeepAgentState, textOf } from "glassgraph";

/** Runs `task` to its end on a new thread, and gives the last state. */
export async function follow(agent: DeepAgent, task: string): Promise<DeepAgentState> {
  const config = { configurable: { thread_id: crypto.randomUUID() } };
  let input: Parameters<DeepAgent["stream"]>[0] = { messages: task };
  for (;;) {
    for await (const [path, event] of agent.stream(input, { ...config, streamMode: "tools", subgraphs: true })) {
      const who = path.at(-1)?.split(":")[0] ?? "agent";
      if (event.event === "on_tool_start") say(`${who}: ${event.name} ${JSON.stringify(event.input).slice(0, 100)}`);
    }
    const { values, tasks } = await agent.getState(config);
    const [pause] = tasks.flatMap(({ interrupts }) => interrupts);
    if (!pause) {
      say(`\n${textOf(values.messages.at(-1)?.content ?? "")}`);
      return values;
    }
    input = new Command({ resume: { [pause.id]: { decisions: await decide(pause.value as ApprovalRequest) } } });
  }
}

/** A model's text must not be able to command the terminal. */
export function say(text: string): void {
  console.log(text.replace(/[^\P{Cc}\t\n]|\p{Bidi_Control}/gu, "\ufffd"));
}

let typed: AsyncIterator<string> | undefined;

/** Anything but "y", and so also the end of the input, rejects. */
async function decide({ actionRequests }: ApprovalRequest): Promise<Decision[]> {
  typed ??= createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  const decisions: Decision[] = [];
  process.stdin.ref?.();
  for (const { name, args, description } of actionRequests) {
    say(`${description}\nAllow ${name} ${JSON.stringify(args)}? [y/N]`);
    decisions.push({ type: (await typed.next()).value?.trim() === "y" ? "approve" : "reject" });
  }
  process.stdin.unref?.();
  return decisions;
}
