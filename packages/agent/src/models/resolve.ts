import { checkOptions, InvalidOptionError, suggest } from "glassgraph/graph";
import { ChatAnthropic, DEFAULT_MODEL } from "./anthropic/model.js";
import type { ChatModel } from "./model.js";
import { ChatOpenAI } from "./openai/model.js";
import { makerOf, PROVIDERS, variable } from "./services.js";

export interface Connection {
  apiKey?: string | undefined;
  baseURL?: string | undefined;
  maxTokens?: number;
  contextWindow?: number;
}

/** The model that a name such as `"openai:gpt-6-luna"` stands for. It needs no key until it is called. */
export function resolveModel(name: string | ChatModel = DEFAULT_MODEL, connection: Connection = {}): ChatModel {
  if (typeof name !== "string") return checkModel(name);
  checkOptions("resolveModel", connection, ["apiKey", "baseURL", "maxTokens", "contextWindow"]);
  const whole = name.trim();
  const [prefix = "", ...rest] = whole.split(":");
  const named = rest.length > 0 ? PROVIDERS.find((provider) => provider === prefix) : undefined;
  const model = named ? rest.join(":").trim() : whole;
  const provider = named ?? (connection.baseURL ? "anthropic" : makerOf(model));
  const speaksMessages = /\/anthropic\/?$/.test(connection.baseURL ?? "");
  if (provider === "anthropic" || speaksMessages) return new ChatAnthropic({ ...connection, model, provider: named });
  if (provider) return new ChatOpenAI({ ...connection, model, provider });
  if (rest.length > 0) throw new InvalidOptionError(`There is no provider "${prefix}". ${suggest(prefix, PROVIDERS)}`);
  if (variable("ANTHROPIC_BASE_URL")) return new ChatAnthropic({ ...connection, model });
  throw new InvalidOptionError(
    `No provider is known for the model "${model}". Write provider:model, with one of ${PROVIDERS.join(", ")}.`,
  );
}

function checkModel(model: ChatModel): ChatModel {
  if (typeof model?.generate === "function" && !("lc_namespace" in model)) return model;
  throw new InvalidOptionError(
    'A model is a name such as "openai:gpt-6-luna", one of Glassgraph\'s model classes, or an object with generate(request, options).',
  );
}
