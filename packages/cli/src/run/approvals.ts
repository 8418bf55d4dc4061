import { type Interrupt, InvalidResumeError, isRecord } from "glassgraph/graph";
import type { ApprovalRequest, Decision } from "glassgraph/middleware";
import { lineDiff } from "../inspect/changes.js";
import { toJson } from "../inspect/text.js";
import { jsonOption } from "../json-input.js";
import { indented } from "../print-value.js";
import { print, printDiff } from "../terminal.js";
import type { AnswerFlags } from "./flags.js";

export type Request = ApprovalRequest["actionRequests"][number];

/** The calls that a pause asks to have approved. None, if it is another kind of question. */
export function requestsOf({ value }: Pick<Interrupt, "value">): Request[] {
  const requests: unknown = Object(value).actionRequests;
  return Array.isArray(requests) && requests.every((request) => isRecord(request?.args)) ? requests : [];
}

/** The answer that the command line gives to `pause`. */
export function answerFrom({ approve, reject, answer }: AnswerFlags, pause: Pick<Interrupt, "value">): unknown {
  if (answer !== undefined) return jsonOption(answer, "--answer");
  const requests = requestsOf(pause);
  if (requests.length === 0) {
    throw new InvalidResumeError(`The pause asks ${toJson(pause.value)}, not for an approval. Use --answer.`);
  }
  const decision: Decision = approve ? { type: "approve" } : rejection(reject === true ? "" : reject);
  return { decisions: requests.map(() => decision) };
}

export const rejection = (reason?: string): Decision => ({ type: "reject", ...(reason && { message: reason }) });

/** The arguments that are shown as lines of text, not as JSON. */
const TEXT_ARGUMENTS = new Map([
  ["write_file", ["content"]],
  ["edit_file", ["old_string", "new_string"]],
  ["execute", ["command"]],
]);

/** Shows a call whole, since a part left out would be approved unseen. */
export async function printRequest({ name, args, description, agent }: Request): Promise<void> {
  print(`\n${agent === "main" ? "The agent" : agent} asks to run ${name}`, "yellow");
  if (description !== `${name} needs approval.`) print(indented(String(description), "  "), "yellow");
  const wanted = TEXT_ARGUMENTS.get(name) ?? [];
  const keys = wanted.every((key) => typeof args[key] === "string") ? wanted : [];
  for (const [key, value] of Object.entries(args)) if (!keys.includes(key)) print(`  ${key}: ${toJson(value)}`);
  const [text, replacement] = keys.map((key) => String(args[key]));
  if (text === undefined) return;
  if (replacement !== undefined) printDiff(await lineDiff(`${text}\n`, `${replacement}\n`), "  ");
  else if (name === "execute") print(indented(text, "  $ "), "bold");
  else print(indented(text.replace(/\n$/, ""), "  +"), "green");
}
