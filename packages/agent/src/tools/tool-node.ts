import {
  type Awaitable,
  andThen,
  Command,
  checkOptions,
  currentTask,
  END,
  isControlFlow,
  noteOrigin,
} from "glassgraph/graph";
import type { Message, ToolCall } from "../messages/message.js";
import { messagesStateReducer } from "../messages/reducer.js";
import { openCalls } from "../messages/turn.js";
import { runCall } from "./call.js";
import { type CallOutcome, commandOf } from "./outcome.js";
import { ambientRuntime, type Tool, type Toolkit, toolsByName } from "./tool.js";

export interface MessagesState {
  readonly messages: readonly Message[];
}

export interface ToolNodeOptions {
  /** False lets a tool's error fail the run. By default the model gets it as a result. */
  handleToolErrors?: boolean;
  /** Treats every tool as `sequential`. */
  sequential?: boolean;
  /** Picks this node's share of the calls, where several nodes serve one reply. */
  only?: (call: ToolCall) => boolean;
}

/** The key in `configurable` of an `Overseer`, which every `ToolNode` of that run and of its subgraphs asks first. */
export const OVERSEER = Symbol("the approvals of the agents above this graph");

/** Gives a result for each of `calls` that is not to run, and the reply anew if any was edited. */
export type Overseer = (
  calls: readonly ToolCall[],
  tools: ReadonlyMap<string, Tool>,
  state: MessagesState,
) => Promise<Message[]>;

/** The node that runs the open calls of the model's latest reply. Each gets exactly one result, in call order. */
export class ToolNode {
  /** Tells the engine that all its work is in recorded effects. A subclass may do more. */
  readonly pure = this.constructor === ToolNode;
  private readonly tools: ReadonlyMap<string, Tool>;

  constructor(
    tools: Toolkit,
    private readonly options: ToolNodeOptions = {},
  ) {
    checkOptions("ToolNode", options, ["handleToolErrors", "sequential", "only"]);
    this.tools = toolsByName(tools);
    if (new.target === ToolNode) noteOrigin(this, { maker: ToolNode, args: [tools, options] });
  }

  async invoke(state: MessagesState): Promise<Results> {
    return this.answer(state);
  }

  /** What the engine calls in place of `invoke`, unless that has been replaced. It makes a promise only if it has to wait. */
  get eagerInvoke(): ((state: MessagesState) => Awaitable<Results>) | undefined {
    return this.invoke === ownInvoke ? this.answer : undefined;
  }

  private answer(state: MessagesState): Awaitable<Results> {
    const overseer: Overseer | undefined = Reflect.get(currentTask()?.config.configurable ?? {}, OVERSEER);
    if (overseer) return this.overseen(state, overseer);
    const calls = this.callsIn(state.messages);
    if (calls.length !== 1) return this.runAll(calls, state).then((outcomes) => resultsOf(outcomes));
    return andThen(this.run(calls[0] as ToolCall, state), (outcome) => resultsOf([outcome]));
  }

  private async overseen(state: MessagesState, overseer: Overseer): Promise<Results> {
    const decided = await overseer(this.callsIn(state.messages), this.tools, state);
    const transcript = decided.length > 0 ? messagesStateReducer(state.messages, decided) : state.messages;
    return resultsOf(await this.runAll(this.callsIn(transcript), state), decided);
  }

  private callsIn(messages: readonly Message[]): readonly ToolCall[] {
    const { only } = this.options;
    return only ? openCalls(messages).filter(only) : openCalls(messages);
  }

  /** When one call pauses the others still finish, and ask their own questions. Only those in line behind it wait. */
  private runAll(calls: readonly ToolCall[], start: MessagesState): Promise<CallOutcome[]> {
    // Sequential calls form one line, in which each sees the state that the last one left.
    let state: object = start;
    let last: Promise<CallOutcome> | undefined;
    const run = async (call: ToolCall, given: object) => this.run(call, given);
    const running = calls.map((call) => {
      if (!this.options.sequential && !this.tools.get(call.name)?.sequential) return run(call, start);
      const next = (outcome: CallOutcome) => {
        state = stateAfter(state, outcome);
        return this.run(call, state);
      };
      last = last ? last.then(next) : run(call, start);
      return last;
    });
    const allEnded = Promise.all(running.map((outcome) => outcome.catch(unlessControlFlow)));
    return allEnded.then(() => Promise.all(running));
  }

  private run(call: ToolCall, state: object): Awaitable<CallOutcome> {
    const runtime = ambientRuntime(call.id);
    runtime.state = state as typeof runtime.state;
    return runCall(call, this.tools, runtime, this.options.handleToolErrors === false);
  }
}

const ownInvoke = ToolNode.prototype.invoke;

type Results = { messages: Message[] } | Command[];

function resultsOf(outcomes: readonly CallOutcome[], decided: readonly Message[] = []): Results {
  const messages = decided.concat(outcomes.map(({ message }) => message));
  if (!outcomes.some(({ command }) => command)) return { messages };
  return [new Command({ update: { messages } }), ...outcomes.map(commandOf).filter((command) => command !== undefined)];
}

function stateAfter(state: object, outcome: CallOutcome): object {
  if (!outcome.command || outcome.command.toParent) return state;
  return currentTask()?.preview({ ...state }, commandOf(outcome)?.update) ?? state;
}

function unlessControlFlow(error: unknown): void {
  if (!isControlFlow(error)) throw error;
}

/** The router of a hand-built loop: to `"tools"` if the last message asks for any, else to the end. */
export function toolsCondition(state: MessagesState): "tools" | typeof END {
  const last = state.messages.at(-1);
  return last?.role === "assistant" && last.tool_calls?.length > 0 ? "tools" : END;
}
