import { checkCount, checkOptions, InvalidOptionError, suggest } from "glassgraph/graph";
import { BaseChatModel } from "./base.js";
import { refusesReasoning } from "./errors.js";
import { limitsOf } from "./limits.js";
import type { GenerateOptions, ModelRequest, Reply } from "./model.js";
import { type Endpoint, endpointOf, makerOf, ownerOf, PROVIDERS, type Provider } from "./services.js";
import { type Link, providerFetch } from "./transport.js";
import { defined } from "./wire.js";

interface Address {
  apiKey?: string | undefined;
  baseURL?: string | undefined;
  defaultHeaders?: Record<string, string>;
}

/** The options that `ChatAnthropic` and `ChatOpenAI` share. */
export interface RemoteOptions extends Address {
  model?: string;
  /** Whose address, key and habits apply. By default it is told from `baseURL` and the model's name. */
  provider?: Provider;
  /** Another place for `apiKey`, `baseURL` and `defaultHeaders`. */
  configuration?: Address;
  /** A client of the provider's SDK, used as it is. */
  client?: object;
  maxTokens?: number;
  contextWindow?: number;
  temperature?: number;
  topP?: number;
  stop?: readonly string[];
  reasoningEffort?: string;
  /** How long Claude caches the prompt. Default `"5m"`. */
  promptCache?: "5m" | "1h" | false;
  /** More fields for the request's body. They are not recorded. */
  modelKwargs?: Record<string, unknown>;
  /** False never streams. */
  streaming?: boolean;
  /** Default 2. */
  maxRetries?: number;
  /** How long a stream may be silent. Default five minutes. */
  idleTimeoutMs?: number;
  /** How long an unstreamed call may take, in milliseconds. Default ten minutes. */
  timeout?: number;
}

const ADDRESS = ["apiKey", "baseURL", "defaultHeaders"];
const SHARED = [
  ...["model", "provider", "configuration", "client", "maxTokens", "contextWindow", "temperature", "topP", "stop"],
  ...["reasoningEffort", "promptCache", "modelKwargs", "streaming", "maxRetries", "idleTimeoutMs", "timeout"],
];

/** What an SDK's client is made with. */
export type ClientSettings = Endpoint & Pick<Address, "defaultHeaders"> & { fetch: typeof providerFetch };

/** A model behind a provider's SDK. The SDK is loaded, and the key looked for, at the first call. */
export abstract class RemoteModel<Options extends RemoteOptions> extends BaseChatModel {
  readonly model: string;
  readonly provider: Provider;
  readonly contextWindow: number;
  readonly maxOutputTokens: number;
  readonly params: Readonly<Record<string, unknown>>;
  /** A function, so that printing or serializing a model shows no key. */
  protected readonly options: () => Options;
  /** Whose rules the server follows. DeepSeek's models keep theirs behind any address. */
  protected readonly habits: Provider | "compatible";
  private readonly service: Provider;
  private readonly opened: { client?: () => Promise<object> } = {};

  protected constructor(given: Options & { model: string }, home: Provider, own: readonly (keyof Options & string)[]) {
    super();
    check(new.target.name, given, own);
    const options = { ...given.configuration, ...defined(given) };
    options.baseURL = options.baseURL?.trim() || undefined;
    const { model, maxTokens, temperature, topP, stop, reasoningEffort } = options;
    this.options = () => options;
    this.model = model;
    this.service = options.provider ?? home;
    const named = ownerOf(options.baseURL) ?? (this.service === home ? undefined : this.service);
    const maker = makerOf(model);
    this.habits = named ?? (maker === "anthropic" && home !== maker ? undefined : maker) ?? "compatible";
    this.provider = options.provider ?? (this.habits === "compatible" ? home : this.habits);
    const limits = limitsOf(this.habits, model);
    this.contextWindow = options.contextWindow ?? limits.contextWindow;
    this.maxOutputTokens = maxTokens ?? limits.maxOutputTokens;
    const { thinking, reasoning } = Object(options);
    this.params = defined({ maxTokens, temperature, topP, stop, reasoningEffort, thinking, reasoning });
  }

