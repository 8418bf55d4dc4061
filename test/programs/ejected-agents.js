// Agents to eject. Each takes the parameters that its ejected code asks for, so both are built from one set of parts.
import {
  Annotation,
  createAgent,
  createDeepAgent,
  createHarnessProfile,
  createReactAgent,
  createTeam,
  END,
  MessagesAnnotation,
  registerHarnessProfile,
  START,
  StateBackend,
  StateGraph,
  specOf,
  teamMember,
  tool,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { z } from "zod";

const calls = (...pairs) => ({ tool_calls: pairs.map(([name, args = {}]) => ({ name, args })) });
const named = (name, result) => tool(() => result, { name, description: `The ${name} tool.` });
const turns = (replies, options) =>
  scriptedModel(({ messages }) => replies[messages.filter(({ role }) => role === "assistant").length], options);
const task = (subagent_type) => ["task", { subagent_type, description: "Go." }];

const ODD_TEXT = `A \`tick\`, a \${hole}, a \\, a */, \r\n\u2028\u001b[31m\ud800 and 中文.`;

const reactParts = { model: turns([calls(["stock"]), "88 left."]), tools: [named("stock", "88")] };
export const react = () => createReactAgent({ llm: reactParts.model, tools: reactParts.tools, prompt: ODD_TEXT });

const deepParts = {
  model: scriptedModel(
    ({ system, messages }) => {
      if (!system.includes("You lead.")) return "A summary.";
      return deepTurns[
        Number(/turn (\d)/.exec(messages.findLast(({ role }) => role === "assistant")?.content)?.[1] ?? 0)
      ];
    },
    { contextWindow: 12_000 },
  ),
  tools: [named("search", "word ".repeat(9000)), named("send", "Sent.")],
  backend: new StateBackend(),
  responseFormat: z.object({ done: z.boolean() }),
  sendWhen: () => true,
  researcherModel: turns([calls(["fetch"], ["write_file", { file_path: "/notes.md", content: "Found." }]), "Noted."]),
  researcherTools: [named("fetch", "A page.")],
  reviewerGraph: new StateGraph(MessagesAnnotation)
    .addNode("review", () => ({ messages: { role: "assistant", content: "Fine." } }))
    .addEdge(START, "review")
    .compile(),
};
const deepTurns = [
  calls(["write_todos", { todos: [{ content: "Work", status: "pending" }] }], ["search"]),
  calls(task("researcher"), task("reviewer"), ["ls", { path: "/" }]),
  calls(["write_file", { file_path: "/long.md", content: "text ".repeat(9000) }]),
  calls(["read_file", { file_path: "/secret/key" }], ["send"]),
  calls(["final_answer", { done: true }]),
].map((reply, index) => ({ ...reply, content: `turn ${index + 1}` }));

export const deep = () =>
  createDeepAgent({
    model: deepParts.model,
    tools: deepParts.tools,
    backend: deepParts.backend,
    responseFormat: deepParts.responseFormat,
    systemPrompt: "You lead.",
    skills: ["/skills/"],
    memory: ["/AGENTS.md"],
    permissions: [{ operations: ["read"], paths: ["/secret/**"], mode: "deny" }],
    interruptOn: { send: { when: deepParts.sendWhen } },
    maxTurns: 20,
    tokenBudget: 1_000_000,
    subagents: [
      {
        name: "researcher",
        description: "Finds things out.",
        model: deepParts.researcherModel,
        tools: deepParts.researcherTools,
        permissions: [{ operations: ["write"], paths: ["/long.md"], mode: "deny" }],
      },
      { name: "reviewer", description: "Reviews.", runnable: deepParts.reviewerGraph },
    ],
  });

registerHarnessProfile(
  "scripted:fitted",
  createHarnessProfile({ excludedTools: ["delete"], toolDescriptionOverrides: { ls: "List.", stock: "Count." } }),
);
const fittedParts = {
  model: turns([calls(["list_async_tasks"]), "None."], { model: "fitted" }),
  tools: reactParts.tools,
};
export const fitted = () =>
  createDeepAgent({ ...fittedParts, subagents: [{ name: "class", description: ODD_TEXT, async: true }] });

const talkParts = { model: turns([calls(["write_file", { file_path: "a.txt", content: "a" }]), "Written."]) };
export const talk = () => createAgent({ ...talkParts, workspace: process.env.EJECT_WORKSPACE, shell: false });

const teamParts = {
  model: turns([calls(["delegate", { member: "writer", message: "Write." }]), "Done."]),
  writerModel: turns(["Written."]),
};
export const team = () =>
  createTeam({
    name: "desk",
    lead: createAgent({ model: teamParts.model, workspace: false }),
    members: [
      teamMember({
        name: "writer",
        role: "Writes",
        agent: createAgent({ model: teamParts.writerModel, workspace: false }),
      }),
    ],
  });

const ownParts = {
  logField: Annotation({ reducer: (a, b) => [...a, ...b], default: () => [] }),
  leftNode: () => ({ log: ["left"] }),
  rightNode: { invoke: () => ({ log: ["right"] }) },
  meetNode: ({ log }) => ({ size: log.length }),
  meetRouter: ({ size }) => size < 4,
  noteNode: () => ({ log: ["note"] }),
  noteWhen: ({ size }) => size > 1,
  retryOn: () => true,
};
export const own = () =>
  new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, log: ownParts.logField, size: Annotation() }))
    .addNode("left", ownParts.leftNode, { retryPolicy: { maxAttempts: 2, retryOn: ownParts.retryOn } })
    .addNode("right", ownParts.rightNode)
    .addNode("meet", ownParts.meetNode)
    .addNode("note", ownParts.noteNode)
    .addEdge(START, "left")
    .addEdge(START, "right")
    .addEdge(["left", "right"], "meet")
    .addConditionalEdges("meet", ownParts.meetRouter, { true: "note", false: END })
    .insertBefore(END, "note", { when: ownParts.noteWhen })
    .compile();

const changedSchema = z.object({ visits: z.number().default(0) });
const changedParts = {
  model: turns([calls(["stock"]), calls(["final_answer", { model: "A" }])]),
  tools: reactParts.tools,
  systemPrompt: ({ messages }) => `There are ${messages.length} messages.`,
  responseFormat: { type: "object", properties: { model: { anyOf: [{ type: "string" }] } } },
  contextSchema: z.object({}).optional(),
  visitsField: specOf(changedSchema).visits,
  countNode: ({ visits }) => ({ visits: visits + 1 }),
  reviewGraph: deepParts.reviewerGraph,
  stockDescription: ({ name }) => `Run ${name}?`,
};
export const changed = () =>
  createDeepAgent({
    model: changedParts.model,
    tools: changedParts.tools,
    systemPrompt: changedParts.systemPrompt,
    responseFormat: changedParts.responseFormat,
    contextSchema: changedParts.contextSchema,
    stateSchema: changedSchema,
    interruptOn: { stock: { allowedDecisions: ["approve"], description: changedParts.stockDescription } },
    subagents: [{ name: "研究员", description: "Reads.", interruptOn: { ls: true } }],
  })
    .builder.addNode("count", changedParts.countNode)
    .insertBefore("dispatch", "count")
    .addNode("review", changedParts.reviewGraph)
    .insertBefore(END, "review")
    .compile({ name: "changed" });

export const parts = {
  changed: changedParts,
  react: reactParts,
  deep: deepParts,
  fitted: fittedParts,
  talk: talkParts,
  team: teamParts,
  own: ownParts,
};
export const originals = { react, deep, fitted, talk, team, own, changed };
