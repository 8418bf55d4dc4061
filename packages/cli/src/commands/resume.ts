import type { Command } from "commander";
import { InvalidResumeError, matchAnswers, Command as Resume } from "glassgraph/graph";
import { threadCommand } from "../command.js";
import { readThread, withSaver } from "../database.js";
import { answerFrom, requestsOf } from "../run/approvals.js";
import { drive, pausesOf } from "../run/drive.js";
import { type AgentFlags, type AnswerFlags, answers, withAgentFlags, withAnswerFlags } from "../run/flags.js";
import { type Live, withLiveGraph } from "../run/live.js";

export function resumeCommand(program: Command): void {
  const resume = threadCommand(program, "resume", {
    summary: "Go on with a thread that paused, failed or was stopped.",
    details: "Work that had finished is not done again.",
    examples: [
      "resume runs.db fix-login",
      'resume runs.db fix-login --reject "Leave that file alone"',
      `resume runs.db order-7 --graph shop.ts --answer '{"quantity": 2}'`,
    ],
  });
  withAgentFlags(withAnswerFlags(resume)).action((db: string, threadId: string, flags: AgentFlags & AnswerFlags) =>
    withSaver(db, {}, async (saver) => {
      const journal = await readThread(saver, threadId);
      if (journal.head?.entry.next.length === 0) {
        throw new InvalidResumeError(
          `The thread "${threadId}" has finished. Give it a new task with run --thread, or fork it.`,
        );
      }
      await withLiveGraph({ db, saver, journal }, flags, async (live) => drive(live, await inputFor(live, flags)));
    }),
  );
}

async function inputFor(live: Live, flags: AnswerFlags): Promise<Resume | null> {
  if (!answers(flags)) return null;
  const pauses = await pausesOf(live);
  if (pauses.length === 0) throw new InvalidResumeError("Nothing waits for an answer. Resume without one.");
  // Where both kinds wait, --answer is for the questions and the other two for the approvals.
  const meant = pauses.filter((pause) => requestsOf(pause).length > 0 === (flags.answer === undefined));
  const given = (meant.length > 0 ? meant : pauses).map((pause) => ({ pause, answer: answerFrom(flags, pause) }));
  const byId = Object.fromEntries(given.map(({ pause, answer }) => [pause.id, answer]));
  // --answer goes as it is: for one pause, or keyed by id for several.
  const answer = flags.answer === undefined ? byId : given[0]?.answer;
  const isById = pauses.some(({ id }) => Object.hasOwn(Object(answer), id));
  const resume = matchAnswers(answer, isById ? pauses : given.map(({ pause }) => pause));
  for (const pause of pauses) live.consent.note(pause, resume.get(pause.id));
  return new Resume({ resume: Object.fromEntries(resume) });
}
