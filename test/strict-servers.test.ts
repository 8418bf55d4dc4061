import { expect, test } from "vitest";
import { sent, serve } from "./providers.js";
import { calls } from "./support.js";

const PATHS = { anthropic: "/v1/messages", responses: "/responses", chat: "/chat/completions" };

/** Lets a model write a request that holds a tool turn, then sends that again after `spoil` has changed it. */
async function resend(protocol, model, spoil) {
  const server = await serve(protocol, () => ({ reasoning: "Hm", ...calls(["ping"]) }));
  const llm = server.model({ model, streaming: false });
  const history = [["system", "Be brief."], "Go"];
  for (let turn = 0; turn < 3; turn++) {
    const reply = await llm.invoke(history);
    history.push(reply, { role: "tool", tool_call_id: reply.tool_calls[0].id, content: "pong" });
  }
  const body = sent(server);
  spoil(body, body.messages ?? body.input);
  const headers = { "x-api-key": server.apiKey, "anthropic-version": "2023-06-01" };
  const response = await fetch(server.baseURL + PATHS[protocol], {
    method: "POST",
    headers,
    body: JSON.stringify(body),
  });
  return `${response.status} ${(await response.json()).error?.message}`;
}

const set = Object.assign;
const claude = ["anthropic", "claude-sonnet-5-6"];
const luna = ["responses", "gpt-6-luna"];
const mark = { type: "ephemeral" };

test.each([
  [...claude, "bound to a different conversation", (body) => set(body, { system: "Other" })],
  [...claude, "bound to a different conversation", (_, all) => set(all[2].content[0], { content: "Offloaded" })],
  [...claude, "invalid signature", (_, all) => set(all[1].content[0], { thinking: "Edited" })],
  [...claude, "without results", (_, all) => all[4].content.unshift({ type: "text", text: "First" })],
  [...claude, "answers no open call", (_, all) => all[4].content.push(all[4].content[0])],
  [...claude, "does not match the pattern", (_, all) => set(all[3].content[1], { id: "a.b" })],
  [...claude, "non-whitespace", (_, all) => all[4].content.push({ type: "text", text: " " })],
  [...claude, "prefill", (_, all) => all.push({ role: "assistant", content: "{" })],
  [...claude, "unknown field", (body) => set(body, { max_completion_tokens: 5 })],
  [...claude, "must be a list", (body) => set(body, { tools: null })],
  [...claude, "sampling", (body) => set(body, { temperature: 0 })],
  [...claude, "cannot be forced", (body) => set(body, { tool_choice: { type: "any" } })],
  [
    ...claude,
    "at most 4",
    (body, all) => set(body, { cache_control: mark }) && set(all[3].content[1], { cache_control: mark }),
  ],
  ["anthropic", "deepseek-flash", "must be passed back", (_, all) => all[1].content.shift()],
  [...luna, "required 'reasoning' item", (_, all) => all.splice(1, 1)],
  [...luna, "required following item", (_, all) => set(all[2], { id: undefined })],
  [...luna, "no encrypted_content", (_, all) => set(all[1], { encrypted_content: undefined })],
  [...luna, "without results", (_, all) => all.pop()],
  [
    ...luna,
    "strict",
    (body) => set(body, { tools: [{ type: "function", name: "a", parameters: { type: "object" } }] }),
  ],
  ["chat", "gpt-4o", "without results", (_, all) => all.splice(3, 0, { role: "user", content: "Wait" })],
  [
    "chat",
    "gpt-4o",
    "must be text",
    (_, all) => set(all[3], { content: [{ type: "image_url", image_url: { url: "http:" } }] }),
  ],
  ["chat", "gpt-5", "max_completion_tokens", (body) => set(body, { max_tokens: 5 })],
  ["chat", "deepseek-flash", "reasoning_content", (_, all) => set(all[2], { reasoning_content: undefined })],
  ["chat", "gemini-3-pro", "thought_signature", (_, all) => set(all[2].tool_calls[0], { extra_content: undefined })],
])("%s (%s) refuses: %s", async (protocol, model, reason, spoil) => {
  expect(await resend(protocol, model, spoil)).toMatch(new RegExp(`^400 .*${reason}`));
});

test("thinking may be removed from the start", async () => {
  expect(await resend(...claude, (_, all) => all[1].content.shift())).toMatch(/^200/);
});
