import { scriptedModel } from "glassgraph/testing";
import { calls } from "./support.js";

/** A `task` call, for `calls`. */
export const task = (description, subagent_type = "general-purpose") => ["task", { description, subagent_type }];

export const edit = (file_path, old_string, new_string) => ["edit_file", { file_path, old_string, new_string }];
export const write = (file_path, content) => ["write_file", { file_path, content, overwrite: true }];

/**
 * One model for a parent and its subagents. The latest user message picks a list of replies, where a list of
 * pairs stands for calls and a function makes its reply. After the list it repeats the last results as its answer.
 */
export function cast(scripts, { usage, ...options } = {}) {
  const requests = [];
  const model = scriptedModel(async (request, generating) => {
    requests.push(request);
    const { messages } = request;
    const start = messages.findLastIndex(({ role }) => role === "user");
    const turn = messages.slice(start).filter(({ role }) => role === "assistant").length;
    const step = scripts[messages[start].content]?.[turn];
    const made = typeof step === "function" ? await step(request, generating) : step;
    const since = messages.slice(messages.findLastIndex(({ role }) => role !== "tool") + 1);
    const reply = Array.isArray(made)
      ? calls(...made)
      : (made ?? (since.map(({ content }) => content).join("\n") || "done"));
    return { ...(typeof reply === "string" ? { content: reply } : reply), ...(usage && { usage }) };
  }, options);
  return Object.assign(model, { requests });
}

export const results = ({ messages }) => messages.filter(({ role }) => role === "tool");
export const texts = (state) => results(state).map(({ content }) => content);
export const contents = ({ files }) =>
  Object.fromEntries(Object.entries(files).map(([path, file]) => [path, file.content]));
