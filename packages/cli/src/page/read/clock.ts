import type { Effect } from "glassgraph/graph";
import { isScene, type Row, type Scene, type Story } from "./story.js";

export type Span = readonly [start: number, end: number];

/** A branch's working time. It stands still between turns, and while the run waits for an answer or after an error. */
export class Clock {
  readonly total: number;
  /** The stretches in which work went on, in order, each with the working time before it. */
  private readonly busy: { start: number; end: number; before: number }[] = [];

  constructor({ scenes, journal }: Story) {
    const stopped = new Set<number>();
    for (const entry of journal.entries) {
      if (entry.type === "pause" || (entry.type === "error" && !entry.retried)) stopped.add(entry.task);
    }
    const spans = scenes.flatMap((step) => {
      // The journal has no time for when a run was taken up again, so such a step counts only as its effects.
      const takenUp =
        step.tasks.some(({ id }) => stopped.has(id)) || /fork|update/.test(step.before?.entry.source ?? "");
      if (step.kind !== "unfinished" && !takenUp) return [wallSpan(step)];
      return step.effects.filter(({ head }) => !head).map(effectSpan);
    });
    let total = 0;
    for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
      const last = this.busy.at(-1);
      if (last && start <= last.end) {
        total += Math.max(0, end - last.end);
        last.end = Math.max(last.end, end);
      } else {
        this.busy.push({ start, end, before: total });
        total += end - start;
      }
    }
    this.total = total;
  }

  /** When a step, a subagent call or an effect began and ended, in working time. */
  span(item: Row | Effect): Span {
    const [start, end] = "entry" in item ? effectSpan(item) : isScene(item) ? wallSpan(item) : laneSpan(item.scenes);
    return [this.at(start), this.at(end)];
  }

  duration(item: Row | Effect): number {
    const [start, end] = this.span(item);
    return end - start;
  }

  private at(time: number): number {
    let [low, high] = [0, this.busy.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.busy[middle]?.start ?? 0) <= time) low = middle;
      else high = middle;
    }
    const { start = 0, end = 0, before = 0 } = this.busy[low] ?? {};
    return before + Math.max(0, Math.min(time, end) - start);
  }
}

function wallSpan({ kind, tasks, before, after, effects, children }: Scene): Span {
  const { at } = after.entry;
  if (kind !== "unfinished") return [Math.min(at, tasks.length > 0 && before ? before.entry.at : at), at];
  const inside = [...effects.map(effectSpan), ...children.map(({ scenes }) => laneSpan(scenes))];
  return [at, inside.reduce((latest, [, end]) => Math.max(latest, end), at)];
}

function laneSpan(scenes: readonly Scene[]): Span {
  const [first, last] = [scenes[0], scenes.at(-1)];
  return first && last ? [wallSpan(first)[0], wallSpan(last)[1]] : [0, 0];
}

const effectSpan = ({ entry, ms = 0 }: Effect): Span => [entry.at, entry.at + ms];
