import type { Anthropic } from "@anthropic-ai/sdk";
import { askingInstead, type ToolChoice } from "../choice.js";
import { ModelError } from "../errors.js";
import { tidy } from "../history.js";
import type { GenerateOptions, ModelRequest, Reply } from "../model.js";
import { type ClientSettings, RemoteModel, type RemoteOptions, withOwnHeadersOnly } from "../remote.js";
import { SERVICES, variable } from "../services.js";
import { receive } from "../transport.js";
import { type Dialect, defined } from "../wire.js";
import { withCheckedImages } from "./images.js";
import { checked, foldMessage, type Response, shownOf, toReply } from "./reply.js";
import { isBeforeClaude5, Prompter } from "./request.js";

export const DEFAULT_MODEL = "claude-sonnet-5-6";

export interface ChatAnthropicOptions extends RemoteOptions {
  /** As the API takes it, such as `{ type: "adaptive" }`. */
  thinking?: { type: string; budget_tokens?: number; [key: string]: unknown };
}

/** The most that a reply may take unless `maxTokens` says otherwise. */
const DEFAULT_MAX_TOKENS = 64_000;
const MOST_PAUSES = 20;
const WRONG_ADDRESS =
  'the SDK adds /v1/messages to it. For an OpenAI-compatible server, use ChatOpenAI or the name "openai:<model>"';

/** A model that speaks Anthropic's Messages protocol. */
export class ChatAnthropic extends RemoteModel<ChatAnthropicOptions> {
  private readonly dialect: Dialect;
  private readonly prompter: Prompter;

  constructor(options: ChatAnthropicOptions | string = {}) {
    const given = typeof options === "string" ? { model: options } : options;
    super({ ...given, model: given.model ?? DEFAULT_MODEL }, "anthropic", ["thinking"]);
    this.dialect = { provider: this.maker(), model: this.model, protocol: "messages" };
    this.prompter = new Prompter(this.dialect, given.promptCache ?? "5m");
  }

  protected async ask(asked: ModelRequest, options: GenerateOptions): Promise<Reply> {
    const request = this.canBeForced() ? asked : askingInstead(asked);
    const { client, link, sending } = await this.connect(makeClient, options, WRONG_ADDRESS);
    const { prompt, prefix, unthought } = this.prompter.write(request, await withCheckedImages(tidy(request.messages)));
    const body = { ...this.settings(unthought, request.toolChoice), ...prompt };
    const responses: Response[] = [];
    // A provider's own tool that takes long pauses the turn, and sending the content back resumes it.
    while (responses.length < MOST_PAUSES) {
      const response = await receive(
        {
          whole: async () => checked(await client.messages.create({ ...body, stream: false }, sending)),
          open: () =>
            client.messages.create({ ...body, stream: true }, { ...sending, streamIdleTimeout: sending.timeout }),
          fold: foldMessage,
        },
        responses.length > 0 ? { ...link, earlier: shownOf(responses) } : link,
      );
      responses.push(response);
      if (response.stop_reason !== "pause_turn") return toReply(responses, this.dialect, prefix);
      body.messages = [...body.messages, this.prompter.paused(response)];
      if (response.container) body.container = response.container.id;
    }
    throw new ModelError(`${this.model}: the provider paused one turn ${MOST_PAUSES} times without finishing it.`);
  }

  /** Claude keeps its rules behind any gateway, but DeepSeek answers to Claude's names with its own models. */
  private maker(): string {
    const { client, baseURL = Object(client).baseURL ?? variable("ANTHROPIC_BASE_URL") } = this.options();
    if (this.habits === "deepseek" || baseURL?.startsWith(SERVICES.deepseek.url)) return "deepseek";
    // A Bedrock inference profile does not say which Claude it stands for.
    return /claude-|^arn:aws[\w-]*:bedrock:/.test(this.model) ? "anthropic" : this.habits;
  }

  /** A model that thinks refuses a forced call, and Claude from 5 and DeepSeek think unasked. */
  private canBeForced(): boolean {
    const { thinking = { type: "disabled" } } = this.options();
    return thinking.type === "disabled" && this.dialect.provider === "anthropic" && isBeforeClaude5(this.model);
  }

  private settings(unthought: boolean, choice?: ToolChoice) {
    const { maxTokens, temperature, topP, stop, thinking, reasoningEffort, modelKwargs } = this.options();
    // With a thinking budget, a tool turn that began without thinking must also end without.
    const skipsThinking = unthought && thinking?.type === "enabled" && this.dialect.provider === "anthropic";
    const settings: Record<string, unknown> = defined({
      temperature,
      top_p: topP,
      stop_sequences: stop,
      thinking: skipsThinking ? undefined : thinking,
      tool_choice: choice && toWireChoice(choice),
      output_config: reasoningEffort && { effort: reasoningEffort },
      ...modelKwargs,
    });
    const max_tokens = maxTokens ?? Math.min(this.maxOutputTokens, DEFAULT_MAX_TOKENS + (thinking?.budget_tokens ?? 0));
    return { model: this.model, max_tokens, ...settings };
  }
}

function toWireChoice({ oneAtATime, ...choice }: ToolChoice): object {
  return oneAtATime && choice.type !== "none" ? { ...choice, disable_parallel_tool_use: true } : choice;
}

async function makeClient({ owner, ...settings }: ClientSettings): Promise<Anthropic> {
  const client = new (await import("@anthropic-ai/sdk")).Anthropic(settings);
  return owner === "anthropic" ? client : withOwnHeadersOnly(client, settings);
}
