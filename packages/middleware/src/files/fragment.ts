import type { Fragment } from "glassgraph/agent";
import { filesField } from "glassgraph/backends";
import { checkOptions } from "glassgraph/graph";
import { INSTEAD } from "../instead.js";
import { policyOf } from "./policy.js";
import { createFileTools, FILE_TOOL_OPTIONS, type FileToolsOptions } from "./tools.js";

export interface FilesystemMiddlewareOptions extends FileToolsOptions {
  /** Replaces the prompt's section on files. */
  systemPrompt?: string | null;
}

const PROMPT = `## Files
You have a file system. Find things with ls, glob and grep before you read them, and read a file before you edit it. Keep long notes and results in files. File calls in one reply run in the order given, so you can make several edits at once.`;

/** Gives the agent the file tools, through the node `files`, which runs a reply's calls in order. */
export function createFilesystemMiddleware(options: FilesystemMiddlewareOptions = {}): Fragment {
  checkOptions("createFilesystemMiddleware", options, [...FILE_TOOL_OPTIONS, "systemPrompt"], INSTEAD.files);
  const { systemPrompt, ...rest } = options;
  const tools = createFileTools(rest);
  return {
    name: "files",
    options,
    state: { files: filesField },
    tools,
    prompt: systemPrompt ?? PROMPT,
    dispatch: Object.fromEntries(tools.map(({ name }) => [name, "files"])),
    pauses: policyOf(options)?.has("ask"),
    wire(graph, loop) {
      graph.addNode("files", loop.toolNode("files"));
    },
  };
}
