import type { AIMessage, MessageLike } from "../messages/message.js";
import { toMessages } from "../messages/reducer.js";
import { describeTools, type Toolkit } from "../tools/tool.js";
import {
  type ChatModel,
  callModel,
  type GenerateOptions,
  type ModelRequest,
  type Reply,
  splitSystem,
} from "./model.js";

export type ModelInput = MessageLike | readonly MessageLike[];

/** Gives a `ChatModel` the calls that a hand-written node uses. */
export abstract class BaseChatModel implements ChatModel {
  /** The tools given to `bindTools`. */
  readonly boundTools: Toolkit = [];

  abstract generate(request: ModelRequest, options: GenerateOptions): Promise<Reply>;

  async invoke(input: ModelInput, options: { signal?: AbortSignal } = {}): Promise<AIMessage> {
    return callModel(this, await this.requestFor(input), { signal: options.signal });
  }

  /** The same model, offering `tools` in each call. */
  bindTools(tools: Toolkit): this {
    return Object.create(this, { boundTools: { value: tools } });
  }

  protected async requestFor(input: ModelInput): Promise<ModelRequest> {
    const transcript = Array.isArray(input) && Object.isFrozen(input) ? input : toMessages(input);
    return { ...splitSystem(transcript), ...(await describeTools(this.boundTools)) };
  }
}
