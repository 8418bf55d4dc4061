// Stands in for the model. Like a model it knows only its request, so the brief is made from what the tools return.
import type { ModelRequest } from "glassgraph";
import type { ScriptedReply } from "glassgraph/testing";
import { calling, resultsOf, unnumbered } from "../scripting.js";
import { MEMORY, REPORT } from "./agent.js";

export const QUESTION = "What does each database do about writers? From now on, keep briefs short.";

const PREFERENCE = "Keep briefs short.";

export function script(request: ModelRequest): ScriptedReply {
  if (request.system.includes("You are a researcher")) return researcher(request);
  return request.system.includes("You are a checker") ? checker(request) : lead(request);
}

function lead({ system, messages }: ModelRequest): ScriptedReply {
  const [skill] = /\/skills\/\S+SKILL\.md/.exec(system) ?? [];
  const documents = resultsOf(messages, "glob")[0]?.match(/\/library\/\S+/g) ?? [];
  const answers = resultsOf(messages, "task");
  const remembers = system.includes(PREFERENCE);
  const delegate = (subagent_type: string, description: string) => ["task", { subagent_type, description }] as const;

  if (documents.length === 0) {
    return calling(["read_file", { file_path: skill }], ["glob", { pattern: "*.md", path: "/library" }]);
  }
  if (answers.length === 0) return calling(...documents.map((path) => delegate("researcher", `Writers, in ${path}`)));
  if (resultsOf(messages, "write_file").length === 0) {
    const report = ["write_file", { file_path: REPORT, content: `# Writers\n\n${answers.join("\n")}\n` }] as const;
    const memory = ["write_file", { file_path: MEMORY, content: PREFERENCE, overwrite: true }] as const;
    return remembers ? calling(report) : calling(report, memory);
  }
  if (answers.length === documents.length) return calling(delegate("checker", `Check ${REPORT}`));
  return `${answers.at(-1)} ${remembers ? "I remembered" : "I have noted"} that you like briefs short.`;
}

function researcher({ messages }: ModelRequest): ScriptedReply {
  const [file_path] = /\/library\/\S+/.exec(String(messages[0]?.content)) ?? [];
  const [text] = resultsOf(messages, "read_file");
  if (text === undefined) return calling(["read_file", { file_path }]);
  const found = unnumbered(text).filter((line) => /writer/i.test(line));
  return found.map((line) => `- ${line} [${file_path}]`).join("\n");
}

function checker({ messages }: ModelRequest): ScriptedReply {
  const [report] = resultsOf(messages, "read_file");
  if (report === undefined) return calling(["read_file", { file_path: REPORT }]);
  const claims = [...report.matchAll(/- (.+) \[(\S+)\]/g)];
  const searches = resultsOf(messages, "grep");
  if (claims.length > searches.length) {
    return calling(...claims.map(([, pattern, path]) => ["grep", { pattern, path, output_mode: "content" }] as const));
  }
  const held = searches.filter((result) => /^\/library\//.test(result));
  return `${held.length} of ${claims.length} claims are in their sources.`;
}
