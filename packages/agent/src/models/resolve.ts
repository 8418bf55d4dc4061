import { InvalidOptionError } from "glassgraph/graph";
import type { ChatModel } from "./model.js";

export const DEFAULT_MODEL = "claude-sonnet-5-6";

export interface Connection {
  apiKey?: string;
  baseURL?: string;
  maxTokens?: number;
}

/** The model that a name such as `"openai:gpt-6-luna"` stands for. It needs no key until it is called. */
export function resolveModel(model: string | ChatModel = DEFAULT_MODEL, _connection: Connection = {}): ChatModel {
  if (typeof model !== "string") return model;
  throw new InvalidOptionError(`No provider serves the model "${model}".`);
}
