import type { ApprovalRequest, Decision } from "glassgraph/middleware";
import { useState } from "preact/hooks";
import { isAbandoned } from "../../inspect/steps.js";
import { toJson } from "../../inspect/text.js";
import { Arguments } from "../parts/arguments.js";
import { Button, Card, Notice, useWork } from "../parts/basics.js";
import { Field, parseField } from "../parts/field.js";
import { Text, Value } from "../parts/value.js";
import { visible } from "../read/words.js";
import { useReading } from "../reading.js";
import { Fork } from "./fork.js";

/** What the step asked people: the questions that wait, also those of its subagents, and those that were answered. */
export function Questions() {
  const { journal, scene } = useReading();
  const waiting = scene.kind === "unfinished" ? journal.pendingPauses(scene.tasks) : [];
  const answered = scene.tasks.flatMap(({ id }) => {
    const { answers = [], questions } = journal.tasks.get(id) ?? {};
    return [...answers].map(([key, answer]) => ({ key: `${id} ${key}`, question: questions?.get(key)?.value, answer }));
  });
  return (
    <>
      {waiting.map(({ id, value }) => (
        <Waiting key={id} id={id} question={value} />
      ))}
      {answered.map(({ key, ...props }) => (
        <Answered key={key} {...props} />
      ))}
    </>
  );
}

/** The way to go on with the thread, if its head is the open step or lies around it. */
function useResume() {
  const { journal, story, scene, actions, move } = useReading();
  let root = scene;
  while (root.lane.caller) root = root.lane.caller;
  if (!actions || root !== story.root.scenes.at(-1) || root.after !== journal.head) return undefined;
  return (answers?: Record<string, unknown>) => {
    // Leaving a subagent would take the form away, and with it the reason why an answer is refused.
    if (scene === root) move({ step: undefined });
    return actions.resume({ threadId: journal.threadId, checkpointId: `${root.after.id}`, answers });
  };
}

/** Why a step that asks nothing has not finished. */
export function Unfinished() {
  const { journal, story, scene, running } = useReading();
  const resume = useResume();
  const { busy, problem, run } = useWork();
  if (scene.tone === "paused") return null;
  if (running && !isAbandoned(journal, scene) && story.branch.last === journal.head)
    return <Notice tone="pending">This step is running.</Notice>;
  return (
    <>
      <Notice tone="pending">
        The run stopped before this step finished.
        {resume && (
          <Button look="primary" icon="play" disabled={busy} onClick={run(() => resume())}>
            Go on live
          </Button>
        )}
      </Notice>
      {problem}
    </>
  );
}

function Waiting({ id, question }: { id: string; question: unknown }) {
  const { journal, scene, actions } = useReading();
  const resume = useResume();
  const waiting = isApproval(question) ? "Waiting for approval" : "Waiting for an answer";
  return (
    <Card tone="paused" title={isAbandoned(journal, scene) ? "Never answered" : waiting}>
      {resume ? (
        <AnswerForm question={question} send={(answer) => resume({ [id]: answer })} />
      ) : (
        <Question question={question} />
      )}
      {!resume && (
        <p class="hint">
          {actions
            ? "The thread has moved on. Fork from here to answer."
            : "Answer with glassgraph resume, or here if the viewer is started with --graph."}
        </p>
      )}
    </Card>
  );
}

function Answered({ question, answer }: { question: unknown; answer: unknown }) {
  const { scene } = useReading();
  const again = (
    <Fork title="Answer differently" from={scene.before}>
      {(fork) => <AnswerForm question={question} send={(approval) => fork({ approval })} />}
    </Fork>
  );
  return (
    <Card tone="answered" title={isApproval(question) ? "Approval" : "Question"} action={again}>
      <Question question={question} decisions={Object(answer).decisions} />
      {!isApproval(question) && (
        <div class="result">
          <Value value={answer} />
        </div>
      )}
    </Card>
  );
}

