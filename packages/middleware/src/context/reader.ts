import { type Fragment, isTool } from "glassgraph/agent";
import { type BackendSource, filesField } from "glassgraph/backends";
import { createFileTools } from "../files/tools.js";

/** As a fragment's `needs`: gives `read_file` and `grep` to an agent that has no file tools of its own. */
export function readerUnlessPresent(fragments: readonly Fragment[]): Fragment[] {
  const tools = fragments.flatMap((fragment) => fragment.tools ?? []).filter(isTool);
  if (tools.some(({ name }) => name === "read_file")) return [];
  const readers = createFileTools({ backend: backendAmong(fragments), tools: ["read_file", "grep"] });
  return [{ name: "reader", state: { files: filesField }, tools: readers }];
}

/** The backend that an agent's file tools use, or else its skills. */
export function backendAmong(fragments: readonly Fragment[]): BackendSource | undefined {
  const owner = fragments.find(({ name }) => name === "files") ?? fragments.find(({ name }) => name === "skills");
  return Object(owner?.options).backend;
}
