import { once } from "node:events";
import { textOf } from "glassgraph/agent";
import { Command, type Interrupt } from "glassgraph/graph";
import { shownLocation } from "../database.js";
import { EXIT } from "../failure.js";
import { isMessage } from "../inspect/changes.js";
import { tokensOf } from "../inspect/summary.js";
import { count, toJson } from "../inspect/text.js";
import { printField } from "../print-value.js";
import { commandLine, print, printJson } from "../terminal.js";
import { printRequest, requestsOf } from "./approvals.js";
import type { Live } from "./live.js";
import { Progress } from "./progress.js";

type Input = Record<string, unknown> | Command | null;
type Status = "done" | "paused" | "stopped";

/** Runs a graph until it ends, is stopped, or asks what nobody here can answer. `more` joins the JSON result. */
export async function drive(live: Live, input: Input, more: object = {}): Promise<void> {
  const status = await runAndAsk(live, input).catch(async (error): Promise<Status> => {
    if (live.consent.signal.aborted) return "stopped";
    // These leave nothing to try again, or are mended by what their one line says.
    const hopeless = /^(MODEL_AUTH|INVALID_|THREAD_|STORAGE)/.test(Object(error).code);
    if (!hopeless && !live.flags.json) print(`The thread is saved. To try again: ${resumeLine(live)}`);
    throw error;
  });
  if (status !== "stopped" && live.flags.graph) await outlastChildren(live);
  if (status !== "done") process.exitCode = EXIT[status];
  await (live.flags.json ? reportJson(live, status, more) : report(live, status));
}

async function runAndAsk(live: Live, first: Input): Promise<Status> {
  const progress = new Progress();
  for (let input = first; ; ) {
    await stream(live, input, progress);
    const journal = await live.saver.read(live.config.configurable.thread_id);
    if (journal.head?.entry.next.length === 0) return "done";
    const answers = await askAll(live);
    live.consent.signal.throwIfAborted();
    if (!answers) return "paused";
    input = new Command({ resume: answers });
  }
}

/** Async subagents run in this process, so to end it would cut them off. Ctrl-C does that all the same. */
async function outlastChildren({ saver, flags, consent: { signal } }: Live): Promise<void> {
  const { ChildRuns } = await import("glassgraph/backends");
  const working = () => ChildRuns.underWay(saver);
  if (working().length > 0 && !flags.json) print("\nWaiting for the background tasks.", "dim");
  const stopped = once(signal, "abort");
  while (working().length > 0 && !signal.aborted) await Promise.race([Promise.all(working()), stopped]);
  if (signal.aborted) process.exitCode = EXIT.stopped;
}

async function stream({ graph, config, flags }: Live, input: Input, progress: Progress): Promise<void> {
  if (flags.json) return void (await graph.invoke(input, config));
  const chunks = graph.stream(input, { ...config, streamMode: ["messages", "tools"], subgraphs: true });
  try {
    for await (const [namespace, mode, chunk] of chunks) {
      if (mode === "messages") progress.message(...chunk);
      else progress.tool(chunk, namespace);
    }
  } finally {
    progress.pause();
  }
}

/** The answers that can be had now, by interrupt id. */
async function askAll(live: Live): Promise<Record<string, unknown> | undefined> {
  const answers = [];
  for (const pause of await pausesOf(live)) {
    const answer = await live.consent.decide(pause);
    if (answer) answers.push([pause.id, answer]);
  }
  return answers.length > 0 ? Object.fromEntries(answers) : undefined;
}

export async function pausesOf({ saver, config }: Live): Promise<Interrupt[]> {
  const journal = await saver.read(config.configurable.thread_id);
  return journal.pendingPauses().map(({ id, value }) => ({ id, value }));
}

async function report(live: Live, status: Status): Promise<void> {
  const journal = await live.saver.read(live.config.configurable.thread_id);
  const { values } = await live.graph.getState(live.config);
  for (const { path, reason } of Array.isArray(values.skillErrors) ? values.skillErrors : [])
    print(`The skill ${path} was left out. ${reason}`, "yellow");
  if (status === "stopped") return print(`\nStopped. To go on: ${resumeLine(live)}`);
  if (status === "paused") return reportPause(live);
  if (!("messages" in values)) for (const [key, value] of Object.entries(values)) printField(key, value);
  const { input, output } = tokensOf(
    journal,
    [...journal.effects.values()].filter(({ head }) => !head),
  );
  const used = input + output > 0 ? `, ${count(input + output, "token")}` : "";
  print(`\nDone${used}. To see it all: ${commandLine("view", shownLocation(live.db), journal.threadId)}`, "dim");
}

async function reportPause(live: Live): Promise<void> {
  const pauses = await pausesOf(live);
  const questions = pauses.filter((pause) => requestsOf(pause).length === 0);
  for (const request of pauses.flatMap(requestsOf)) await printRequest(request);
  for (const { id, value } of questions) print(`\nQuestion ${id}: ${toJson(value)}`, "yellow");
  const line = resumeLine(live);
  if (pauses.length === 0) print(`\nPaused at a breakpoint. To go on:\n  ${line}`);
  if (questions.length > 0)
    print(`\nPaused. To answer:\n  ${line} --answer <json${questions.length > 1 ? ", keyed by id" : ""}>`);
  if (pauses.length > questions.length)
    print(`\nPaused for approval. To go on, one of:\n  ${line} --approve\n  ${line} --reject "a reason"`);
}

async function reportJson(live: Live, status: Status, more: object): Promise<void> {
  const { values } = await live.graph.getState(live.config);
  const last: unknown = Array.isArray(values.messages) ? values.messages.at(-1) : undefined;
  printJson({
    status,
    db: shownLocation(live.db),
    threadId: live.config.configurable.thread_id,
    ...more,
    text: status === "done" && isMessage(last) ? textOf(last.content) : undefined,
    interrupts: await pausesOf(live),
    resume: status === "done" ? undefined : resumeLine(live),
    values,
  });
}

/** It repeats the options that a thread does not bring back by itself, but for `--yes` and `--context`. */
function resumeLine({ db, config, flags }: Live): string {
  const { graph, mcp, network, sandbox } = flags;
  const options = [
    graph && ["--graph", graph],
    mcp && ["--mcp", mcp],
    network && "--network",
    sandbox === false && "--no-sandbox",
  ];
  return commandLine(
    "resume",
    shownLocation(db),
    config.configurable.thread_id,
    ...options.flatMap((words) => words || []),
  );
}
