import { useState } from "preact/hooks";
import { count } from "../../inspect/text.js";
import type { Actions, Replayed } from "../../viewer/protocol.js";
import { Button, Dialog, Notice, useWork } from "../parts/basics.js";
import { Diff } from "../parts/diff.js";
import { visible } from "../read/words.js";
import { useReading } from "../reading.js";

/** Replays the open branch with the server's graph, and leads to the step at which it diverges. */
export function ReplayButton({ actions }: { actions: Actions }) {
  const { journal, story, go } = useReading();
  const [open, setOpen] = useState(false);
  const [outcome, setOutcome] = useState<Replayed>();
  const { busy, problem, run } = useWork();
  const replay = run(async () => {
    setOpen(true);
    setOutcome(undefined);
    setOutcome(await actions.replay({ threadId: journal.threadId, checkpointId: `${story.branch.last.id}` }));
  });
  const { steps = 0, divergence } = outcome ?? {};
  const show = () => {
    const ns = divergence?.namespace.join("|");
    go(story.scenes.findLast(({ number, after }) => number === divergence?.step && after.ns === ns));
    setOpen(false);
  };
  return (
    <>
      <Button icon="replay" disabled={busy} onClick={replay}>
        Replay
      </Button>
      {open && (
        <Dialog title="Replay" onClose={() => setOpen(false)}>
          {busy && <Notice tone="pending">Running the code over the recording…</Notice>}
          {problem}
          {outcome && !divergence && (
            <Notice tone="done">No divergence in {count(steps, "step")}. No model was called and no tool ran.</Notice>
          )}
          {divergence && (
            <>
              <Notice tone="failed">
                {visible(
                  `Diverged at step ${divergence.step}, in ${[...divergence.namespace, divergence.node].join(" › ")}`,
                )}{" "}
                ({visible(divergence.kind)}), after {count(steps, "matching step")}. Lines with - are recorded, and
                those with + are today's.
              </Notice>
              <Diff text={divergence.diff} />
              <div class="actions">
                <Button look="primary" onClick={show}>
                  Go to the step
                </Button>
              </div>
            </>
          )}
        </Dialog>
      )}
    </>
  );
}
