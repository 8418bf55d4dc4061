export interface Limits {
  /** The tokens that a request may hold. */
  contextWindow: number;
  maxOutputTokens: number;
}

/** The first match wins. Where a family's newest limits are unpublished, those of its last known member stand. */
const TABLE: readonly (readonly [name: RegExp, contextWindow: number, maxOutputTokens: number])[] = [
  [/claude-((opus|sonnet|fable)-[5-9]|(opus|sonnet)-4[-.][6-9]\b)/, 1_000_000, 128_000],
  [/claude-(haiku-[4-9]|sonnet-4|opus-4[-.]5|3[-.]7)/, 200_000, 64_000],
  [/claude-opus-4/, 200_000, 32_000],
  [/claude-3-(haiku|sonnet|opus)/, 200_000, 4096],
  [/claude-/, 200_000, 8192],
  [/deepseek-(flash|v[4-9])/, 1_000_000, 384_000],
  [/gpt-4\.1/, 1_000_000, 32_768],
  [/gpt-4o|gpt-.*-chat/, 128_000, 16_384],
  [/gpt-[6-9]/, 922_000, 128_000],
  [/gpt-5/, 272_000, 128_000],
  [/(^|\/)o[134]\b/, 200_000, 100_000],
  [/gemini-(2\.5|[3-9])/, 1_000_000, 65_536],
];

/** A model's limits, by its name. A window that is too small only makes a summary come early. */
export function limitsOf(provider: string, model: string): Limits {
  // Ollama cuts a longer prompt without a word, and its own default window is this small.
  if (provider === "ollama") return { contextWindow: 4096, maxOutputTokens: 4096 };
  const [, contextWindow = 128_000, maxOutputTokens = 8192] = TABLE.find(([name]) => name.test(model)) ?? [];
  return { contextWindow, maxOutputTokens };
}
