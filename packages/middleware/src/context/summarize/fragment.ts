import {
  type AgentState,
  type ChatModel,
  type Fragment,
  fingerprintOf,
  HumanMessage,
  isTool,
  type Loop,
  lastTurn,
  type Message,
  resolveModel,
  shownAs,
  summarizedUpTo,
  type View,
  viewField,
} from "glassgraph/agent";
import { type BackendSource, type FileInput, filesField, HISTORY_FOLDER } from "glassgraph/backends";
import { checkOptions, ejectable, GlassgraphError, isSchema } from "glassgraph/graph";
import { INSTEAD } from "../../instead.js";
import { Archive, fileName } from "../archive.js";
import { readerUnlessPresent } from "../reader.js";
import { estimateTokens, sum } from "../tokens.js";
import { type ContextLimits, checkLimits, contextIsFull } from "./limits.js";
import { planSummary } from "./plan.js";
import { SUMMARY_PROMPT, writeSummary } from "./write.js";

export interface SummarizationOptions extends Omit<ContextLimits, "promptTokens"> {
  /** The model that writes summaries. Default: the agent's. */
  model?: ChatModel | string;
  /** Replaces the instructions that it is given. */
  summaryPrompt?: string;
  /** Accepted because deepagents requires it. History stays in the state, where the file tools find it on any backend. */
  backend?: BackendSource;
}

/** The provider refuses the request as too long, and nothing is left to summarize or shorten. */
export class ContextTooSmallError extends GlassgraphError {
  override readonly code = "CONTEXT_TOO_SMALL";
}

/** Shows the model a summary in place of the older messages once its context is full, through the node `summarize`. */
export function createSummarizationMiddleware(options: SummarizationOptions = {}): Fragment {
  const known = ["model", "trigger", "keep", "contextWindow", "summaryPrompt", "backend"];
  checkOptions("createSummarizationMiddleware", options, known, INSTEAD.summarize);
  checkLimits(options);
  return {
    name: "summarize",
    options,
    state: { files: filesField },
    privateState: { view: viewField },
    needs: readerUnlessPresent,
    onOverflow: "summarize",
    wire(graph, loop) {
      const model = resolveModel(options.model ?? loop.model);
      const contextWindow = options.contextWindow ?? loop.model.contextWindow;
      const { trigger, keep, summaryPrompt } = options;
      const limits = { trigger, keep, contextWindow, promptTokens: promptTokensOf(loop) };
      graph.addNode("summarize", summarizeNode({ model, summaryPrompt, ...limits }));
      graph.insertBefore("agent", "summarize", { when: contextIsFull(limits) });
    },
  };
}

/** How much of its window a request for a summary and its reply may fill: enough for one request to do, as a rule. */
const WRITER_ROOM = 0.95;

type SummaryUpdate = { view: View; files: Record<string, FileInput | null> };

/** The node that makes room. It writes `view`, `files` and `usage`, and leaves `messages` as they are. */
export const summarizeNode = ejectable(function summarizeNode(
  options: ContextLimits & { model: ChatModel; summaryPrompt?: string },
) {
  const { model, summaryPrompt: prompt = SUMMARY_PROMPT } = options;
  const room = (model.contextWindow ?? Infinity) * WRITER_ROOM;
  return async function summarize(state: AgentState): Promise<SummaryUpdate> {
    const plan = planSummary(state, options);
    const archive = new Archive();
    for (const message of plan.oversized) archive.shorten(message, plan.share);
    const { files, standIns } = archive;
    const view: View = { standIns, overflowed: false, changedAfter: lastTurn(state.messages)?.reply.id };
    const keepFrom = state.messages[plan.cut]?.id;
    if (plan.older.length === 0 || keepFrom === undefined) {
      if (state.view?.overflowed) checkGain(plan.oversized, state.view, view);
      return { view, files };
    }

    const parts = plan.older.map((message) => archive.transcribe(message));
    const path = `${HISTORY_FOLDER}/${String(plan.cut).padStart(6, "0")}-${fileName(keepFrom)}.md`;
    files[path] = `${parts.join("\n\n")}\n`;
    const sizes = { window: Math.min(plan.window, room), longest: Math.min(plan.longestSummary, room / 4) };
    const { text, usage } = await writeSummary(parts, { model, prompt, ...sizes });
    const content = `[The conversation so far has been summarized to make room. Its latest part is in ${path} and any earlier parts are beside it: use grep or read_file when you need a detail.]\n\n${text}`;
    const message = new HumanMessage({ id: `summary_${keepFrom}`, content });
    view.summary = { message, keepFrom, of: fingerprintOf(state.messages.slice(0, plan.cut)) };
    return { view, files: { ...outdatedTranscripts(state), ...files }, ...(state.usage && { usage }) };
  };
});

/** Deletes the files of summaries whose messages have changed since, as the new one starts from the first message. */
function outdatedTranscripts(state: AgentState & { files?: object }): Record<string, null> {
  if (!state.view?.summary || summarizedUpTo(state) > 0) return {};
  const paths = Object.keys(state.files ?? {}).filter((path) => path.startsWith(`${HISTORY_FOLDER}/`));
  return Object.fromEntries(paths.filter((path) => /\/\d{6,}-[^/]*\.md$/.test(path)).map((path) => [path, null]));
}

/** A refused request that has become no shorter would only be refused again. */
function checkGain(shortened: readonly Message[], before: View, after: View): void {
  const sizeIn = (view: View) => sum(shortened, (message) => estimateTokens(shownAs(message, view)));
  if (sizeIn(after) < sizeIn(before)) return;
  throw new ContextTooSmallError(
    "The model refuses the request as too long even with the conversation cut to its last message. Shorten the system prompt, memory or tools, lower maxTokens, or use a model with a larger window.",
  );
}

/** A schema that is not JSON yet is converted only when it is sent. The provider's first count corrects the guess. */
const SCHEMA_TOKENS = 150;

function promptTokensOf({ systemPrompt, fragments, allTools }: Loop): number {
  const texts = [systemPrompt, ...fragments.map(({ prompt }) => prompt)].filter((text) => typeof text === "string");
  const tools = sum(allTools.filter(isTool), ({ name, description, schema }) => {
    const parameters = isSchema(schema) ? SCHEMA_TOKENS : estimateTokens(JSON.stringify(schema));
    return estimateTokens(JSON.stringify({ name, description })) + parameters;
  });
  return sum(texts, estimateTokens) + tools;
}
