import type { Scope } from "../core/scope.js";
import type { Checkpoint, Effect, Journal } from "../journal/journal.js";
import { equal, type Tolerance } from "../values/compare.js";
import { diff } from "../values/diff.js";
import { isMessage } from "../values/message.js";
import { seal } from "../values/seal.js";
import type { EffectSpec } from "./effect.js";

// How an effect enters the journal, and how it is known again on a resume or a replay.

/** A message built anew has a new id, and is the same message all the same. */
const messageIds: Tolerance = (_a, _b, key, owner) => key === "id" && isMessage(owner);

/** The recorded effects of this scope that `spec` might be. */
export function candidatesFor(scope: Scope, spec: Label): Effect[] {
  const effects = scope.run.journal?.tasks.get(scope.task.id)?.effects;
  scope.unclaimed ??= effects ? byLabel(effects, scope.within) : NONE;
  return (scope.unclaimed.size > 0 && scope.unclaimed.get(labelOf(spec))) || [];
}

type Label = Pick<EffectSpec, "kind" | "name" | "key">;

const labelOf = ({ kind, name, key }: Label) => JSON.stringify([kind, name, key]);

const NONE: ReadonlyMap<string, Effect[]> = new Map();

function byLabel(effects: readonly Effect[], within?: number): ReadonlyMap<string, Effect[]> {
  const groups = new Map<string, Effect[]>();
  for (const effect of effects) {
    if (effect.entry.within !== within || effect.status === "superseded") continue;
    const label = labelOf(effect.entry);
    if (!groups.get(label)?.push(effect)) groups.set(label, [effect]);
  }
  return groups;
}

/** Takes an effect off its scope's list, so that it is not found twice. */
export function claim(scope: Scope, found: Effect | undefined): Effect | undefined {
  if (!found) return undefined;
  const group = candidatesFor(scope, found.entry);
  group.splice(group.indexOf(found), 1);
  return found;
}

/** Finds an effect again by its name, key and input, and among equals by order: never by timing. */
export function claimEffect(scope: Scope, spec: EffectSpec): Effect | undefined {
  const candidates = candidatesFor(scope, spec);
  // A key says which effect it is, so one that must not repeat stays known even if its input has changed.
  if (candidates.length === 0 || (spec.key !== undefined && spec.once)) return claim(scope, candidates[0]);
  const same = candidates.find(({ input }) => equal(input.value, spec.input, messageIds));
  return claim(scope, same);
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
