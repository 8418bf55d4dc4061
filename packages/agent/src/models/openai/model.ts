import type { OpenAI } from "openai";
import { type Spoken, tidy } from "../history.js";
import type { GenerateOptions, ModelRequest, Reply } from "../model.js";
import { type ClientSettings, RemoteModel, type RemoteOptions, withOwnHeadersOnly } from "../remote.js";
import { ownerOf, variable } from "../services.js";
import { type Fold, failingWhenIdle, receive } from "../transport.js";
import { defined } from "../wire.js";
import { chatProtocol } from "./chat.js";
import { responsesProtocol } from "./responses.js";

export interface ChatOpenAIOptions extends RemoteOptions {
  model: string;
  /** True speaks Responses and false Chat Completions. By default OpenAI gets the first, and other servers the second. */
  useResponsesApi?: boolean;
  /** As the Responses API takes it, such as `{ effort: "high", summary: "auto" }`. */
  reasoning?: Record<string, unknown>;
}

/** One of the two protocols that OpenAI's SDK carries. */
export interface Protocol<Event, Response> {
  path: string;
  write(request: ModelRequest, history: readonly Spoken[], stream: boolean): object;
  fold(): Fold<Event, Response>;
  /** Throws if the body holds a failure, or no reply. */
  check(body: Response): Response;
  read(response: Response): Reply;
}

/** A model that speaks OpenAI's Responses protocol, or the Chat Completions protocol of compatible servers. */
export class ChatOpenAI extends RemoteModel<ChatOpenAIOptions> {
  private readonly protocol: Protocol<unknown, unknown>;

  constructor(options: ChatOpenAIOptions | string) {
    super(typeof options === "string" ? { model: options } : { ...options }, "openai", [
      "useResponsesApi",
      "reasoning",
    ]);
    const speaks = (this.options().useResponsesApi ?? this.prefersResponses()) ? responsesProtocol : chatProtocol;
    this.protocol = speaks(this.habits, this.options());
  }

  protected async ask(request: ModelRequest, options: GenerateOptions): Promise<Reply> {
    const { protocol } = this;
    const { client, link, sending } = await this.connect(
      makeClient,
      options,
      `the SDK adds ${protocol.path} to it, so it usually ends in /v1`,
    );
    const { Stream } = await import("openai/streaming");
    const written = protocol.write(request, tidy(request.messages), link.stream);
    const body = defined({ model: this.model, ...written, ...this.options().modelKwargs, stream: link.stream });
    // The SDK's timeout ends with the headers, so the body is watched here.
    const post = async () =>
      failingWhenIdle(await client.post(protocol.path, { body, ...sending }).asResponse(), sending.timeout);
    const requester = {
      whole: async () => protocol.check(await (await post()).json()),
      open: async () => Stream.fromSSEResponse(await post(), new AbortController(), client),
      fold: protocol.fold,
    };
    return protocol.read(await receive(requester, link));
  }

  private prefersResponses(): boolean {
    const { baseURL = Object(this.options().client).baseURL, provider } = this.options();
    if (this.habits !== "openai") {
      const isRedirected = baseURL || variable("OPENAI_BASE_URL");
      return this.habits === "compatible" && !isRedirected;
    }
    // From GPT-5.4 on, Chat Completions refuses tools while the model reasons.
    return (
      provider === "openai" || !baseURL || ownerOf(baseURL) === "openai" || /gpt-(5\.[4-9]|[6-9])/.test(this.model)
    );
  }
}

async function makeClient({ owner, ...settings }: ClientSettings): Promise<OpenAI> {
  const sdk = await import("openai");
  if (owner === "openai") return new sdk.OpenAI(settings);
  return withOwnHeadersOnly(
    new sdk.OpenAI({ ...settings, adminAPIKey: null, organization: null, project: null }),
    settings,
  );
}
