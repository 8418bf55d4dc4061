import type { Anthropic } from "@anthropic-ai/sdk";
import type { AIMessage } from "../../messages/message.js";
import { memoized, type Spoken } from "../history.js";
import type { ModelRequest, ToolSpec } from "../model.js";
import { type Dialect, defined, nativeOf, parametersOf, wellFormed } from "../wire.js";
import { isThinking, openServerCalls, ownBlocks, plainBlocks, type Turn, toTurn, userBlocks } from "./blocks.js";
import { type Native, type Response, toSent } from "./reply.js";

type Prompt = Pick<Anthropic.MessageCreateParams, "system" | "tools" | "messages" | "container">;

/** A message in one of the forms that it can be sent in. */
interface Form {
  turns: Turn[];
  /** The digest up to its end, kept for as long as the digest before it stays the same. */
  digest?: { before: string; after: string };
}

/** Writes requests in the Messages protocol. Each message is converted and hashed once, however often it is sent. */
export class Prompter {
  /** Newer Claude models refuse a thinking block unless all that came before it is unchanged. */
  private readonly binds: boolean;
  private readonly mark?: Anthropic.CacheControlEphemeral;

  private readonly plain = memoized((message: Spoken): Form => {
    if (message.role === "assistant") return { turns: [toTurn(plainBlocks(message, this.dialect))] };
    return { turns: [{ role: "user", content: userBlocks(message, this.dialect) }] };
  });
  private readonly signed = memoized((reply: AIMessage) => this.own(reply, true));
  private readonly unsigned = memoized((reply: AIMessage) => this.own(reply, false));
  private readonly specs = memoized((tools: readonly ToolSpec[]) => tools.map(toTool));

  constructor(
    private readonly dialect: Dialect,
    cache: "5m" | "1h" | false,
  ) {
    const isClaude = dialect.provider === "anthropic";
    this.binds = isClaude && !isBeforeClaude5(dialect.model);
    if (isClaude && cache) this.mark = cache === "1h" ? { type: "ephemeral", ttl: "1h" } : { type: "ephemeral" };
  }

  /** Gives also the digest that the reply's thinking will be bound to, and whether a tool turn began without thinking. */
  write(request: ModelRequest, history: readonly Spoken[]): { prompt: Prompt; prefix?: string; unthought: boolean } {
    const system = wellFormed(request.system);
    const tools = [...this.specs(request.tools), ...(request.providerTools ?? [])] as Anthropic.ToolUnion[];
    const messages: Turn[] = [];
    let prefix = this.binds ? digestOf("", [system, tools]) : undefined;
    let container: Native["container"];
    // Whether the last reply left a call of the provider's own open.
    let awaited = false;
    // The first reply since the user last spoke.
    let opening: Form | undefined;
    for (const [place, message] of history.entries()) {
      let form: Form;
      if (message.role === "assistant") {
        const native = nativeOf<Native>(message, this.dialect);
        const asWritten: boolean = !!native?.turns && this.serverCallsPair(history, place, awaited);
        const signatureHolds = !this.binds || native?.prefix === prefix;
        if (!asWritten) form = this.plain(message);
        else form = signatureHolds ? this.signed(message) : this.unsigned(message);
        awaited = asWritten && openServerCalls(native?.turns).awaits;
        container = native?.container ?? container;
        opening ??= form;
      } else form = this.plain(message);
      if (message.role === "user") opening = undefined;
      if (prefix !== undefined) prefix = digestAfter(form, prefix);
      append(messages, form.turns);
    }
    const isLive = request.providerTools && container && Date.parse(container.expires_at) > Date.now();
    const prompt = { ...this.marked(system, tools, messages), ...(isLive && { container: container?.id }) };
    return { prompt, prefix, unthought: !!opening && !opening.turns[0]?.content.some(isThinking) };
  }

  /** The message that resumes a paused turn. */
  paused({ content }: Response): Turn {
    return toTurn(content.map(toSent));
  }

  private own(reply: AIMessage, withThinking: boolean): Form {
    const turns = ownBlocks(reply, this.dialect, withThinking);
    return { turns: turns.map(toTurn) };
  }

  /** A provider's call and its result can fall in two replies. They are sent only together, with no user's word between. */
  private serverCallsPair(history: readonly Spoken[], place: number, awaited: boolean): boolean {
    const callsOf = (message?: Spoken) =>
      openServerCalls(message?.role === "assistant" ? nativeOf<Native>(message, this.dialect)?.turns : undefined);
    const { awaits, resumes } = callsOf(history[place]);
    if (resumes && !awaited) return false;
    if (!awaits) return true;
    let next = place + 1;
    while (history[next]?.role === "tool") next++;
    if (next === place + 1) return false;
    return next === history.length || (callsOf(history[next]).resumes && this.serverCallsPair(history, next, true));
  }

  /** Marks for the cache: the fixed part, this request's end, and the last one's end, which may be beyond the lookback. */
  private marked(system: string, tools: Anthropic.ToolUnion[], messages: Turn[]): Prompt {
    const { mark } = this;
    const ending = <Item>(items: readonly Item[]) =>
      items.map((item, index) => (mark && index === items.length - 1 ? { ...item, cache_control: mark } : item));
    const last = messages.length - 1;
    for (const place of [last, messages.findLastIndex(({ role }, index) => role === "user" && index < last)]) {
      const turn = messages[place];
      if (turn) messages[place] = { ...turn, content: ending(turn.content) };
    }
    const hasSystem = /\S/.test(system);
    return defined({
      system: !hasSystem ? undefined : mark ? ending([{ type: "text" as const, text: system }]) : system,
      tools: tools.length === 0 ? undefined : hasSystem ? tools : ending(tools),
      messages,
    });
  }
}

export const isBeforeClaude5 = (model: string) => /claude-(3|[a-z]+-4)/.test(model);

function toTool(spec: ToolSpec): Anthropic.Tool {
  return defined({ name: spec.name, description: spec.description || undefined, input_schema: parametersOf(spec) });
}

/** The results of one reply, and what the user says after them, make one message. */
function append(messages: Turn[], turns: readonly Turn[]): void {
  for (const turn of turns) {
    const last = messages.at(-1);
    if (turn.role !== "user" || last?.role !== "user") messages.push(turn);
    else messages[messages.length - 1] = { role: "user", content: [...last.content, ...turn.content] };
  }
}

function digestAfter(form: Form, before: string): string {
  if (form.digest?.before !== before) form.digest = { before, after: digestOf(before, form.turns) };
  return form.digest.after;
}

function digestOf(before: string, value: unknown): string {
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  return hash.update(before).update(JSON.stringify(value)).digest("base64url").slice(0, 16);
}
