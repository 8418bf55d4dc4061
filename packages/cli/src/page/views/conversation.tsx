import { sharedPrefix } from "glassgraph/graph";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Empty, Notice } from "../parts/basics.js";
import { Messages } from "../parts/message.js";
import { stateAt } from "../read/story.js";
import { useReading } from "../reading.js";

/** The transcript as the step left it, scrolled to its end. */
export function Conversation() {
  const { scene } = useReading();
  const sheet = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => void sheet.current?.scrollIntoView({ block: "end" }), [scene.id]);
  const { messages, view } = stateAt(scene.after);
  const { messages: earlier } = stateAt(scene.before);
  if (!Array.isArray(messages) || messages.length === 0) return <Empty>The state has no messages at this step.</Empty>;
  return (
    <div class="sheet" ref={sheet}>
      <Messages messages={messages} newFrom={Array.isArray(earlier) ? sharedPrefix(earlier, messages) : 0} />
      {Object(view).summary && (
        <Notice tone="node">This is the whole transcript. The model sees a summary of its start: see Request.</Notice>
      )}
    </div>
  );
}
