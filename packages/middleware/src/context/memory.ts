import { type Fragment, sectionsField } from "glassgraph/agent";
import { FileError, type FilePolicy, type Files, filesField, openFiles } from "glassgraph/backends";
import { effect, ejectable, START } from "glassgraph/graph";
import { policyOf } from "../files/policy.js";
import {
  checkSources,
  type GuardedSources,
  linesOf,
  type PromptSources,
  readSourceText,
  sourcesAmong,
} from "./sources.js";

/** `sources` are files, such as `/AGENTS.md`. */
export type MemoryOptions = PromptSources;

const PROMPT = `## Memory
These files hold standing instructions and what has been learnt in earlier conversations. Follow them, unless the user now says otherwise. If you can edit files, record lasting preferences and corrections in them, and never a password or key.`;

/** Puts memory files in the system prompt at the start of each user turn, through the node `memory`. */
export function createMemoryMiddleware(options: MemoryOptions): Fragment {
  checkSources("createMemoryMiddleware", options, "/AGENTS.md");
  return {
    name: "memory",
    options,
    state: { files: filesField },
    privateState: { sections: sectionsField },
    wire(graph, { fragments }) {
      graph.addNode("memory", memoryNode(sourcesAmong(fragments, options)));
      graph.insertAfter(START, "memory");
    },
  };
}

/** The node that reads the files into `sections.memory`. A missing or empty one is skipped. */
export const memoryNode = ejectable(function memoryNode({ sources, backend, inheritedPermissions }: GuardedSources) {
  const policy = policyOf({ inheritedPermissions });
  return async function memory() {
    const read = () => describeMemory(openFiles(backend), sources, policy);
    return { sections: { memory: await effect({ kind: "read", name: "memory", input: [...sources] }, read) } };
  };
});

async function describeMemory(files: Files, sources: readonly string[], policy?: FilePolicy): Promise<string> {
  const paths = [...new Set(sources.map((path) => files.resolve(path)))];
  if (policy) await Promise.all(paths.map((path) => checkLink(files, path, policy)));
  const texts = await Promise.all(paths.map((path) => readSourceText(files, path)));
  const blocks = paths.flatMap((path, index) => {
    const text = [...linesOf(texts[index] ?? "")].join("\n").replace(/^\n+/, "").trimEnd();
    return text
      ? `<memory path=${JSON.stringify(path)}>\n${text.replace(/<(?=\/?memory\b)/gi, "&lt;")}\n</memory>`
      : [];
  });
  return blocks.length > 0 ? [PROMPT, ...blocks].join("\n\n") : "";
}

/** Whoever names a memory file means it to be read, whatever the rules. They did not name what a link there leads to. */
async function checkLink({ backend, scope }: Files, path: string, policy: FilePolicy): Promise<void> {
  const real = (await backend.realPath?.(path, scope)) ?? path;
  if (real === path || policy.modeOf("read", real) === "allow") return;
  throw new FileError("FILE_DENIED", `The memory file ${path} is a link to ${real}, which the agent may not read.`);
}
