import {
  type AgentState,
  type ChatModel,
  type Fragment,
  lastTurn,
  shownAs,
  type ToolMessage,
  textOf,
  viewField,
} from "glassgraph/agent";
import { filesField } from "glassgraph/backends";
import { checkCount, checkOptions, ejectable, START } from "glassgraph/graph";
import { INSTEAD } from "../instead.js";
import { Archive, mediaOf } from "./archive.js";
import { readerUnlessPresent } from "./reader.js";
import { estimateTokens } from "./tokens.js";

export interface OffloadOptions {
  /** The longest result that the model sees whole. Default 20,000, or a quarter of its window if that is less. */
  maxTokens?: number;
}

const MAX_TOKENS = 20_000;
const PREVIEW_TOKENS = 700;

/** Shows the model a preview of each very large result, and saves the whole as a file, through the node `offload`. */
export function createOffloadMiddleware(options: OffloadOptions = {}): Fragment {
  checkOptions("createOffloadMiddleware", options, ["maxTokens"], INSTEAD.offload);
  checkCount("maxTokens", options.maxTokens);
  return {
    name: "offload",
    options,
    state: { files: filesField },
    privateState: { view: viewField },
    needs: readerUnlessPresent,
    wire(graph, { model }) {
      const maxTokens = longestResult(options, model);
      graph.addNode("offload", offloadNode(maxTokens));
      const when = hasLargeResult(maxTokens);
      graph.insertBefore("join", "offload", { when });
      // Results from `repair` or from an input do not pass `join`.
      graph.insertAfter(START, "offload", { when });
    },
  };
}

/** The most tokens of one result that this model is shown whole. */
export function longestResult({ maxTokens }: OffloadOptions, { contextWindow = Infinity }: ChatModel): number {
  return maxTokens ?? Math.min(MAX_TOKENS, contextWindow / 4);
}

/** Whether a result of the latest reply is too large to show. */
export const hasLargeResult = ejectable(function hasLargeResult(
  maxTokens: number = MAX_TOKENS,
): (state: AgentState) => boolean {
  return (state) => largeResults(state, maxTokens).length > 0;
});

/** The node that offloads. It writes `files` and `view`, and leaves `messages` as they are. */
export const offloadNode = ejectable(function offloadNode(maxTokens: number = MAX_TOKENS) {
  return function offload(state: AgentState) {
    const archive = new Archive();
    for (const result of largeResults(state, maxTokens)) {
      archive.shorten(result, Math.min(PREVIEW_TOKENS, maxTokens) + estimateTokens(mediaOf(result)));
    }
    return { files: archive.files, view: { standIns: archive.standIns } };
  };
});

/** A page from `read_file` is bounded already, and offloading it would leave no way to read anything back. */
function largeResults({ messages, view }: AgentState, maxTokens: number): ToolMessage[] {
  return (lastTurn(messages)?.results ?? []).filter(
    (result) =>
      result.name !== "read_file" &&
      estimateTokens(textOf(result.content)) > maxTokens &&
      shownAs(result, view) === result,
  );
}
