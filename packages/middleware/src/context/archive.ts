import { type ContentBlock, fingerprintOf, type Message, textOf, type View } from "glassgraph/agent";
import { type FileInput, HISTORY_FOLDER, LARGE_RESULTS_FOLDER } from "glassgraph/backends";
import { BYTES_PER_TOKEN, estimateTokens } from "./tokens.js";

/** What the note in a stand-in costs, and so the least that a message can be shortened to. */
export const NOTE_TOKENS = 100;

/**
 * Collects what one node takes out of the model's view, as files that it can read back. They go in the
 * state's `files` whatever the backend, so they belong to the thread and never reach a project's folder.
 */
export class Archive {
  readonly files: Record<string, FileInput> = {};
  readonly standIns: Record<string, StandIn> = {};

  /** Saves a message whole, and gives it a stand-in of about `tokens`, with its images and files if they fit. */
  shorten(message: Message, tokens: number): void {
    const media = mediaOf(message);
    const keepsMedia = media.length > 0 && estimateTokens(media) + NOTE_TOKENS < tokens;
    const text = keepsMedia ? textOf(message.content) : this.bodyOf(message);
    const path = `${message.role === "tool" ? LARGE_RESULTS_FOLDER : HISTORY_FOLDER}/${fileName(message.id)}.txt`;
    const advice =
      message.name === "read_file"
        ? "This page was too long for the room that is left. Read fewer lines at a time, or go on with column."
        : "Use read_file to page through it, or grep to search it.";
    const note = `[Shortened from ${text.length} characters. The whole text is in ${path} . ${advice}]`;
    const content = `${note}\n\n${excerpt(text, tokens - NOTE_TOKENS - (keepsMedia ? estimateTokens(media) : 0))}`;
    this.files[path] = text;
    const standIn = withContent(message, content, keepsMedia ? media : []);
    this.standIns[message.id] = { message: standIn, of: fingerprintOf([message]) };
  }

  /** A message as a transcript shows it. Its images and files are saved, and named in the text. */
  transcribe(message: Message): string {
    const failed = message.role === "tool" && message.status === "error" ? ", an error" : "";
    const speaker =
      message.role === "tool" ? `result of ${message.name} (${message.tool_call_id}${failed})` : message.role;
    return `## ${speaker}\n${this.bodyOf(message)}`;
  }

  private bodyOf(message: Message): string {
    const calls = message.role === "assistant" ? message.tool_calls : [];
    const lines = [
      textOf(message.content),
      ...mediaOf(message).map((block, index) => `[${block.type}: ${this.save(block, `${message.id}-${index}`)}]`),
      ...calls.map(({ id, name, args }) => `Call ${id}: ${name} ${JSON.stringify(args)}`),
    ];
    return lines.filter(Boolean).join("\n");
  }

  private save({ data, url, mimeType }: Media, name: string): string | undefined {
    if (data === undefined) return url;
    const path = `${HISTORY_FOLDER}/${fileName(name)}.${/\/(\w+)$/.exec(mimeType ?? "")?.[1] ?? "bin"}`;
    this.files[path] = { content: new Uint8Array(Buffer.from(data, "base64")), mimeType };
    return path;
  }
}

function withContent(message: Message, content: string, media: readonly Media[]): Message {
  if (message.role === "assistant") {
    // The provider's own copy of the reply would bring the long arguments back.
    const { provider: _, ...rest } = message;
    return { ...rest, content, tool_calls: message.tool_calls.map((call) => ({ ...call, args: {} })) };
  }
  if (message.role === "system" || media.length === 0) return { ...message, content };
  return { ...message, content: [{ type: "text", text: content }, ...media] };
}

type StandIn = NonNullable<View["standIns"]>[string];
type Media = Exclude<ContentBlock, { type: "text" }>;

export function mediaOf({ content }: Message): Media[] {
  return typeof content === "string" ? [] : content.filter((block) => block.type !== "text");
}

/** A name that no other id gives. Ids of messages differ between parallel subagents too, as those of calls may not. */
export function fileName(id: string): string {
  return id.replace(/[^\w-]/g, (character) => `~${character.charCodeAt(0).toString(16)}~`);
}

/** A text's start and end, in about `tokens`. */
export function excerpt(text: string, tokens: number): string {
  if (estimateTokens(text) <= tokens) return text;
  const third = Math.max(1, Math.floor((tokens * BYTES_PER_TOKEN) / 3));
  const head = Buffer.from(text.slice(0, 2 * third)).subarray(0, 2 * third);
  const tail = Buffer.from(text.slice(-third)).subarray(-third);
  return `${head}\n[…]\n${tail}`.replace(/\uFFFD*(\n\[…\]\n)\uFFFD*/, "$1");
}
