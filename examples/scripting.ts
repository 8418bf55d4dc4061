// What the examples' scripted models read from a request, and write as a reply.
import { type Message, textOf } from "glassgraph";
import type { ScriptedReply } from "glassgraph/testing";

export function calling(...calls: (readonly [name: string, args: Record<string, unknown>])[]): ScriptedReply {
  return { tool_calls: calls.map(([name, args]) => ({ name, args })) };
}

export function resultsOf(messages: readonly Message[], tool: string): string[] {
  return messages.flatMap(({ role, name, content }) => (role === "tool" && name === tool ? textOf(content) : []));
}

/** The lines of a page from `read_file`, without their numbers. */
export function unnumbered(page: string): string[] {
  return page.split("\n").map((line) => line.replace(/^ *\d+\t/, ""));
}
