// A deep agent that looks into a bug, with scripted replies. The screenshot and the viewer's tests record it.
import { setTimeout as sleep } from "node:timers/promises";
import { createDeepAgent, tool } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";

const RETRY_TS = `import { gateway } from "./gateway.js";

export async function chargeWithRetry(order: Order) {
  for (let attempt = 1; attempt <= 3; attempt++) {
    const key = crypto.randomUUID();
    try {
      return await gateway.charge(order, { key });
    } catch (error) {
      if (!isTimeout(error)) throw error;
    }
  }
  throw new Error("The gateway did not answer.");
}
`;

export const INPUT = {
  messages: ["Some orders were charged twice last night. Find out why, fix it, and ship the fix."],
  files: { "/src/retry.ts": RETRY_TS, "/src/gateway.ts": "export const gateway = connect({ timeoutMs: 8000 });\n" },
};

const PLAN = [
  "Find the double charges in the logs",
  "Trace the retry path",
  "Fix it and run the tests",
  "Deploy the fix",
];

const call = (name, args) => ({ name, args });
const say = (content, ...tool_calls) => ({ content, tool_calls });
const plan = (done) =>
  call("write_todos", {
    todos: PLAN.map((content, at) => ({
      content,
      status: at < done ? "completed" : at === done ? "in_progress" : "pending",
    })),
  });

const REPLIES = {
  lead: [
    say("I will look at the logs and the code side by side.", plan(0)),
    say(
      "",
      call("task", { subagent_type: "logs", description: "Find last night's double charges and what they share." }),
      call("task", { subagent_type: "code", description: "Trace how a failed charge is retried." }),
    ),
    say(
      "Both reports agree: each retry makes a new idempotency key, so a charge that timed out but went through is made again.",
      call("edit_file", {
        file_path: "/src/retry.ts",
        old_string:
          "  for (let attempt = 1; attempt <= 3; attempt++) {\n    const key = crypto.randomUUID();\n    try {",
        new_string:
          '  // One key per order, so the gateway knows a retry.\n  const key = "charge-" + order.id;\n  for (let attempt = 1; attempt <= 3; attempt++) {\n    try {',
      }),
      plan(2),
    ),
    say("", call("run_tests", { suite: "payments" })),
    say(
      "The tests pass, so I will deploy.",
      call("deploy", { service: "checkout", environment: "production" }),
      plan(3),
    ),
    say("", plan(4)),
    say(
      "14 orders were charged twice because each retry used a new idempotency key. The key now comes from the order.",
    ),
  ],
  logs: [
    say(
      "",
      call("query_logs", { query: "charge.succeeded | count by order > 1" }),
      call("query_logs", { query: "gateway.timeout" }),
    ),
    say(
      "",
      call("write_file", {
        file_path: "/notes/orders.md",
        content: "# Charged twice\n\n14 orders, 02:10 to 02:41 UTC.\n",
      }),
    ),
    say("14 orders were charged twice. Each had a gateway timeout just before its second charge."),
  ],
  code: [
    say("", call("grep", { pattern: "gateway.charge", path: "/src" })),
    say("", call("read_file", { file_path: "/src/retry.ts" })),
    say("chargeWithRetry makes its idempotency key inside the loop, so every attempt looks like a new charge."),
  ],
};

/** `pace` scales how long the model and the tools take: 1 is about as long as real ones do. */
export default function demo({ checkpointer, pace = 0, systemPrompt = "You are the engineer on call for checkout." }) {
  const modelFor = (replies) =>
    scriptedModel(
      async (request) => {
        const reply = replies[request.messages.filter(({ role }) => role === "assistant").length] ?? say("Done.");
        const [input_tokens, output_tokens] = [request, reply].map((part) => JSON.stringify(part).length >> 2);
        await sleep(pace * (600 + output_tokens * 14));
        return { ...reply, usage: { input_tokens, output_tokens } };
      },
      { model: "scripted-demo" },
    );
  const slowTool = (name, description, ms, fields, answer) =>
    tool((args) => sleep(pace * ms, answer(args)), {
      name,
      description,
      schema: {
        type: "object",
        properties: Object.fromEntries(fields.map((key) => [key, { type: "string" }])),
        required: fields,
      },
    });
  const queryLogs = slowTool("query_logs", "Search the production logs.", 1400, ["query"], ({ query }) =>
    query.includes("timeout") ? "41 timeouts from 02:09 to 02:41 UTC" : "14 orders, from ord_8812 to ord_9140",
  );
  return createDeepAgent({
    model: modelFor(REPLIES.lead),
    systemPrompt,
    tools: [
      slowTool("run_tests", "Run a test suite.", 2600, ["suite"], () => "38 passed, 0 failed"),
      slowTool(
        "deploy",
        "Deploy a service.",
        1900,
        ["service", "environment"],
        (to) => `Deployed to ${to.environment}.`,
      ),
    ],
    subagents: [
      {
        name: "logs",
        description: "Reads logs.",
        systemPrompt: "You read logs.",
        model: modelFor(REPLIES.logs),
        tools: [queryLogs],
      },
      { name: "code", description: "Reads code.", systemPrompt: "You read code.", model: modelFor(REPLIES.code) },
    ],
    interruptOn: { deploy: true },
    checkpointer,
  });
}
