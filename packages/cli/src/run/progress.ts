import { textOf } from "glassgraph/agent";
import type { MessageMetadata, StreamedMessage, ToolEvent } from "glassgraph/graph";
import type { Todo } from "glassgraph/middleware";
import { preview } from "../inspect/text.js";
import { print, type Style, write } from "../terminal.js";

const MARKS = { pending: "[ ]", in_progress: "[>]", completed: "[x]" };

/** Shows a run as it happens: the agent's text, every tool call with its result, and the plan. */
export class Progress {
  /** The id of the message whose text the cursor is in the middle of. */
  private writing?: string;
  private readonly calls = new Map<string, { title: string; input: unknown }>();
  /** The call whose line was the last to be printed. */
  private latest?: string;

  /** Subagents write at the same time, so only their calls and their final answers are shown. */
  message({ id, role, content, restart }: StreamedMessage, { namespace }: MessageMetadata): void {
    if (role !== "assistant" || namespace.length > 0) return;
    if (restart) this.line("(The connection broke, so the reply starts over.)", "dim");
    if (typeof content !== "string" || content === "") return;
    if (this.writing !== id) this.endLine();
    write(content);
    this.writing = content.endsWith("\n") ? undefined : id;
    this.latest = undefined;
  }

  tool(event: ToolEvent, namespace: readonly string[]): void {
    const key = `${namespace} ${event.toolCallId}`;
    const who = namespace.map((segment) => `${segment.replace(/:\d+$/, "")} › `).join("");
    if (event.event === "on_tool_start") {
      // A call that paused for an answer starts again.
      if (this.calls.has(key)) return;
      const title = `${who}${event.name} ${subjectOf(event.input)}`.trimEnd();
      this.calls.set(key, { title, input: event.input });
      if (event.name === "write_todos") return;
      this.line(`→ ${title}`, "cyan");
      this.latest = key;
      return;
    }
    const { title = event.name, input } = this.calls.get(key) ?? {};
    this.calls.delete(key);
    const named = this.latest === key ? "" : `${preview(title, 50)}: `;
    if (event.event === "on_tool_error") this.line(`  ✗ ${named}${resultText(event.error, 200)}`, "red");
    else if (event.name === "write_todos") this.plan(who, Object(input).todos);
    else this.line(`  ✓ ${named}${resultText(event.output, 80)}`, "dim");
  }

  /** Makes way for other output. */
  pause(): void {
    this.endLine();
    this.latest = undefined;
  }

  private endLine(): void {
    if (this.writing) print();
    this.writing = undefined;
  }

  private plan(who: string, todos: readonly Todo[] = []): void {
    this.line(`${who}Plan`, "bold");
    for (const { status, content } of todos) print(`  ${MARKS[status]} ${preview(content, 200)}`);
  }

  private line(text: string, style: Style): void {
    this.pause();
    print(text, style);
  }
}

/** The arguments that say most about a call. */
function subjectOf(input: unknown): string {
  const { file_path, command, pattern, path, subagent_type, description } = Object(input);
  const task = subagent_type && `${subagent_type}: ${description}`;
  return preview(file_path ?? command ?? task ?? pattern ?? path ?? input);
}

function resultText(result: unknown, length: number): string {
  return preview(Array.isArray(result) ? textOf(result) : result, length);
}
