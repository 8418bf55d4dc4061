import { Command, checkOptions, currentTask, END, isControlFlow } from "glassgraph/graph";
import type { Message, ToolCall, ToolMessage } from "../messages/message.js";
import { openCalls } from "../messages/turn.js";
import { type CallOutcome, commandOf, runCall } from "./call.js";
import { ambientRuntime, type Tool, type Toolkit, toolsByName } from "./tool.js";

export interface MessagesState {
  readonly messages: readonly Message[];
}

export interface ToolNodeOptions {
  /** False lets a tool's error fail the run. By default the model gets it as a result. */
  handleToolErrors?: boolean;
  /** Runs the calls one after another, each seeing the state as the last one left it. */
  sequential?: boolean;
  /** Picks this node's share of the calls, where several nodes serve one reply. */
  only?: (call: ToolCall) => boolean;
}

/** The node that runs the open calls of the model's latest reply. Each gets exactly one result, in call order. */
export class ToolNode {
  private readonly tools: ReadonlyMap<string, Tool>;

  constructor(
    tools: Toolkit,
    private readonly options: ToolNodeOptions = {},
  ) {
    checkOptions("ToolNode", options, ["handleToolErrors", "sequential", "only"]);
    this.tools = toolsByName(tools);
  }

  async invoke(state: MessagesState): Promise<{ messages: ToolMessage[] } | Command[]> {
    const { only, sequential } = this.options;
    const calls = only ? openCalls(state.messages).filter(only) : openCalls(state.messages);
    const outcomes = await (sequential || calls.length === 1 ? this.inTurn(calls, state) : this.together(calls, state));
    const messages = outcomes.map(({ message }) => message);
    const commands = outcomes.map(commandOf).filter((command) => command !== undefined);
    return commands.length > 0 ? [new Command({ update: { messages } }), ...commands] : { messages };
  }

  private async inTurn(calls: readonly ToolCall[], start: MessagesState): Promise<CallOutcome[]> {
    const outcomes: CallOutcome[] = [];
    let state: object = start;
    for (const call of calls) {
      const last = outcomes.at(-1);
      if (last?.command) state = currentTask()?.preview({ ...state }, commandOf(last)?.update) ?? state;
      outcomes.push(await this.run(call, state));
    }
    return outcomes;
  }

  /** When one call pauses the others still finish, and ask their own questions. */
  private async together(calls: readonly ToolCall[], state: MessagesState): Promise<CallOutcome[]> {
    let latest: Promise<CallOutcome> | undefined;
    const running = calls.map((call) => {
      if (!this.tools.get(call.name)?.sequential) return this.run(call, state);
      latest = latest ? latest.then(() => this.run(call, state)) : this.run(call, state);
      return latest;
    });
    await Promise.all(
      running.map((outcome) => outcome.catch((error) => isControlFlow(error) || Promise.reject(error))),
    );
    return Promise.all(running);
  }

  private run(call: ToolCall, state: object): Promise<CallOutcome> {
    const runtime = ambientRuntime(call.id);
    runtime.state = state as typeof runtime.state;
    return runCall(call, this.tools, runtime, this.options.handleToolErrors === false);
  }
}

/** The router of a hand-built loop: to `"tools"` if the last message asks for any, else to the end. */
export function toolsCondition(state: MessagesState): "tools" | typeof END {
  const last = state.messages.at(-1);
  return last?.role === "assistant" && last.tool_calls?.length > 0 ? "tools" : END;
}
