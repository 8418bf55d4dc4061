import { Scope } from "../core/scope.js";
import { InvalidGraphError, InvalidResumeError } from "../errors.js";
import type { Pause } from "../journal/entries.js";
import { checkOptions } from "../names.js";
import { type Schema, validate } from "../schema.js";
import { isRecord } from "../values/path.js";
import { seal } from "../values/seal.js";

/** A question that a paused run waits on. */
export interface Interrupt<Value = unknown> {
  id: string;
  value: Value;
}

export const toInterrupt = ({ id, value }: Pause): Interrupt => ({ id, value });

const ID = /^ask_[0-9a-f]{20}$/;

/**
 * Pauses the run with `value` as its question. After a resume the node runs again from its top,
 * and this call gives the answer. An answer that fails `responseSchema` is refused and not kept.
 * Type it as `interrupt<Answer>` or `interrupt<Question, Answer>`.
 */
export function interrupt<First = unknown, Answer = First>(
  value: unknown,
  options: { responseSchema?: Schema<Answer, unknown> } = {},
): Answer {
  checkOptions("interrupt", options, ["responseSchema"]);
  const scope = Scope.current();
  if (!scope) throw new InvalidGraphError("interrupt() works only inside a node, router or tool of a running graph.");
  const { journal, session } = scope.run;
  if (!journal)
    throw new InvalidGraphError("interrupt() needs a checkpointer: compile({ checkpointer: new MemorySaver() }).");

  const task = scope.task.id;
  const key = `${scope.within ?? 0}:${scope.asked++}`;
  session.replayer?.question(scope, key, value);
  const record = journal.tasks.get(task);
  const id = record?.pauses?.find((pause) => pause.task === task && pause.key === key)?.id ?? newPauseId();
  const offered = session.answers?.has(id);
  if (offered || record?.answers?.has(key)) {
    const answer = offered ? session.answers?.get(id) : record?.answers?.get(key);
    const checked = options.responseSchema ? validate(options.responseSchema, answer) : { value: answer as Answer };
    if (checked.problem === undefined) {
      if (offered) keepAnswer(scope, id, key, answer);
      return checked.value;
    }
    session.refusal = new InvalidResumeError(
      `The answer to ${id} was refused: ${checked.problem}. The pause can be answered again.`,
    );
  }
  scope.blocked = true;
  throw scope.pause([{ id, value: seal(value, "interrupt(…)", true), task, key }]);
}

function keepAnswer(scope: Scope, id: string, key: string, value: unknown): void {
  const { answers, writer } = scope.run.session;
  answers?.delete(id);
  scope.record({ type: "answer", task: scope.task.id, key, value });
  // A write that fails stops the run by itself.
  writer?.flush().catch(() => {});
}

export const newPauseId = () => `ask_${crypto.randomUUID().replaceAll("-", "").slice(-20)}`;

/** Pairs a `resume` with the questions it answers, or refuses it. */
export function matchAnswers(resume: unknown, pending: readonly { id: string }[]): Map<string, unknown> {
  const ids = pending.map(({ id }) => id);
  const [first, second] = ids;
  if (!first)
    throw new InvalidResumeError(
      "Nothing is waiting for an answer here. To go on after an error or a breakpoint, use invoke(null, config).",
    );
  const answer = seal(resume, "resume", true);
  if (!isRecord(answer) || !Object.keys(answer).some((key) => ID.test(key))) {
    if (!second) return new Map([[first, answer]]);
    throw new InvalidResumeError(
      `${ids.length} interrupts are waiting: ${ids.join(", ")}. Answer them by id, with resume: { [id]: answer }.`,
    );
  }
  const known = new Set(ids);
  const stray = Object.keys(answer).find((id) => !known.has(id));
  if (stray)
    throw new InvalidResumeError(
      `The interrupt "${stray}" is unknown or already answered. Waiting now: ${ids.join(", ")}.`,
    );
  return new Map(Object.entries(answer));
}
