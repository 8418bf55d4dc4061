import type { Position } from "../core/position.js";
import type { Run } from "../core/run.js";
import type { Task } from "../journal/entries.js";
import type { Difference } from "../values/compare.js";
import { formatPath } from "../values/path.js";

/** The first place where today's code asks or decides something other than the recording has. */
export interface Divergence {
  /** The step's number in the graph that `namespace` names. */
  step: number;
  node: string;
  /** The subgraph calls that lead there. Empty in the root graph. */
  namespace: readonly string[];
  /** `"state"`, `"route"`, `"interrupt"`, `"error"`, or an effect's kind, such as `"model"` or `"tool"`. */
  kind: string;
  recorded: unknown;
  actual: unknown;
  /** Where the two first differ, then the recorded lines marked `-` and today's marked `+`. */
  diff: string;
}

/** One task of one step of one run. */
export interface Site {
  readonly run: Run;
  readonly at: Position;
  readonly task: Task;
}

const MOST = { lines: 20, columns: 240 };

export function divergenceAt(
  { run, at, task }: Site,
  found: Pick<Divergence, "kind" | "recorded" | "actual">,
  { path, a, b }: Difference = { path: [], a: found.recorded, b: found.actual },
): Divergence {
  const heading = `@@ ${formatPath([found.kind, ...path])}`;
  const diff = [heading, ...changedLines(linesOf(a), linesOf(b))].join("\n");
  return { step: at.step + 1, node: task.node, namespace: run.namespace, ...found, diff };
}

function linesOf(value: unknown): string[] {
  if (value === undefined) return ["(nothing)"];
  const { inspect } = process.getBuiltinModule("node:util");
  return (typeof value === "string" ? value : inspect(value, { depth: 6 })).split("\n");
}

/** The lines between those that both start and end with. A long line is shown from just before its change. */
function changedLines(before: readonly string[], after: readonly string[]): string[] {
  const start = commonStart(before, after);
  const end = commonStart(before.slice(start).reverse(), after.slice(start).reverse());
  const column = Math.max(0, commonStart(before[start] ?? "", after[start] ?? "") - MOST.columns / 2);
  const marked = (mark: string, all: readonly string[]) => {
    const lines = all.slice(start, all.length - end);
    const shown = lines.slice(0, MOST.lines).map((line, index) => `${mark} ${clip(line, index === 0 ? column : 0)}`);
    return lines.length > MOST.lines ? [...shown, `${mark} … ${lines.length - MOST.lines} more lines`] : shown;
  };
  const context = before.slice(Math.max(0, start - 1), start).map((line) => `  ${clip(line, 0)}`);
  return [...context, ...marked("-", before), ...marked("+", after)];
}

function commonStart(a: ArrayLike<string>, b: ArrayLike<string>): number {
  let count = 0;
  while (count < a.length && a[count] === b[count]) count++;
  return count;
}

const clip = (line: string, from: number) =>
  `${from > 0 ? "…" : ""}${line.slice(from, from + MOST.columns)}${line.length > from + MOST.columns ? "…" : ""}`;
