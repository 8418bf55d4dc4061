import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import * as langgraph from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";

export { tool } from "@langchain/core/tools";
export { createReactAgent } from "@langchain/langgraph/prebuilt";
export { createDeepAgent, FilesystemBackend, StoreBackend } from "deepagents";
export const name = "langgraph";
export const engine = langgraph;

class Scripted extends BaseChatModel {
  _llmType() {
    return "scripted";
  }

  bindTools() {
    return this;
  }

  async _generate(messages) {
    const reply = this.script(messages.length - Number(messages[0].getType() === "system"));
    const message = new AIMessage(typeof reply === "string" ? reply : { content: "", ...reply });
    return { generations: [{ text: message.text, message }] };
  }
}

export const model = (script) => Object.assign(new Scripted({}), { script });

export function openSqlite(file) {
  const checkpointer = SqliteSaver.fromConnString(file);
  return { checkpointer, close: () => checkpointer.db.close() };
}

/** The config under which the least is lost. */
export const safest = { durability: "sync" };

export const replay = (graph, _thread, checkpoint) => graph.invoke(null, checkpoint);