function isApproval(question: unknown): question is ApprovalRequest {
  return Array.isArray(Object(question).actionRequests) && Array.isArray(Object(question).reviewConfigs);
}

const VERDICTS = { approve: "approved", edit: "edited", reject: "rejected", respond: "answered" };

function Question({ question, decisions }: { question: unknown; decisions?: readonly Decision[] }) {
  if (!isApproval(question)) return <Value value={question} />;
  return question.actionRequests.map((request, index) => {
    const decision = decisions?.[index];
    return (
      <div key={request.id} class="proposal">
        <Proposal request={request} />
        {decision && (
          <span class={`chip ${decision.type === "reject" ? "failed" : "done"}`}>{VERDICTS[decision.type]}</span>
        )}
        {decision?.type === "edit" && <Arguments name={request.name} args={decision.editedAction.args} />}
        {decision && "message" in decision && <Text text={decision.message ?? ""} />}
      </div>
    );
  });
}

function Proposal({
  request: { name, args, description, agent },
}: {
  request: ApprovalRequest["actionRequests"][number];
}) {
  return (
    <>
      <h4>
        {visible(name)}
        <span class="hint">{visible(`${agent} asks: ${description}`)}</span>
      </h4>
      <Arguments name={name} args={args} />
    </>
  );
}

interface AnswerProps<Question> {
  question: Question;
  send(answer: unknown): Promise<unknown>;
}

function AnswerForm({ question, send }: AnswerProps<unknown>) {
  const [text, setText] = useState("");
  const { busy, problem, run } = useWork();
  if (isApproval(question)) return <ApprovalForm question={question} send={send} />;
  return (
    <>
      <Value value={question} />
      <Field label="Answer" value={text} onChange={setText} />
      {problem}
      <div class="actions">
        <Button disabled={busy} onClick={run(() => send(parseField(text, "The answer")))}>
          Send as JSON
        </Button>
        <Button look="primary" disabled={busy} onClick={run(() => send(text))}>
          Send as text
        </Button>
      </div>
    </>
  );
}

const FIELD_LABELS = { edit: "Arguments (JSON)", reject: "Reason (optional)", respond: "Result to give the model" };

/** Nothing is chosen beforehand, so that no call is approved by default. */
function ApprovalForm({ question: { actionRequests, reviewConfigs }, send }: AnswerProps<ApprovalRequest>) {
  const [choices, setChoices] = useState<Record<number, { type: Decision["type"]; text: string }>>({});
  const { busy, problem, run } = useWork();
  const decisions = () =>
    actionRequests.map(({ name }, index) => {
      const { type, text = "" } = choices[index] ?? {};
      if (type === "edit") return { type, editedAction: { name, args: parseField(text, "The arguments") } };
      return text || type === "respond" ? { type, message: text } : { type };
    });
  const complete = actionRequests.every((_, index) => choices[index]);
  return (
    <>
      {actionRequests.map((request, index) => {
        const choice = choices[index];
        const choose = (type: Decision["type"], text = type === "edit" ? toJson(request.args, 2) : "") =>
          setChoices({ ...choices, [index]: { type, text } });
        return (
          <div key={request.id} class="proposal">
            <Proposal request={request} />
            <div class="choices">
              {reviewConfigs[index]?.allowedDecisions.map((type) => (
                <Button key={type} pressed={choice?.type === type} onClick={() => choose(type)}>
                  {type}
                </Button>
              ))}
            </div>
            {choice && choice.type !== "approve" && (
              <Field
                label={FIELD_LABELS[choice.type]}
                value={choice.text}
                onChange={(text) => choose(choice.type, text)}
              />
            )}
          </div>
        );
      })}
      {problem}
      <div class="actions">
        <Button look="primary" disabled={busy || !complete} onClick={run(() => send({ decisions: decisions() }))}>
          Send {actionRequests.length > 1 ? "decisions" : "decision"}
        </Button>
      </div>
    </>
  );
}
