// Stands in for the model. Like a model it knows only its request, so the report is made from what the tools return.
import { type Message, type ModelRequest, textOf } from "glassgraph";
import type { ScriptedReply } from "glassgraph/testing";

export const TASK = "Tell me what this project depends on and which errors its engine can raise.";

const FILES = { manifest: "/package.json", errors: "/packages/graph/src/errors.ts" };
const REPORT = "/reports/overview.md";
const PLAN = ["Have two readers read the manifest and the errors", "Write the report"];

export function script({ system, messages }: ModelRequest): ScriptedReply {
  return system.includes("You are a reader") ? reader(messages) : lead(messages);
}

function lead(messages: readonly Message[]): ScriptedReply {
  const findings = resultsOf(messages, "task");
  const [written] = resultsOf(messages, "write_file");
  switch (messages.filter(({ role }) => role === "assistant").length) {
    case 0:
      return { content: "I will plan this first.", tool_calls: [plan(0)] };
    case 1:
      return { content: "Two readers can work at once.", tool_calls: Object.values(FILES).map(delegate) };
    case 2: {
      const content = `# Glassgraph at a glance\n\n${findings.join("\n\n")}\n`;
      const write = { name: "write_file", args: { file_path: REPORT, content, overwrite: true } };
      return { content: "Both have answered, so I can write the report.", tool_calls: [write] };
    }
    case 3:
      return { tool_calls: [plan(PLAN.length)] };
    default:
      return `That is all. The last thing I heard of the report: ${written}`;
  }
}

function reader(messages: readonly Message[]): ScriptedReply {
  const file_path = textOf(messages[0]?.content ?? "").replace("Read and sum up ", "");
  const [text] = resultsOf(messages, "read_file");
  if (text === undefined) return { tool_calls: [{ name: "read_file", args: { file_path, limit: 500 } }] };
  const lines = text.replace(/^ *\d+\t/gm, "");
  return file_path === FILES.manifest ? dependencies(lines) : errors(lines);
}

function dependencies(manifest: string): string {
  const names = Object.keys(JSON.parse(/"dependencies": (\{[^}]*\})/.exec(manifest)?.[1] ?? "{}"));
  return `## ${names.length} dependencies\n\n${names.join(", ")}`;
}

function errors(source: string): string {
  const found = [...source.matchAll(/\/\*\* ([^.]*\.).*\*\/\s+export class (\w+) extends GlassgraphError/g)];
  return `## ${found.length} errors\n\n${found.map(([, meaning, name]) => `- ${name}: ${meaning}`).join("\n")}`;
}

function resultsOf(messages: readonly Message[], tool: string): string[] {
  return messages.flatMap(({ role, name, content }) => (role === "tool" && name === tool ? textOf(content) : []));
}

function plan(done: number) {
  const status = (index: number) => (index < done ? "completed" : index === done ? "in_progress" : "pending");
  return { name: "write_todos", args: { todos: PLAN.map((content, index) => ({ content, status: status(index) })) } };
}

function delegate(path: string) {
  return { name: "task", args: { subagent_type: "reader", description: `Read and sum up ${path}` } };
}
