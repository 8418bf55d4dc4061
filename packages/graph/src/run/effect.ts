import { InvalidOptionError, UnknownOutcomeError } from "../errors.js";
import type { Failure, StatusEntry } from "../journal/entries.js";
import type { Checkpoint, Effect, Journal } from "../journal/journal.js";
import { checkOptions } from "../names.js";
import { tracer } from "../trace.js";
import { equal, type Tolerance } from "../values/compare.js";
import { diff } from "../values/diff.js";
import { isRecord } from "../values/path.js";
import { seal } from "../values/seal.js";
import { GraphInterrupt, isControlFlow, Scope, toFailure } from "./scope.js";

/** Describes work with the outside world, so that the journal can know it again. */
export interface EffectSpec<T = unknown> {
  /** `"model"`, `"tool"`, `"task"`, or a word of your own. */
  kind: string;
  name: string;
  /** Tells apart effects of one name, as a call id does. */
  key?: string;
  /** Stored, and compared on a resume or a replay. */
  input?: unknown;
  /** Never repeat it: it is marked on disk before it starts, and if cut off gives `UnknownOutcomeError`. */
  once?: boolean;
  /** It only computes, so nobody could tell if it ran twice, and its result is stored with whatever is next. */
  pure?: boolean;
  /** A node's retry does it afresh, where other finished effects are kept. */
  perAttempt?: boolean;
  /** It only runs subgraphs and other effects, so a replay runs it and goes in. */
  delegates?: boolean;
  /** Gives the result, which is then recorded, in place of `UnknownOutcomeError`. */
  ifUnknown?: () => T;
}

/**
 * Does `work` as a recorded effect: once it has finished, a resume or a replay gets its result
 * without doing it again. Outside a graph, or without a checkpointer, it simply runs.
 */
export function effect<T>(spec: EffectSpec<T>, work: () => T | Promise<T>): Promise<T> {
  const scope = Scope.current();
  if (scope?.run.stopper.signal.aborted) return Promise.reject(scope.run.stopper.signal.reason);
  if (scope?.blocked) return Promise.reject(new GraphInterrupt());
  if (scope?.run.session.replayer) return scope.track(scope.run.session.replayer.effect(scope, spec, work));
  return scope?.run.journal ? scope.track(recorded(scope, spec, work)) : perform(spec, work);
}

async function recorded<T>(scope: Scope, spec: EffectSpec<T>, work: () => T | Promise<T>): Promise<T> {
  const { session, stopper } = scope.run;
  const known = claimEffect(scope, spec);
  if (known?.status === "done" && !known.stale) return known.result as T;
  if (known?.status === "failed" && known.error) throw revive(known.error);
  let cutOff = spec.once && known?.status === "running";
  const { id } = (known ?? beginEffect(scope, spec)).entry;
  const mark = (status: StatusEntry["status"], ms?: number, result?: unknown, error?: Failure) =>
    scope.record({ type: "status", effect: id, status, result, error, ms });
  if (known) mark("running");
  if (spec.once && !cutOff) await session.writer?.flush(true);

  const inner = new Scope(scope.run, scope.at, scope.task, id, scope);
  inner.opaque = !spec.delegates;
  const started = performance.now();
  const elapsed = () => Math.round(performance.now() - started);
  let began = false;
  let result: T;
  try {
    stopper.signal.throwIfAborted();
    began = true;
    const returned = cutOff ? unknownOutcome(spec) : await inner.enter(() => perform(spec, work));
    // What must not repeat stays marked as running if its result cannot be stored.
    cutOff ||= spec.once;
    if (inner.busy) await inner.idle();
    if (inner.pauses) throw new GraphInterrupt();
    result = seal(returned, `${spec.name}()`, true);
  } catch (error) {
    await inner.idle();
    if (inner.pauses || isControlFlow(error) || !(began || cutOff)) mark("open");
    else if (!stopper.signal.aborted && !cutOff) mark("failed", elapsed(), undefined, toFailure(error));
    throw inner.pauses ? new GraphInterrupt() : error;
  }
  mark("done", elapsed(), result);
  if (!spec.pure) await session.writer?.flush();
  return result;
}

/** Not `async`, which would wrap the work's promise in two more. */
function perform<T>({ kind, name, key, input }: EffectSpec<T>, work: () => T | Promise<T>): Promise<T> {
  try {
    return Promise.resolve(tracer ? tracer({ kind: "effect", effect: kind, name, key, input }, work) : work());
  } catch (error) {
    return Promise.reject(error);
  }
}

export function unknownOutcome<T>({ name, ifUnknown }: EffectSpec<T>): T {
  if (ifUnknown) return ifUnknown();
  throw new UnknownOutcomeError(`"${name}" was cut off, so it may or may not have taken place. It was not run again.`);
}

