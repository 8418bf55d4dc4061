export { Conversation, type ConversationSetting, type PromptInput, type PromptOptions } from "./conversation.js";
export type { PendingApproval, PromptResult, QueryEvent } from "./events.js";
export { deliverMail, inboxMiddleware } from "./inbox.js";