  /** A provider that no longer takes its own signed reasoning would refuse the thread for good, so it is asked again without. */
  async generate(request: ModelRequest, options: GenerateOptions): Promise<Reply> {
    try {
      return await this.ask(request, options);
    } catch (error) {
      if (!refusesReasoning(error)) throw error;
      const messages = request.messages.map((item) => ("provider" in item ? { ...item, provider: undefined } : item));
      return this.ask({ ...request, messages }, options);
    }
  }

  protected abstract ask(request: ModelRequest, options: GenerateOptions): Promise<Reply>;

  /** The client, which is made once, and how to make one call with it. */
  protected async connect<Client extends object>(
    make: (settings: ClientSettings) => Promise<Client>,
    call: GenerateOptions,
    addressHint: string,
  ) {
    const { client: passed, defaultHeaders, streaming = true, ...options } = this.options();
    if (!this.opened.client) {
      const made = passed ?? make({ ...endpointOf(this.service, options), defaultHeaders, fetch: providerFetch });
      this.opened.client = async () => made;
    }
    const client = (await this.opened.client()) as Client;
    const { apiKey, authToken, awsSessionToken, maxRetries: clientRetries = 2 } = Object(client);
    const { maxRetries = clientRetries, idleTimeoutMs = 300_000, timeout = 600_000 } = options;
    const secrets = [apiKey, authToken, awsSessionToken, ...Object.values(defaultHeaders ?? {})];
    const link: Link = { ...call, stream: call.stream && streaming, label: this.model, secrets, maxRetries };
    if (options.baseURL) link.ifNotFound = `Check the model's name, and baseURL: ${addressHint}.`;
    const patience = Math.min(link.stream ? idleTimeoutMs : timeout, 2 ** 31 - 1);
    return { client, link, sending: { signal: call.signal, maxRetries, timeout: patience } };
  }
}

/** Both SDKs add the headers in their `…_CUSTOM_HEADERS` variable whatever the address, and have no option against it. */
export function withOwnHeadersOnly<Client extends object>(client: Client, { defaultHeaders }: Address): Client {
  Object.assign(Reflect.get(client, "_options") as object, { defaultHeaders });
  return client;
}

function check(owner: string, options: RemoteOptions, own: readonly string[]): void {
  checkOptions(owner, options, [...ADDRESS, ...SHARED, ...own]);
  checkOptions("configuration", options.configuration ?? {}, ADDRESS);
  const { model, provider, client, maxRetries = 0, promptCache = false } = options;
  const { apiKey, baseURL, defaultHeaders } = { ...options.configuration, ...defined(options) };
  if (typeof model !== "string" || !/^\S+$/.test(model))
    throw new InvalidOptionError(`${owner} needs the name of a model, without spaces: { model: "…" }.`);
  if (provider !== undefined && !PROVIDERS.includes(provider))
    throw new InvalidOptionError(`There is no provider "${provider}". ${suggest(String(provider), PROVIDERS)}`);
  if (typeof (apiKey ?? "") !== "string" || typeof (baseURL ?? "") !== "string")
    throw new InvalidOptionError("apiKey and baseURL must be strings.");
  if (client && (apiKey || baseURL || defaultHeaders))
    throw new InvalidOptionError("A client brings its own key, address and headers. Give those to the client.");
  for (const name of ["maxTokens", "contextWindow", "idleTimeoutMs", "timeout"] as const)
    checkCount(name, options[name]);
  if (options.maxTokens === Infinity) throw new InvalidOptionError("maxTokens must be finite. Leave it out instead.");
  if (!Number.isInteger(maxRetries) || maxRetries < 0)
    throw new InvalidOptionError(`maxRetries must be a whole number of at least 0, not ${maxRetries}.`);
  if (![false, "5m", "1h"].includes(promptCache))
    throw new InvalidOptionError(`promptCache must be "5m", "1h" or false, not ${promptCache}.`);
}