/** A recorded error, thrown again. */
export function revive({ message, ...fields }: Failure): Error {
  return Object.assign(new Error(message), fields);
}

/** A message built anew has a new id, and is the same message all the same. */
const messageIds: Tolerance = (_a, _b, key, owner) => key === "id" && isRecord(owner) && "role" in owner;

/** The recorded effects of this scope that `spec` might be. */
export function candidatesFor(scope: Scope, spec: Label): Effect[] {
  scope.unclaimed ??= recordedIn(scope);
  return (scope.unclaimed.size > 0 && scope.unclaimed.get(labelOf(spec))) || [];
}

type Label = Pick<EffectSpec, "kind" | "name" | "key">;

const labelOf = ({ kind, name, key }: Label) => JSON.stringify([kind, name, key]);

function recordedIn({ run, task, within }: Scope): Map<string, Effect[]> {
  const groups = new Map<string, Effect[]>();
  for (const effect of run.journal?.tasks.get(task.id)?.effects ?? []) {
    if (effect.entry.within !== within || effect.status === "superseded") continue;
    const label = labelOf(effect.entry);
    if (!groups.get(label)?.push(effect)) groups.set(label, [effect]);
  }
  return groups;
}

export function claim(scope: Scope, found: Effect | undefined): Effect | undefined {
  const group = found && candidatesFor(scope, found.entry);
  group?.splice(group.indexOf(found as Effect), 1);
  return found;
}

/** Finds an effect again by its name, key and input, and among equals by order: never by timing. */
export function claimEffect(scope: Scope, spec: EffectSpec): Effect | undefined {
  const candidates = candidatesFor(scope, spec);
  // A key says which effect it is, so one that must not repeat stays known even if its input has changed.
  if (candidates.length === 0 || (spec.key !== undefined && spec.once)) return claim(scope, candidates[0]);
  return claim(
    scope,
    candidates.find(({ input }) => equal(input.value, spec.input, messageIds)),
  );
}

/** Adds an effect to the journal, with its input as a change to that of the last one of its name. */
export function beginEffect(scope: Scope, { kind, name, key, input, perAttempt }: EffectSpec): Effect {
  const { journal, latestEffects } = scope.run;
  if (!journal) throw new TypeError("An effect is recorded only in a run that has a journal.");
  const sealed = seal(input, `${name}(…)`, true);
  const own = latestEffects.get(name) ?? earlierEffect(journal, scope.at.checkpoint, name);
  const base = own ?? journal.lastEffects.get(name);
  const id = journal.newId();
  const patch = diff(base?.input.value, sealed);
  const standsAlone = patch && "set" in patch;
  scope.record({
    type: "effect",
    id,
    task: scope.task.id,
    within: scope.within,
    kind,
    name,
    key,
    input: patch,
    base: standsAlone ? undefined : base?.entry.id,
    at: Date.now(),
    perAttempt: perAttempt || undefined,
  });
  const begun = journal.effects.get(id) as Effect;
  begun.input.hold(sealed);
  if (own || !scope.run.caller) base?.input.release();
  latestEffects.set(name, begun);
  return begun;
}

const STEPS_SEARCHED = 32;

/** The last effect of this name in the steps just before `from`, where an earlier call of the same graph left off. */
function earlierEffect(journal: Journal, from: Checkpoint | undefined, name: string): Effect | undefined {
  for (let at = from, left = STEPS_SEARCHED; at && left > 0; at = at.parent, left--) {
    for (const { id } of at.entry.next.slice(-STEPS_SEARCHED)) {
      const found = journal.tasks.get(id)?.effects.findLast(({ entry }) => entry.name === name);
      if (found) return found;
    }
  }
  return undefined;
}

/** A recorded effect as a function. With no arguments to give, it can be awaited as it is. */
export type TaskFunction<Args extends unknown[], Result> = ((...args: Args) => Promise<Result>) &
  ([] extends Args ? PromiseLike<Result> : unknown);

/** Makes `fn` a recorded effect: `await task("charge", charge)(order)`, or `await task("now", Date.now)`. */
export function task<Args extends unknown[], Result>(
  name: string,
  fn: (...args: Args) => Result | Promise<Result>,
  options: { once?: boolean } = {},
): TaskFunction<Args, Result> {
  if (typeof name !== "string" || typeof fn !== "function") {
    throw new InvalidOptionError('task takes a name and then a function, such as task("charge", charge).');
  }
  checkOptions("task", options, ["once"]);
  const call = (...args: unknown[]) =>
    effect({ kind: "task", name, input: args, once: options.once }, () => fn(...(args as Args)));
  const then: PromiseLike<Result>["then"] = (resolve, reject) => call().then(resolve, reject);
  return Object.assign(call, { then }) as TaskFunction<Args, Result>;
}
