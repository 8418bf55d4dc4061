import { BaseChatModel, type GenerateOptions, type ModelRequest, type Reply } from "glassgraph/agent";
import { checkOptions, isThenable } from "glassgraph/graph";
import { checkScript, words } from "./script.js";

export type ScriptedReply = string | Reply;

/** The replies in order, or a function that makes each from the request. Only a function works across processes. */
export type Script =
  | readonly ScriptedReply[]
  | ((request: ModelRequest, options: GenerateOptions) => ScriptedReply | Promise<ScriptedReply>);

export interface ScriptedModelOptions {
  /** In tokens. Unlimited by default. */
  contextWindow?: number;
  model?: string;
  provider?: string;
}

/** A model whose replies are written beforehand. It streams them word by word, and needs no key. */
export function scriptedModel(script: Script, options: ScriptedModelOptions = {}): ScriptedModel {
  checkOptions("scriptedModel", options, ["contextWindow", "model", "provider"]);
  checkScript(script);
  return new ScriptedModel(script, options);
}

export class ScriptedModel extends BaseChatModel {
  readonly provider: string;
  readonly model: string;
  readonly contextWindow?: number;
  /** Shared with the copies that `bindTools` makes. */
  private readonly tally = { calls: 0 };

  constructor(
    private readonly script: Script,
    options: ScriptedModelOptions,
  ) {
    super();
    this.provider = options.provider ?? "scripted";
    this.model = options.model ?? "scripted";
    this.contextWindow = options.contextWindow;
  }

  /** How many requests it has had. */
  get calls(): number {
    return this.tally.calls;
  }

  async generate(request: ModelRequest, options: GenerateOptions): Promise<Reply> {
    const { script } = this;
    const number = ++this.tally.calls;
    const given = typeof script === "function" ? script(request, options) : script[number - 1];
    const written = isThenable(given) ? await given : given;
    if (written === undefined) throw new Error(`The script has no reply for request ${number}.`);
    options.signal?.throwIfAborted();
    const reply = typeof written === "string" ? { content: written } : written;
    if (!options.stream || !(options.onDelta || options.onEvent)) return reply;
    for (const content of words(reply.content)) {
      await options.onEvent?.({ type: "text", text: content });
      await options.onDelta?.({ content });
      options.signal?.throwIfAborted();
    }
    return reply;
  }
}
