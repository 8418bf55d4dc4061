import { type Message, textOf } from "glassgraph/agent";
import { type Effect, type Failure, type Journal, START, type ThreadInfo } from "glassgraph/graph";
import { branchesOf } from "./branches.js";
import { addedMessages, changedKeys, isMessage } from "./changes.js";
import { effectsOf, isAbandoned, type Step } from "./steps.js";
import { preview } from "./text.js";

export interface Tokens {
  input: number;
  output: number;
}

/** A step as a row of plain data. Making one rebuilds no state. */
export interface StepSummary {
  id: number;
  step: number;
  kind: Step["kind"];
  /** `""` in the root graph. */
  namespace: string;
  nodes: string[];
  /** When its work began, in milliseconds since 1970. */
  at: number;
  /** How long it worked. Time spent waiting for an answer is left out. */
  ms: number;
  /** Of its own model calls and those of its subgraphs. */
  tokens: Tokens;
  changed: string[];
  /** What happened, in a line. */
  text: string;
  error?: Failure;
  /** The questions that it waits on. */
  interrupts: { id: string; value: unknown }[];
}

export function summarizeStep(journal: Journal, step: Step): StepSummary {
  const { id, kind, tasks, after } = step;
  const abandoned = isAbandoned(journal, step);
  const interrupts = journal.pendingPauses(abandoned ? [] : tasks).map(({ id, value }) => ({ id, value }));
  const error = tasks.map(({ id }) => journal.tasks.get(id)?.error).find(Boolean);
  const changed = changedKeys(step);
  return {
    id,
    step: step.number,
    kind,
    namespace: after.ns,
    nodes: tasks.map(({ node }) => node),
    ...timeOf(journal, step),
    tokens: tokensOf(journal, effectsOf(journal, step)),
    changed,
    text: kind === "unfinished" ? whyUnfinished(interrupts, abandoned, error) : describeStep(journal, step, changed),
    error,
    interrupts,
  };
}

function timeOf(journal: Journal, step: Step): { at: number; ms: number } {
  const { tasks, before, after, kind } = step;
  if (tasks.length === 0 || !before) return { at: after.entry.at, ms: 0 };
  const records = tasks.flatMap(({ id }) => journal.tasks.get(id) ?? []);
  const stopped = kind === "unfinished" || records.some(({ pauses, answers }) => pauses || answers);
  if (!stopped) return { at: before.entry.at, ms: after.entry.at - before.entry.at };
  // The journal has no time for a pause, so such a step counts as long as its longest effect.
  const longest = effectsOf(journal, step).reduce((most, { ms = 0, head }) => (head ? most : Math.max(most, ms)), 0);
  return { at: before.entry.at, ms: longest };
}

/** What `effects` used, with the subgraphs that they called. */
export function tokensOf(journal: Journal, effects: Iterable<Effect>): Tokens {
  const sum = { input: 0, output: 0 };
  const all = [...effects];
  for (const effect of all) {
    const usage = effect.entry.kind === "model" ? Object(effect.result).usage : undefined;
    sum.input += usage?.input_tokens ?? 0;
    sum.output += usage?.output_tokens ?? 0;
    for (let at = effect.head; at?.call === effect; at = at.parent) {
      for (const { id } of at.entry.next) all.push(...(journal.tasks.get(id)?.effects ?? []));
    }
  }
  return sum;
}

function whyUnfinished([first]: StepSummary["interrupts"], abandoned: boolean, error?: Failure): string {
  if (error) return `failed: ${preview(error.message)}`;
  if (!first) return abandoned ? "abandoned" : "not finished";
  const requests: unknown = Object(first.value).actionRequests;
  if (Array.isArray(requests)) return `waits for approval of ${requests.map((call) => Object(call).name).join(", ")}`;
  return `waits for an answer: ${preview(first.value)}`;
}

function describeStep(journal: Journal, step: Step, changed: readonly string[]): string {
  const { branch } = step.after.entry;
  const origin = step.before ? `step ${step.before.entry.step}` : "a pruned step";
  if (step.kind === "fork") return `forked from ${origin}${branch ? ` as ${branch}` : ""}`;
  if (step.kind === "input") return "";
  const parts = [
    ...answersOf(journal, step).map(describeAnswer),
    ...addedMessages(step).slice(-4).map(describeMessage),
  ];
  if (parts.length > 0) return preview(parts.join(" · "), 160);
  return changed.length > 0 ? `changed ${changed.join(", ")}` : "";
}

/** The answers that a step's own nodes were given. */
export function answersOf(journal: Journal, { tasks }: Step): unknown[] {
  return tasks.flatMap(({ id }) => [...(journal.tasks.get(id)?.answers?.values() ?? [])]);
}

function describeAnswer(answer: unknown): string {
  const decisions: unknown = Object(answer).decisions;
  return `answer: ${Array.isArray(decisions) ? decisions.map((decision) => Object(decision).type).join(", ") : preview(answer)}`;
}

/** A message in a line: who spoke, what it says, and the tools that it calls. */
export function describeMessage(message: Message): string {
  const calls = message.role === "assistant" ? (message.tool_calls ?? []) : [];
  const failed = message.role === "tool" && message.status === "error" ? " failed" : "";
  const words = [preview(textOf(message.content)), ...calls.map(({ name, args }) => `${name}(${preview(args, 60)})`)];
  return `${message.role === "tool" ? message.name : message.role}${failed}: ${words.filter(Boolean).join(" ")}`;
}

/** What to call a step: its nodes, or what took their place. */
export function labelOf({ kind, tasks }: Step): string {
  const counts = new Map<string, number>();
  for (const { node } of tasks) counts.set(node, (counts.get(node) ?? 0) + 1);
  const names = [...counts].map(([node, times]) => (node === START ? "START" : times > 1 ? `${node}×${times}` : node));
  return names.join(", ") || `(${kind})`;
}

export interface ThreadSummary extends Omit<ThreadInfo, "leased"> {
  status: "running" | "done" | "paused" | "failed" | "stopped";
  /** The number of its latest step. */
  step: number;
  branches: string[];
  /** On all its branches. */
  tokens: Tokens;
  user?: string;
  /** Its first user message. */
  title: string;
}

export function summarizeThread(journal: Journal, { leased, ...info }: ThreadInfo): ThreadSummary {
  const models = [...journal.effects.values()].filter(({ entry }) => entry.kind === "model");
  return {
    ...info,
    status: leased ? "running" : statusOf(journal),
    step: journal.head?.entry.step ?? 0,
    branches: branchesOf(journal).map(({ name }) => name),
    tokens: tokensOf(journal, models),
    user: journal.user,
    title: titleOf(journal),
  };
}

/** How a thread that nobody runs stands. */
export function statusOf(journal: Journal, last = journal.head): ThreadSummary["status"] {
  const next = last?.entry.next ?? [];
  if (next.length === 0) return "done";
  if (next.some(({ id }) => journal.tasks.get(id)?.error)) return "failed";
  return journal.pendingPauses(next).length > 0 ? "paused" : "stopped";
}

export function titleOf(journal: Journal): string {
  const [first, second = first] = journal.checkpoints.values();
  const messages: unknown = second && journal.valuesAt(second).messages;
  const asked = Array.isArray(messages) ? messages.filter(isMessage).find(({ role }) => role === "user") : undefined;
  return asked ? preview(textOf(asked.content)) : "";
}
