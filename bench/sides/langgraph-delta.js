// LangGraph with its opt-in channel that stores only new messages.
import { MessagesDeltaValue, START, StateGraph, StateSchema } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";

export { engine, model, openSqlite, tool } from "./langgraph.js";

export const createReactAgent = ({ llm, tools, checkpointer }) =>
  new StateGraph(new StateSchema({ messages: MessagesDeltaValue }))
    .addNode("agent", async ({ messages }) => ({ messages: [await llm.invoke(messages)] }))
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "agent")
    .addConditionalEdges("agent", toolsCondition)
    .addEdge("tools", "agent")
    .compile({ checkpointer });
