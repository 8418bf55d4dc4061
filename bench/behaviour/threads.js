import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";
import { calling, calls, failureOf, resultsOf, say, thread, times, toolOf } from "./script.js";

const approve = ({ engine }) => new engine.Command({ resume: { decisions: [{ type: "approve" }] } });
const refusals = (errors) =>
  errors
    .filter(Boolean)
    .map(({ name }) => `; one call gets \`${name}\``)
    .join("");

export const threadScenarios = {
  "`kill -9` inside a tool that has just paid, then a resume"(side, dir) {
    const payer = fileURLToPath(new URL("payer.js", import.meta.url));
    const run = (fate) => spawnSync(process.execPath, [payer, side.name, dir, fate], { encoding: "utf8" });
    const [killed, resumed] = [run("die"), run("live")];
    if (killed.signal !== "SIGKILL" || resumed.status !== 0) throw new Error(killed.stderr + resumed.stderr);
    const told = /unknown/.test(resumed.stdout) ? "that the outcome is unknown" : `"${resumed.stdout.trim()}"`;
    return `Pays ${times(readFileSync(join(dir, "payments")).length)}; the model is told ${told}`;
  },

  "Two runs at once on one thread": saved(async (side, checkpointer, config) => {
    const agent = side.createReactAgent({ llm: side.model(() => "Done."), tools: [], checkpointer });
    const errors = await Promise.all(["a", "b"].map((text) => failureOf(agent.invoke(say(text), config))));
    const kept = (await agent.getState(config)).values.messages.length / 2;
    return `Accepts ${errors.filter((error) => !error).length} and keeps ${kept}${refusals(errors)}`;
  }),

  "One approval sent twice at once": saved(async (side, checkpointer, config) => {
    const { agent, paid } = await awaitingApproval(side, checkpointer, config);
    const errors = await Promise.all([1, 2].map(() => failureOf(agent.invoke(approve(side), config))));
    return `Pays ${times(paid.length)}${refusals(errors)}`;
  }),

  "One approval sent twice in a row": saved(async (side, checkpointer, config) => {
    const { agent, paid } = await awaitingApproval(side, checkpointer, config);
    await agent.invoke(approve(side), config);
    const error = await failureOf(agent.invoke(approve(side), config));
    return `Pays ${times(paid.length)}${refusals([error])}`;
  }),

  "A malformed approval, then a right one": saved(async (side, checkpointer, config) => {
    const { agent, paid } = await awaitingApproval(side, checkpointer, config);
    const malformed = new side.engine.Command({ resume: { decisions: [{ type: "aprove" }] } });
    const errors = [
      await failureOf(agent.invoke(malformed, config)),
      await failureOf(agent.invoke(approve(side), config)),
    ];
    const [first, second] = errors.map((error) => (error ? "fails" : "works"));
    return `The first ${first}, the second ${second}; ${paid.length > 0 ? `pays ${times(paid.length)}` : "never pays"}`;
  }),

  "A `Date` in the state, read back": roundTrip(new Date(0)),
  "A `BigInt` in the state, read back": roundTrip(10n),
  "A `Map` in the state, read back": roundTrip(new Map([["a", 1]])),

  "A tool throws in `createReactAgent`": throwing((side, llm, tools) => side.createReactAgent({ llm, tools })),
  "A tool throws in `createDeepAgent`": throwing((side, model, tools) => side.createDeepAgent({ model, tools })),

  "Reading the state at an old checkpoint": saved(async (side, checkpointer, config) => {
    const { agent, first, work } = await finishedRun(side, checkpointer, config);
    const { values } = await agent.getState(first.config);
    return `Gives its ${values.messages.length} message; ${work()}`;
  }),

  "Replaying a finished run (`replay` here, `invoke(null, oldConfig)` there)": saved(
    async (side, checkpointer, config) => {
      const { agent, first, work } = await finishedRun(side, checkpointer, config);
      const { messages } = await side.replay(agent, config, first.config);
      return `Ends with ${messages.length} messages; ${work()}`;
    },
  ),
};

/** Gives a scenario a SQLite saver and a thread, with the side's safest settings. */
function saved(scenario) {
  return async (side, dir) => {
    const { checkpointer, close } = side.openSqlite(join(dir, "threads.db"));
    return scenario(side, checkpointer, { ...thread(), ...side.safest }).finally(close);
  };
}

async function awaitingApproval(side, checkpointer, config) {
  const paid = [];
  const tools = [toolOf(side, "pay", () => `Payment ${paid.push(1)}.`)];
  const agent = side.createDeepAgent({
    model: calling(side, ["pay"]),
    tools,
    interruptOn: { pay: true },
    checkpointer,
  });
  const { __interrupt__ } = await agent.invoke(say("Pay"), config);
  if (!__interrupt__) throw new Error("The agent did not pause.");
  return { agent, paid };
}

function roundTrip(value) {
  return saved(async ({ engine: { Annotation, START, StateGraph } }, checkpointer, config) => {
    const graph = new StateGraph(Annotation.Root({ value: Annotation(), note: Annotation() }))
      .addNode("set", () => ({ value }))
      .addEdge(START, "set")
      .compile({ checkpointer });
    const error = await failureOf(graph.invoke({ note: "kept" }, config));
    if (error) return `The run fails with \`${error.name}\``;
    const { values } = await graph.getState(config).catch((unread) => ({ values: { unread } }));
    if (values.unread) return `The run succeeds; \`getState\` then fails with \`${values.unread.name}\``;
    if (values.note !== "kept") return "The run succeeds; the whole state then reads as empty";
    return `\`${inspect(values.value)}\`, a ${values.value?.constructor.name}`;
  });
}

function throwing(create) {
  return async (side) => {
    const broken = toolOf(side, "fetch", () => Promise.reject(new Error("No connection")));
    const run = create(side, calling(side, ["fetch"]), [broken]).invoke(say("Go"));
    if (await failureOf(run)) return "The run fails";
    return `The run goes on; the model is ${resultsOf(await run)[0].includes("No connection") ? "" : "not "}told why`;
  };
}

/** A run of one tool call, its checkpoint before the first reply, and an account of the work done after its end. */
async function finishedRun(side, checkpointer, config) {
  const count = { model: 0, tool: 0 };
  const llm = side.model((seen) => {
    count.model++;
    return seen === 1 ? calls(["pay"]) : "Done.";
  });
  const agent = side.createReactAgent({
    llm,
    tools: [toolOf(side, "pay", () => `Payment ${++count.tool}.`)],
    checkpointer,
  });
  await agent.invoke(say("Pay"), config);
  Object.assign(count, { model: 0, tool: 0 });
  let first;
  for await (const snapshot of agent.getStateHistory(config)) if (snapshot.next[0] === "agent") first = snapshot;
  return { agent, first, work: () => `model calls: ${count.model}, tool calls: ${count.tool}` };
}
