import { GraphInterrupt } from "../core/control-flow.js";
import type { Position } from "../core/position.js";
import type { Run } from "../core/run.js";
import { ROUTING, Scope } from "../core/scope.js";
import type { EffectSpec } from "../effects/effect.js";
import { candidatesFor, claim } from "../effects/lookup.js";
import { unknownOutcome } from "../effects/recorded.js";
import type { Task } from "../journal/entries.js";
import { revive } from "../journal/failure.js";
import type { Effect, Journal } from "../journal/journal.js";
import { equal, firstDifference, type Tolerance } from "../values/compare.js";
import { seal } from "../values/seal.js";
import { type Divergence, divergenceAt, type Site } from "./divergence.js";
import { ignoringIdsAndTimes } from "./tolerance.js";

/**
 * The outside world as the journal has it. It answers effects and questions, and notes where the
 * code asks for something else. A task that cannot go on is stopped by a pause with no question.
 */
export class Recording {
  private first?: { order: number; divergence: Divergence };
  private readonly diverged = new WeakSet<Run>();
  /** For each task under way, whether its step was committed. If not, the recording may end inside it. */
  private readonly committed = new Map<number, boolean>();
  private readonly used = new Set<Effect | string>();
  /** The effects whose work was run again, so that the effects inside them were due too. */
  private readonly entered = new Set<number | undefined>([undefined, ROUTING]);
  private readonly began = Date.now();

  constructor(protected readonly journal: Journal) {}

  /** Of all that parallel tasks found, the one that comes first in the recording. */
  get divergence(): Divergence | undefined {
    return this.first?.divergence;
  }

  async effect<T>(scope: Scope, spec: EffectSpec<T>, work: () => T | Promise<T>): Promise<T> {
    const known = this.find(scope, spec);
    if (!known) throw scope.pause([]);
    if (spec.delegates) return this.delegate(scope, known, work);
    if (known.status === "done") return known.result as T;
    if (known.error) throw revive(known.error);
    if (spec.once && this.wasCommitted(scope.task)) return unknownOutcome(spec);
    throw scope.pause([]);
  }

  question(scope: Scope, key: string, value: unknown): void {
    const { questions, answers } = this.journal.tasks.get(scope.task.id) ?? {};
    this.used.add(`${scope.task.id} ${key}`);
    // A question asked before the state was updated may well read otherwise now.
    if ((questions?.get(key)?.after ?? Infinity) < (scope.at.checkpoint?.id ?? 0)) return;
    const isNew = !answers?.has(key) && this.wasCommitted(scope.task);
    if ((questions?.has(key) || isNew) && !this.compare(scope, "interrupt", questions?.get(key)?.value, value)) {
      throw scope.pause([]);
    }
  }

  private find(scope: Scope, spec: EffectSpec): Effect | undefined {
    const candidates = scope.run.journal ? candidatesFor(scope, spec) : [];
    const fits = (tolerate?: Tolerance) => candidates.find(({ input }) => equal(input.hold(), spec.input, tolerate));
    const exact = fits();
    // The next input is a patch on this one, and today's copy shares its lists with the state.
    exact?.input.hold(seal(spec.input, spec.name));
    const known = claim(scope, exact ?? fits(this.tolerance(scope.at)));
    if (known) {
      this.used.add(known);
      this.journal.effects.get(known.entry.base ?? 0)?.input.release();
      return known;
    }
    const [other] = candidates;
    if (other) this.report(scope, spec.kind, other.input.value, spec.input, other.entry.id);
    else if (this.wasCommitted(scope.task)) this.report(scope, spec.kind, undefined, { [spec.name]: spec.input });
    return undefined;
  }

  /** Work that only calls subgraphs and other effects is done again, on their recordings. */
  private async delegate<T>(scope: Scope, known: Effect, work: () => T | Promise<T>): Promise<T> {
    const { id, kind } = known.entry;
    this.entered.add(id);
    const inner = new Scope(scope.run, scope.at, scope.task, id, scope);
    const result = await inner.enter(work);
    await inner.idle();
    if (inner.pauses) throw new GraphInterrupt();
    const fits = known.status === "done" && (inner.salvages || this.compare(scope, kind, known.result, result));
    if (!fits) throw scope.pause([]);
    return known.result as T;
  }

  /** The recorded call that a subgraph's run stands for. */
  protected enter({ call, caller, graph }: Run): Effect | undefined {
    if (call) this.used.add(call);
    else if (caller && this.wasCommitted(caller.task))
      this.report(caller, "graph", undefined, graph.name ?? caller.task.node);
    return call;
  }

  /** Reports a finished effect, or an answered question, that the node no longer asked for. */
  protected checkNothingSkipped(site: Site): void {
    const record = this.journal.tasks.get(site.task.id);
    if (!record || site.task.applied) return;
    // A node that started over may have asked again with other input, which leaves the first effect unused.
    const replaced = ({ entry }: Effect) =>
      record.restarted && record.effects.some((other) => this.used.has(other) && other.entry.name === entry.name);
    const skipped = record.effects.find(
      (effect) =>
        effect.status === "done" &&
        this.entered.has(effect.entry.within) &&
        !this.used.has(effect) &&
        !replaced(effect),
    );
    if (skipped) this.report(site, skipped.entry.kind, { [skipped.entry.name]: skipped.input.value }, undefined);
    for (const [key, { value }] of record.questions ?? []) {
      const due = record.answers?.has(key) && this.entered.has(Number.parseInt(key, 10) || undefined);
      if (due && !this.used.has(`${site.task.id} ${key}`)) this.report(site, "interrupt", value, undefined);
    }
  }

  protected expect(tasks: readonly Task[], { committed }: { committed: boolean }): void {
    for (const { id } of tasks) this.committed.set(id, committed);
  }

  protected wasCommitted({ id }: Task): boolean {
    return this.committed.get(id) ?? true;
  }

  protected divergedIn(run: Run): boolean {
    return this.diverged.has(run);
  }

  protected tolerance({ checkpoint }: Position): Tolerance {
    const from = checkpoint?.entry.at ?? this.began;
    return ignoringIdsAndTimes({
      recorded: [from, checkpoint?.leftAt ?? this.began],
      replayed: [this.began, Date.now()],
    });
  }

  protected compare(site: Site, kind: string, recorded: unknown, actual: unknown): boolean {
    return equal(recorded, actual, this.tolerance(site.at)) || this.report(site, kind, recorded, actual);
  }

  protected report(site: Site, kind: string, recorded: unknown, actual: unknown, order = site.task.id): false {
    for (let run: Run | undefined = site.run; run; run = run.caller?.run) this.diverged.add(run);
    if (order >= (this.first?.order ?? Infinity)) return false;
    const difference = firstDifference(recorded, actual, this.tolerance(site.at));
    this.first = { order, divergence: divergenceAt(site, { kind, recorded, actual }, difference) };
    return false;
  }
}
