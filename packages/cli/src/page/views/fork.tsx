import { type AIMessage, type ToolMessage, textOf } from "glassgraph/agent";
import type { Checkpoint } from "glassgraph/graph";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { unusedBranchName } from "../../inspect/branches.js";
import { toJson } from "../../inspect/text.js";
import type { Actions, ForkEdit, Forked } from "../../viewer/protocol.js";
import { Button, Dialog, Notice, useWork } from "../parts/basics.js";
import { Field, parseField } from "../parts/field.js";
import { Text } from "../parts/value.js";
import { stateAt } from "../read/story.js";
import { visible } from "../read/words.js";
import { useReading } from "../reading.js";

type MakeFork = (edit: ForkEdit) => Promise<void>;

export function ForkState() {
  const toEdit = ([text = ""]: string[]): ForkEdit => (text.trim() ? { values: parseField(text, "The update") } : {});
  return (
    <Fork title="Fork" from={useReading().scene.after} prominent>
      {(fork) => (
        <EditForm
          fields={{ "State update (JSON, optional; it goes through the reducers)": "" }}
          {...{ toEdit, fork }}
        />
      )}
    </Fork>
  );
}

export function ForkReply({ reply: { id, content, tool_calls = [] } }: { reply: AIMessage }) {
  const { after } = useReading().scene;
  const { messages } = stateAt(after);
  // A reply that is not the conversation's last, such as a summary, is no reply to go on from.
  if (!Array.isArray(messages) || messages.at(-1)?.id !== id) return null;
  const toEdit = ([content, calls = ""]: string[]): ForkEdit => ({
    reply: { content, tool_calls: parseField(calls.trim() || "[]", "The tool calls") },
  });
  return (
    <Fork title="Edit reply" from={after}>
      {(fork) => (
        <EditForm fields={{ Reply: content, "Tool calls (JSON)": toJson(tool_calls, 2) }} {...{ toEdit, fork }} />
      )}
    </Fork>
  );
}

export function ForkResult({ message }: { message: ToolMessage }) {
  const toEdit = ([text = ""]: string[]) => ({ toolResults: { [message.tool_call_id]: text } });
  return (
    <Fork title="Edit result" from={useReading().scene.after}>
      {(fork) => <EditForm fields={{ Result: textOf(message.content) }} {...{ toEdit, fork }} />}
    </Fork>
  );
}

function EditForm(props: { fields: Record<string, string>; toEdit(texts: string[]): ForkEdit; fork: MakeFork }) {
  const [texts, setTexts] = useState(props.fields);
  const { busy, problem, run } = useWork();
  return (
    <>
      {Object.entries(texts).map(([label, text]) => (
        <Field key={label} label={label} value={text} onChange={(text) => setTexts({ ...texts, [label]: text })} />
      ))}
      {problem}
      <div class="actions">
        <Button
          look="primary"
          icon="fork"
          disabled={busy}
          onClick={run(() => props.fork(props.toEdit(Object.values(texts))))}
        >
          Create branch
        </Button>
      </div>
    </>
  );
}

interface ForkProps {
  title: string;
  from?: Checkpoint;
  prominent?: boolean;
  /** The form that says what to change. */
  children(fork: MakeFork): ComponentChildren;
}

/** A button that opens a form and makes a branch of it. It is there only if the server has the graph. */
export function Fork({ title, from, prominent, children }: ForkProps) {
  const { actions, scene, go } = useReading();
  const [open, setOpen] = useState(false);
  if (!actions || !from) return null;
  const onClick = () => {
    // Following the run would move the page on beneath the dialog.
    go(scene);
    setOpen(true);
  };
  return (
    <>
      <Button look={prominent ? undefined : "quiet"} icon="fork" onClick={onClick}>
        {title}
      </Button>
      {open && (
        <ForkDialog title={`${title} at step ${scene.number}`} {...{ actions, from }} onClose={() => setOpen(false)}>
          {children}
        </ForkDialog>
      )}
    </>
  );
}

/** Nothing runs until the reader has seen what a fork cannot rewind. */
function ForkDialog(props: Omit<ForkProps, "prominent"> & { actions: Actions; onClose(): void }) {
  const { title, from, actions, onClose, children } = props;
  const { journal, branches, move, report } = useReading();
  const { threadId } = journal;
  const [branch, setBranch] = useState(() => unusedBranchName(branches));
  const [forked, setForked] = useState<Forked>();
  if (!forked) {
    return (
      <Dialog title={title} onClose={onClose}>
        <label class="entry">
          Branch name
          <input value={branch} onInput={(event) => setBranch(event.currentTarget.value.trim())} />
        </label>
        {children(async (edit) =>
          setForked(await actions.fork({ threadId, checkpointId: `${from?.id}`, branch, edit })),
        )}
      </Dialog>
    );
  }
  const show = () => {
    onClose();
    move({ branch, step: undefined, tab: undefined });
  };
  const goOn = () => {
    show();
    actions.resume({ threadId, checkpointId: forked.checkpointId }).catch(report);
  };
  return (
    <Dialog title={`Created the branch ${visible(branch)}`} onClose={show}>
      <NotRewound what="These files changed after that step, and do not rewind:" items={forked.changedFiles} />
      <NotRewound what="These commands ran after that step, and are not undone:" items={forked.commands} />
      <p>Going on calls the model and runs tools.</p>
      <div class="actions">
        <Button onClick={show}>Leave it stopped</Button>
        <Button look="primary" icon="play" onClick={goOn}>
          Go on live
        </Button>
      </div>
    </Dialog>
  );
}

function NotRewound({ what, items }: { what: string; items: readonly string[] }) {
  if (items.length === 0) return null;
  return (
    <Notice tone="paused">
      {what}
      <Text text={items.join("\n")} code />
    </Notice>
  );
}
