import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setImmediate } from "node:timers/promises";
import { ChatAnthropic, type ChatAnthropicOptions, ChatOpenAI, type ChatOpenAIOptions } from "glassgraph/agent";
import { checkCount, checkOptions, InvalidOptionError, messageOf, suggest } from "glassgraph/graph";
import { checkScript } from "../script.js";
import { anthropic } from "./anthropic.js";
import { chat } from "./chat.js";
import {
  argsOf,
  demand,
  type Event,
  newId,
  type Protocol,
  Refusal,
  type ServedReply,
  type ServerScript,
  type Written,
} from "./protocol.js";
import { responses } from "./responses.js";

const PROTOCOLS: Record<"anthropic" | "responses" | "chat", Protocol<object>> = { anthropic, responses, chat };

export interface StrictServerOptions {
  /** The only key that it accepts. By default it takes any. */
  apiKey?: string;
  /** A request of more tokens, at four bytes each, gets the provider's overflow error. */
  contextWindow?: number;
  /** Sends `raw` replies in pieces of this many bytes. */
  chunkBytes?: number;
}

export interface ServedRequest {
  headers: IncomingHttpHeaders;
  body: Record<string, unknown>;
  /** Why the real service would have refused it. */
  refused?: string;
}

export interface StrictServer {
  baseURL: string;
  apiKey: string;
  requests: ServedRequest[];
  /** A model that calls this server. */
  model(options?: Partial<ChatAnthropicOptions & ChatOpenAIOptions>): ChatAnthropic | ChatOpenAI;
  close(): Promise<void>;
}

/** A provider on a loopback port. It follows a script, and answers 400 to what the real service refuses. */
export async function strictServer(
  name: keyof typeof PROTOCOLS,
  script: ServerScript,
  options: StrictServerOptions = {},
): Promise<StrictServer> {
  checkOptions("strictServer", options, ["apiKey", "contextWindow", "chunkBytes"]);
  checkCount("chunkBytes", options.chunkBytes);
  if (!Object.hasOwn(PROTOCOLS, name))
    throw new InvalidOptionError(`There is no protocol "${name}". ${suggest(String(name), Object.keys(PROTOCOLS))}`);
  checkScript(script);
  const service = new Service(PROTOCOLS[name], script, options);
  const server = (await import("node:http")).createServer((request, response) => service.serve(request, response));
  await new Promise<void>((resolve, reject) => server.once("error", reject).listen(0, "127.0.0.1", resolve));
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}${PROTOCOLS[name].base}`;
  const { apiKey = "made-up-key" } = options;
  return {
    baseURL,
    apiKey,
    requests: service.requests,
    model(more) {
      if (name === "anthropic") return new ChatAnthropic({ baseURL, apiKey, ...more });
      const useResponsesApi = name === "responses";
      return new ChatOpenAI({
        model: useResponsesApi ? "gpt-6-luna" : "local",
        baseURL,
        apiKey,
        useResponsesApi,
        ...more,
      });
    },
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

class Service {
  readonly requests: ServedRequest[] = [];
  private replies = 0;

  constructor(
    private readonly protocol: Protocol<object>,
    private readonly script: ServerScript,
    private readonly options: StrictServerOptions,
  ) {}

  async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const served: ServedRequest = { headers: request.headers, body: {} };
    try {
      const text = await process.getBuiltinModule("node:stream/consumers").text(request);
      served.body = argsOf(text) ?? {};
      this.requests.push(served);
      this.admit(request, text);
      const asked = this.protocol.read(served.body);
      const number = ++this.replies;
      const reply = typeof this.script === "function" ? await this.script(asked) : this.script[number - 1];
      demand(reply !== undefined, `The script has no reply for request ${number}.`);
      await this.answer(typeof reply === "string" ? { content: reply } : reply, served.body, text.length, response);
    } catch (error) {
      served.refused = messageOf(error);
      const status = error instanceof Refusal ? error.status : 400;
      if (response.headersSent) response.destroy();
      else sendJson(response, status, this.protocol.error(status, served.refused));
    }
  }

  private admit({ method, url = "", headers }: IncomingMessage, text: string): void {
    if (method !== "POST" || !url.split("?")[0]?.endsWith(this.protocol.base + this.protocol.path))
      throw new Refusal(`There is nothing at ${method} ${url}.`, 404);
    const key = headers["x-api-key"] ?? headers.authorization?.replace(/^Bearer /, "");
    // Like OpenAI, it quotes the key that it refuses.
    if (!key || key !== (this.options.apiKey ?? key)) throw new Refusal(`Incorrect API key provided: ${key}`, 401);
    demand(this.protocol !== anthropic || headers["anthropic-version"], "anthropic-version: header is required");
    demand(
      !/\\ud[89a-f]/.test(text.replaceAll("\\\\", "")),
      "The body is not valid JSON: it has half a surrogate pair",
    );
    const { contextWindow = Infinity } = this.options;
    demand(tokensIn(text.length) <= contextWindow, this.protocol.overflow(tokensIn(text.length), contextWindow));
  }

  private async answer(reply: ServedReply, body: ServedRequest["body"], size: number, response: ServerResponse) {
    const {
      status = 200,
      message = "The script made this request fail.",
      headers,
      raw,
      breakAfter,
      stallAfter,
    } = reply;
    const type = body.stream && status === 200 ? "text/event-stream" : "application/json";
    // Unless the script says otherwise, an SDK that retries does so at once.
    response.writeHead(status, { "content-type": type, "retry-after-ms": "1", ...headers });
    if (raw !== undefined) return sendInPieces(response, Buffer.from(raw), this.options.chunkBytes);
    if (status !== 200) return response.end(JSON.stringify(this.protocol.error(status, message)));
    const { whole, events } = this.protocol.write(filledIn(reply, size), body);
    const most = stallAfter ?? breakAfter;
    const sent = body.stream ? events.slice(0, most).map(toFrame).join("") : JSON.stringify(whole).slice(0, most);
    return stallAfter === undefined ? response.end(sent) : response.write(sent);
  }
}

const tokensIn = (characters: number) => Math.ceil(characters / 4);

function filledIn({ content = "", tool_calls = [], usage, reasoning, incomplete }: ServedReply, size: number): Written {
  const calls = tool_calls.map(({ id = newId("call"), name, args = {}, json = JSON.stringify(args) }) => ({
    id,
    name,
    json,
  }));
  const output_tokens = tokensIn(content.length + JSON.stringify(calls).length);
  return { content, calls, reasoning, incomplete, usage: usage ?? { input_tokens: tokensIn(size), output_tokens } };
}

function toFrame(event: Event | string): string {
  if (typeof event === "string") return `data: ${event}\n\n`;
  return `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

async function sendInPieces(response: ServerResponse, bytes: Buffer, size = bytes.length): Promise<void> {
  for (let start = 0; start < bytes.length && !response.destroyed; start += size) {
    response.write(bytes.subarray(start, start + size));
    await setImmediate();
  }
  response.end();
}
