// Stands in for the model. It takes the test command from the project's AGENTS.md, and reports how that really ended.
import type { ModelRequest } from "glassgraph";
import type { ScriptedReply } from "glassgraph/testing";
import { calling } from "../scripting.js";

export const TASK = "The test fails. Find out why, and fix it.";

export function script({ system, messages }: ModelRequest): ScriptedReply {
  const [, command] = /Run the tests with `(.+)`/.exec(system) ?? [];
  const file_path = "/median.mjs";
  const steps = [
    calling(["execute", { command }]),
    calling(["read_file", { file_path }]),
    calling(["edit_file", { file_path, old_string: "toSorted()", new_string: "toSorted((a, b) => a - b)" }]),
    calling(["execute", { command }]),
  ];
  const last = messages.at(-1);
  const verdict = last?.role === "tool" && last.status === "success" ? "The test passes." : "The test did not pass.";
  const turn = messages.filter(({ role }) => role === "assistant").length;
  return steps[turn] ?? `median sorted its numbers as text, so I gave it a comparison. ${verdict}`;
}
