import { type Interrupt, isRecord, messageOf, type StreamedMessage } from "glassgraph/graph";
import { addUsage } from "../loop/usage.js";
import { type AIMessage, type Message, type ToolMessage, textOf, type Usage } from "../messages/message.js";
import { toJson } from "../tools/outcome.js";
import { approvalsIn } from "./answers.js";
import type { PromptResult, RunEvent } from "./events.js";

/** A chunk of a stream with `subgraphs: true`, in the modes that a conversation reads. */
export type Chunk =
  | [readonly string[], "updates", Record<string, unknown>]
  | [readonly string[], "messages", [StreamedMessage, { node: string }]]
  | [readonly string[], "provider", { event: unknown }];

/** Follows one prompt's run: turns its chunks into events, and adds them up to its result. */
export class Exchange {
  /** The reply that the model is still writing. */
  draft?: { id: string; content: string };
  private text = "";
  private last?: Message;
  private turns = 0;
  private usage: Usage = { input_tokens: 0, output_tokens: 0 };
  private structured?: unknown;
  private interrupts?: Interrupt[];
  private warnings?: Pick<PromptResult, "skillErrors">;
  /** A node that edits or reorders a message writes it again. */
  private readonly seen = new Set<string>();

  constructor(private readonly threadId: string) {}

  take([namespace, mode, chunk]: Chunk): RunEvent[] {
    const own = namespace.length === 0;
    if (mode === "provider") return [{ type: "stream_event", event: chunk.event, namespace }];
    if (mode === "messages") {
      if (own && chunk[1].node === "agent") this.extendDraft(chunk[0]);
      return [];
    }
    const { __interrupt__, ...byNode } = chunk;
    if (own && Array.isArray(__interrupt__)) this.interrupts = __interrupt__;
    return Object.entries(byNode).flatMap(([node, written]) => {
      const updates = [written].flat().filter(isRecord);
      const messages = updates.flatMap(({ messages }) => messages).filter((message) => this.isNews(message, node));
      if (own) this.addUp(node, updates, messages);
      return messages.map((message) => toEvent(message, namespace));
    });
  }

  /** The result of a run that ended or paused. */
  finished(): PromptResult {
    const { interrupts, last, structured } = this;
    if (interrupts) return { ...this.base("interrupted"), interrupts, approvals: interrupts.flatMap(approvalsIn) };
    const result = this.base("success");
    if (last?.role === "assistant" && last.incomplete) result.incomplete = last.incomplete;
    if (structured !== undefined) return { ...result, result: toJson(structured), structuredResult: structured };
    // A run ends on a tool's result if that tool returns directly.
    return last?.role === "tool" ? { ...result, result: textOf(last.content) } : result;
  }

  aborted(error: unknown): PromptResult {
    return { ...this.base("error_abort"), result: this.draft?.content || this.text, error };
  }

  failed(error: unknown): PromptResult {
    if (Object(error).code === "MAX_TURNS") return { ...this.base("error_max_turns"), error };
    return { ...this.base("error"), result: messageOf(error), error };
  }

  private base(subtype: PromptResult["subtype"]): PromptResult {
    const { text: result, usage, turns: num_turns, threadId: thread_id } = this;
    const is_error = subtype.startsWith("error");
    return { type: "result", subtype, result, is_error, usage, num_turns, thread_id, ...this.warnings };
  }

  private extendDraft({ id, role, content, restart }: StreamedMessage): void {
    if (role !== "assistant" || typeof content !== "string") return;
    const before = this.draft?.id === id && !restart ? this.draft.content : "";
    this.draft = { id, content: before + content };
  }

  private isNews(message: unknown, node: string): message is AIMessage | ToolMessage {
    const { id, role } = Object(message);
    if (this.seen.has(id) || !(role === "tool" || (role === "assistant" && node !== "approve"))) return false;
    if (id !== undefined) this.seen.add(id);
    return true;
  }

  private addUp(node: string, updates: readonly Record<string, unknown>[], messages: readonly Message[]): void {
    for (const { usage, structuredResponse, skillErrors } of updates) {
      if (Array.isArray(skillErrors) && skillErrors.length > 0) this.warnings = { skillErrors };
      if (usage) this.usage = addUsage(this.usage, usage as Usage);
      if (structuredResponse !== undefined) this.structured = structuredResponse;
    }
    for (const message of messages) {
      this.last = message;
      if (message.role !== "assistant") continue;
      this.text = message.content || this.text;
      this.draft = undefined;
      if (node === "agent") this.turns++;
    }
  }
}

function toEvent(message: AIMessage | ToolMessage, namespace: readonly string[]): RunEvent {
  return message.role === "tool" ? { type: "user", message, namespace } : { type: "assistant", message, namespace };
}
