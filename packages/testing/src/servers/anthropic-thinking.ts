import { demand, sign } from "./protocol.js";

interface Marked {
  cache_control?: { ttl?: string };
}

export interface Block extends Marked {
  type: string;
  text?: string;
  thinking?: string;
  signature?: string;
  id?: string;
  name?: string;
  input?: unknown;
  tool_use_id?: string;
  content?: string | Block[];
  is_error?: boolean;
  source?: { type: string; media_type?: string; data?: string; url?: string };
}

export interface Body extends Marked {
  model: string;
  max_tokens: number;
  system?: string | Block[];
  messages: { role: string; content: string | Block[] }[];
  tools?: (Marked & { type?: string; name: string; description?: string; input_schema: Record<string, unknown> })[];
  tool_choice?: { type: string };
  thinking?: { type: string; budget_tokens?: number };
}

export const blocksOf = (content: string | Block[]): Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

export const isThinking = ({ type }: Block) => type === "thinking" || type === "redacted_thinking";

/** Signs a thinking block's text, all that came before it, and the thinking block before it. */
export function signatureFor(thinking: string, body: Body): string {
  const previous = body.messages.flatMap(({ content }) => blocksOf(content)).findLast(isThinking);
  return ["mock", sign([makerOf(body), thinking]), prefixesOf(body).at(-1), sign(previous?.signature ?? "")].join(".");
}

export function checkThinking(body: Body): void {
  const binds = /claude-[a-z]+-(5-[1-9]|[6-9])/.test(body.model);
  const prefixes = prefixesOf(body);
  let previous: Block | undefined;
  for (const [place, { role, content }] of body.messages.entries()) {
    if (role !== "assistant") continue;
    const blocks = blocksOf(content);
    const thoughts = blocks.filter(isThinking);
    if (makerOf(body) === "deepseek") {
      const isExempt = body.thinking?.type === "disabled" || !blocks.some(({ type }) => type === "tool_use");
      demand(isExempt || thoughts.length > 0, `messages.${place}: the thinking of a tool turn must be passed back`);
      continue;
    }
    demand(blocks.at(-1) !== thoughts.at(-1), `messages.${place}: the final block cannot be thinking`);
    for (const block of thoughts) {
      const invalid = `messages.${place}: invalid signature in thinking block`;
      demand(block.type !== "thinking" || block.signature, invalid);
      // A recording's signatures are the real service's, and cannot be checked here.
      const [issuer, text, prefix, after] = block.signature?.split(".") ?? [];
      if (issuer === "mock") {
        demand(text === sign(["anthropic", block.thinking]) && thoughts.length === 1, invalid);
        const isBound = prefix === prefixes[place] && (!previous || after === sign(previous.signature ?? ""));
        demand(!binds || isBound, `${invalid}: it is bound to a different conversation`);
      }
      previous = block;
    }
  }
  if (body.thinking?.type === "enabled" && makerOf(body) === "anthropic") checkToolTurn(body);
}

function checkToolTurn({ messages }: Body): void {
  const asked = messages.findLastIndex(
    ({ role, content }) => role === "user" && blocksOf(content).some(({ type }) => type !== "tool_result"),
  );
  const [first] = blocksOf(messages[asked + 1]?.content ?? []);
  demand(!first || isThinking(first), "With thinking enabled, a tool turn must start with a thinking block");
}

const makerOf = ({ model }: Body) => (model.includes("deepseek") ? "deepseek" : "anthropic");

/** For each place, a digest of the system prompt, the tools and the messages before it, without cache marks or thinking. */
function prefixesOf({ system = [], tools = [], messages }: Body): string[] {
  const bare = ({ cache_control: _, ...rest }: Marked) => rest;
  const prefixes = [sign([blocksOf(system).map(bare), tools.map(bare)])];
  for (const { role, content } of messages) {
    const blocks = blocksOf(content).filter((block) => !isThinking(block));
    prefixes.push(sign([prefixes.at(-1), role, blocks.map(bare)]));
  }
  return prefixes;
}
