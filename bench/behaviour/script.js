export const thread = (thread_id = "t", more = {}) => ({ configurable: { thread_id, ...more } });
export const say = (content) => ({ messages: [{ role: "user", content }] });
export const times = (count) => ["never", "once", "twice"][count] ?? `${count} times`;

/** A reply that calls tools, each given as `[name, args]`. */
export const calls = (...pairs) => ({
  tool_calls: pairs.map(([name, args = {}]) => ({ id: crypto.randomUUID(), name, args })),
});

/** A model that makes these calls and then answers. */
export const calling = (side, ...pairs) => side.model((seen) => (seen === 1 ? calls(...pairs) : "Done."));

export const toolOf = (side, name, run) =>
  side.tool(run, { name, description: name, schema: { type: "object", properties: {} } });

export const resultsOf = ({ messages }) =>
  messages
    .filter((message) => message.tool_call_id)
    .map(({ content }) => (typeof content === "string" ? content : content.map(({ text }) => text).join("")));

/** The error that a call ended with, if any. */
export const failureOf = (call) =>
  call.then(
    () => undefined,
    (error) => error,
  );
