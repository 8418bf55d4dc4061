import { AsyncLocalStorage } from "node:async_hooks";
import type { TaskInfo } from "../effects/current-task.js";
import type { Entry, Pause, Task } from "../journal/entries.js";
import type { Effect } from "../journal/journal.js";
import { GraphInterrupt } from "./control-flow.js";
import type { Position } from "./position.js";
import type { Run } from "./run.js";

/** Stands for a task's routers where the id of an enclosing effect would. */
export const ROUTING = -1;

const scopes = new AsyncLocalStorage<Scope | undefined>();

/** Where code is running: in which task, and inside which effect. It is how `interrupt` and `task` find their run. */
export class Scope {
  /** The questions asked here or further in. Once set, the scope ends in a pause. */
  pauses?: Pause[];
  /** How often `interrupt` was called here, and whether one of those calls is unanswered. */
  asked = 0;
  blocked = false;
  /** The recorded effects that code here has not asked for yet, by kind, name and key. */
  unclaimed?: ReadonlyMap<string, Effect[]>;
  /** Set inside an effect that a replay does not go into. */
  opaque = false;
  /** The paused subgraph calls that were gone on with although their input had changed. */
  guessed?: readonly Effect[];
  info?: TaskInfo;
  /** The subgraph that was last called here, and by its error each one that failed. */
  called?: { run: Run; input: unknown };
  failed?: Map<unknown, Run>;
  /** Set once code here has looked into a half-done step, where what it finds depends on timing. */
  salvages?: true;
  private running?: Set<Promise<unknown>>;

  constructor(
    readonly run: Run,
    readonly at: Position,
    readonly task: Task,
    readonly within?: number,
    readonly outer?: Scope,
  ) {}

  static current(): Scope | undefined {
    const scope = scopes.getStore();
    // What a paused node left running stays inside, where it is refused, since the node will run again.
    return scope?.run.session.ended && !scope.pauses ? undefined : scope;
  }

  /** Whether nothing else of this call runs beside it, so that nobody could share its writes. */
  get alone(): boolean {
    return !this.outer && !this.run.caller && this.at.next.length === 1;
  }

  enter<T>(work: () => T): T {
    return scopes.run(this, work);
  }

  /** A thenable such as `task(…)` starts its work only when it is awaited, and that too belongs in here. */
  promiseOf<T>(value: PromiseLike<T>): Promise<T> {
    return value instanceof Promise ? value : this.enter(() => Promise.resolve(value));
  }

  record(entry: Entry): void {
    if (this.run.journal) this.run.session.writer?.add(entry);
  }

  /** Before a retry: the next attempt asks its questions and finds its effects from the first. */
  startOver(): void {
    this.asked = 0;
    this.unclaimed = undefined;
  }

  /** Marks this scope, and those around it in its task, as paused. Gives the error to throw. */
  pause(pauses: readonly Pause[]): GraphInterrupt {
    this.pauses = [...(this.pauses ?? []), ...pauses];
    return this.outer?.pause(pauses) ?? new GraphInterrupt();
  }

  /** Notes work that must settle before the scope ends, even if the node no longer waits for it. */
  track<T>(work: Promise<T>): Promise<T> {
    this.running ??= new Set();
    this.running.add(work);
    const forget = () => this.running?.delete(work);
    work.then(forget, forget);
    return work;
  }

  /** How much of that work has yet to settle. */
  get pending(): number {
    return this.running?.size ?? 0;
  }

  async idle(): Promise<void> {
    while (this.running?.size) await Promise.allSettled(this.running);
  }
}

/** Runs `work` as if outside any graph: a graph that it invokes is no subgraph, and its effects are not recorded. */
export function detached<T>(work: () => T): T {
  return scopes.run(undefined, work);
}
