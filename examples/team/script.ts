// What stands in for the three models. The files, the commands and the failure are real, and the scripts read them.
import { type ModelRequest, textOf } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import type { Models } from "./team.js";

export const TASK = "Write a module that gives the median of a list of numbers, and show that it works.";

/** It sorts the numbers as text. */
const FIRST_DRAFT = `export function median(numbers) {
  const sorted = [...numbers].sort();
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}
`;

const testOf = (module: string) => `import assert from "node:assert/strict";
import test from "node:test";
import { median } from ${JSON.stringify(module)};

test("an even count", () => assert.equal(median([4, 1, 3, 2]), 2.5));
test("numbers of different lengths", () => assert.equal(median([10, 9, 100]), 10));
`;

const call = (name: string, args: Record<string, unknown>) => ({ name, args });
const ask = (member: string, message: string) => ({ tool_calls: [call("delegate", { member, message })] });
const lastText = ({ messages }: ModelRequest) => textOf(messages.at(-1)?.content ?? "");
const workspaceOf = ({ system }: ModelRequest) => /Your workspace is (.*)\. Keep/.exec(system)?.[1];

const author = scriptedModel((request) => {
  const file_path = "median.mjs";
  if (request.messages.at(-1)?.role === "tool") return `The module is at ${workspaceOf(request)}/${file_path}`;
  if (request.messages.length === 1) return { tool_calls: [call("write_file", { file_path, content: FIRST_DRAFT })] };
  return { tool_calls: [call("edit_file", { file_path, old_string: "sort()", new_string: "sort((a, b) => a - b)" })] };
});

const tester = scriptedModel((request) => {
  const [last, file_path] = [request.messages.at(-1), "median.test.mjs"];
  if (last?.role === "tool") {
    if (last.status === "success") return `Passed: node --test ${workspaceOf(request)}/${file_path}`;
    return `Failed: ${/not ok \d+ - (.*)/.exec(lastText(request))?.[1] ?? lastText(request)}`;
  }
  const run = call("execute", { command: `node --test --test-reporter=tap ${file_path}` });
  const module = /is at (.*)/.exec(lastText(request))?.[1];
  const write = module && request.messages.length === 1 && call("write_file", { file_path, content: testOf(module) });
  return { tool_calls: write ? [write, run] : [run] };
});

const lead = scriptedModel((request) => {
  const report = lastText(request);
  const reports = request.messages.flatMap((message) => (message.role === "tool" ? textOf(message.content) : []));
  if (reports.length === 0) return ask("author", "Write median(numbers) in median.mjs.");
  if (report.startsWith("The module")) return ask("tester", `Test median(numbers). ${report}`);
  if (report.startsWith("Failed") && reports.length === 2) return ask("author", `Fix the module. ${report}`);
  return `${reports[0]}\n${report}`;
});

export const scripted: Models = { lead, author, tester };
