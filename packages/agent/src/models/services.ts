import { InvalidOptionError } from "glassgraph/graph";
import { ModelAuthError } from "./errors.js";

interface Service {
  url: string;
  urlVariable: string;
  /** With none, the service needs no key. */
  keyVariables: readonly string[];
  /** How the names of its own models begin. */
  models?: RegExp;
}

/** Where each provider is, and which environment variables belong to it. */
export const SERVICES = {
  anthropic: {
    url: "https://api.anthropic.com",
    urlVariable: "ANTHROPIC_BASE_URL",
    keyVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    models: /^([\w-]+\.)*claude-/,
  },
  openai: {
    url: "https://api.openai.com/v1",
    urlVariable: "OPENAI_BASE_URL",
    keyVariables: ["OPENAI_API_KEY"],
    models: /^(ft:)?(gpt-(?!oss)|chatgpt-|o\d)/,
  },
  deepseek: {
    url: "https://api.deepseek.com",
    urlVariable: "DEEPSEEK_BASE_URL",
    keyVariables: ["DEEPSEEK_API_KEY"],
    models: /^deepseek-/,
  },
  "google-genai": {
    url: "https://generativelanguage.googleapis.com/v1beta/openai",
    urlVariable: "GEMINI_BASE_URL",
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    models: /^gemini-/,
  },
  ollama: { url: "http://localhost:11434/v1", urlVariable: "OLLAMA_BASE_URL", keyVariables: [] },
  openrouter: {
    url: "https://openrouter.ai/api/v1",
    urlVariable: "OPENROUTER_BASE_URL",
    keyVariables: ["OPENROUTER_API_KEY"],
  },
} satisfies Record<string, Service>;

export type Provider = keyof typeof SERVICES;

export const PROVIDERS = Object.keys(SERVICES) as Provider[];
const services: Record<Provider, Service> = SERVICES;

/** The provider that names its models so. */
export function makerOf(model: string): Provider | undefined {
  return PROVIDERS.find((name) => services[name].models?.test(model));
}

/** The provider whose own address this is. */
export function ownerOf(baseURL: string | undefined): Provider | undefined {
  const origin = baseURL && parseURL(baseURL, "baseURL").origin;
  return PROVIDERS.find((name) => new URL(services[name].url).origin === origin);
}

export interface Endpoint {
  baseURL: string;
  apiKey: string;
  /** The provider whose environment variables may be sent to this address. */
  owner?: Provider;
}

/**
 * Where to call, and with which key. A key from the environment goes only to its provider's own
 * address, or to the one in that provider's base-URL variable.
 */
export function endpointOf(provider: Provider, given: { baseURL?: string; apiKey?: string }): Endpoint {
  const { url, urlVariable, keyVariables } = services[provider];
  const standard = variable(urlVariable) ?? url;
  const address = parseURL(given.baseURL ?? standard, given.baseURL ? "baseURL" : urlVariable);
  if (provider === "ollama" && address.pathname === "/") address.pathname = "/v1";
  // One gateway may serve several providers, so the variable's address must match in full.
  const isStandard = trimmed(given.baseURL ?? standard) === trimmed(standard);
  const owner = isStandard ? provider : ownerOf(address.href);
  const variables = owner ? services[owner].keyVariables : [];
  const apiKey = given.apiKey?.trim() || variables.map(variable).find(Boolean);
  if (!apiKey && (owner ? variables : keyVariables).length > 0) {
    throw new ModelAuthError(
      owner
        ? `No API key for ${owner}. Set ${variables[0]}, or pass apiKey.`
        : `No API key for ${address.origin}. Pass that server's own key as apiKey (any text if it needs none): ${keyVariables[0]} is not sent to a baseURL given in code.`,
    );
  }
  if (apiKey && /[^ -~]/.test(apiKey))
    throw new ModelAuthError("The API key holds a line break or a character outside ASCII. Copy it again.");
  return { baseURL: trimmed(address.href), apiKey: apiKey ?? "none", owner };
}

const trimmed = (url: string) => url.replace(/\/$/, "");

export function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

function parseURL(text: string, source: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  // The text is not quoted, since it may be a key put in the wrong place.
  throw new InvalidOptionError(`${source} must be an http:// or https:// address with no password in it.`);
}
