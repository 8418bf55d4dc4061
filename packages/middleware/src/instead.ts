// What to write in place of each option of deepagents that does not carry over.

export const INSTEAD = {
  agent: { streamTransformers: "Leave it out, and transform the chunks of stream() as you read them." },
  files: {
    toolTokenLimitBeforeEvict: "Add createOffloadMiddleware({ maxTokens }) to middleware.",
    humanMessageTokenLimitBeforeEvict: "Leave it out: summarizing shortens a message that does not fit the context.",
    grepMaxCount: "Leave it out: the model sets max_count in each call of grep.",
    offloadBinaryContent: "Leave it out: read_file sends images and PDFs as media, and other binaries as a notice.",
  },
  offload: { backend: "Leave it out: large results stay in the thread's state, where the file tools find them." },
  summarize: {
    trimTokensToSummarize: "Leave it out: all older messages are summarized, in parts if they do not fit one request.",
    historyPathPrefix: "Leave it out: history is saved under /conversation_history/.",
    truncateArgsSettings: "Leave it out, and lower trigger to make room sooner.",
  },
  sources: {
    addCacheControl:
      'Leave it out: caching is set on the model, as in new ChatAnthropic({ model, promptCache: "5m" }).',
    tools: "Give them to the agent's tools.",
  },
  subagents: {
    defaultInterruptOn: "Give interruptOn to the agent, and it holds in every subagent.",
    generalPurposeMiddleware: 'List { name: "general-purpose", description, middleware } in subagents.',
    parentSystemPrompt: "Leave it out: the general-purpose subagent has its parent's prompt.",
  },
  subagent: {
    mode: "Leave it out: a subagent always starts with only its task and the files.",
    graphId: "Write { name, description, runnable: graph, async: true }. It needs no server.",
    url: "Write { name, description, runnable: graph, async: true }. It needs no server.",
  },
  background: { asyncSubAgents: "Write subagents: [{ name, description, runnable: graph }]." },
};
