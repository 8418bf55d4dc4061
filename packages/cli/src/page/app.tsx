import { type Journal, messageOf } from "glassgraph/graph";
import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useMemo, useState } from "preact/hooks";
import { useKeys } from "./keys.js";
import { Button, Empty, Notice } from "./parts/basics.js";
import { Sought } from "./parts/value.js";
import { type Move, type Place, usePlace } from "./place.js";
import { patternOf } from "./read/search.js";
import { visible } from "./read/words.js";
import { ReadingContext, useOpened } from "./reading.js";
import type { Source } from "./source.js";
import { isRunning, useJournal, useThreads } from "./use-journal.js";
import { Conversation } from "./views/conversation.js";
import { Files } from "./views/files.js";
import { Header, ThreadFacts } from "./views/header.js";
import { Overview } from "./views/overview.js";
import { Request } from "./views/request.js";
import { Scrubber } from "./views/scrubber.js";
import { State } from "./views/state.js";
import { StepHeading, StepView } from "./views/step.js";
import { StepList } from "./views/step-list.js";
import { ThreadPicker } from "./views/threads.js";
import { Waterfall } from "./views/waterfall.js";

export function App({ source }: { source: Source }) {
  const [place, move] = usePlace();
  const { value: threads, problem } = useThreads(source);
  const threadId = place.thread ?? threads?.[0]?.threadId;
  useEffect(() => {
    if (place.thread !== threadId) move({ thread: threadId });
    document.title = threadId ? `${visible(threadId)} · Glassgraph` : "Glassgraph";
  }, [place.thread, threadId]);

  const picker = <ThreadPicker source={source} threads={threads ?? []} current={threadId} />;
  if (threadId === undefined) {
    return <Blank picker={picker}>{problem ?? (threads && "No threads yet. A run appears here as it starts.")}</Blank>;
  }
  const running = isRunning(threads ?? [], threadId);
  return <Thread key={threadId} {...{ source, threadId, picker, place, move, running }} />;
}

interface ThreadProps {
  source: Source;
  threadId: string;
  picker: ComponentChildren;
  place: Place;
  move: Move;
  running: boolean;
}

function Thread(props: ThreadProps) {
  const { value, problem } = useJournal(props.source, props.threadId);
  if (value?.journal.head) {
    return <Workspace {...props} loaded={value} problem={problem} running={props.running || value.running} />;
  }
  return (
    <Blank picker={props.picker}>
      {problem ?? (value ? `There is no thread "${visible(props.threadId)}".` : "Reading…")}
    </Blank>
  );
}

function Blank({ picker, children }: { picker: ComponentChildren; children: ComponentChildren }) {
  return (
    <>
      <Header picker={picker} />
      <Empty>{children}</Empty>
    </>
  );
}

const TABS = { Step: StepView, Conversation, Request, State, Files, Waterfall };

/** The side panels become tabs where the window has no room for them. */
function Workspace(props: ThreadProps & { loaded: { journal: Journal }; problem?: string }) {
  const { source, loaded, place, move, running, problem } = props;
  const [failure, setFailure] = useState<string>();
  const report = (error: unknown) => setFailure(visible(messageOf(error)));
  const reading = useOpened(loaded, { place, move, running, report, actions: source.actions });
  const width = useWidth();
  const [hasList, hasOverview] = [width >= 760, width >= 1120];
  const tabs = Object.entries({
    ...(!hasList && { List: StepList }),
    ...TABS,
    ...(!hasOverview && { Graph: Overview }),
  });
  const [tab, View] = tabs.find(([name]) => name === place.tab) ?? ["Step", StepView];
  useKeys(
    reading,
    tabs.map(([name]) => name),
  );
  const sought = useMemo(() => patternOf(place.search), [place.search]);
  const lost = place.step !== undefined && reading.following;
  return (
    <ReadingContext.Provider value={reading}>
      <Header picker={props.picker}>
        <ThreadFacts />
      </Header>
      {problem && <Notice tone="failed">{problem}</Notice>}
      {failure && (
        <Notice tone="failed">
          {failure}
          <Button onClick={() => setFailure(undefined)}>Dismiss</Button>
        </Notice>
      )}
      {lost && <Notice tone="paused">This thread has no step @{visible(place.step)}. It may have been pruned.</Notice>}
      <div class="workspace">
        {hasList && (
          <nav class="side list" aria-label="Steps">
            <Contained resetBy={reading.scene}>
              <StepList />
            </Contained>
          </nav>
        )}
        <main>
          <StepHeading />
          <div class="tabs" role="tablist">
            {tabs.map(([name]) => (
              <button
                type="button"
                role="tab"
                key={name}
                aria-selected={name === tab}
                onClick={() => move({ tab: name })}
              >
                {name}
              </button>
            ))}
          </div>
          <div key={tab} class="panel" role="tabpanel" aria-label={tab}>
            <Contained resetBy={reading.scene}>
              <Sought.Provider value={sought}>
                <View />
              </Sought.Provider>
            </Contained>
          </div>
        </main>
        {hasOverview && (
          <aside class="side overview">
            <Contained resetBy={reading.scene}>
              <Overview />
            </Contained>
          </aside>
        )}
      </div>
      <Scrubber live={source.live} />
    </ReadingContext.Provider>
  );
}

/** State can hold anything under a familiar key. If a view cannot draw it, the rest of the page goes on. */
function Contained({ children, resetBy }: { children: ComponentChildren; resetBy: unknown }) {
  const [error, reset] = useErrorBoundary();
  useEffect(() => error && reset(), [resetBy]);
  return error ? (
    <Empty>This view cannot show the step ({visible(error)}). The State tab has its data.</Empty>
  ) : (
    children
  );
}

function useWidth(): number {
  const [width, setWidth] = useState(innerWidth);
  useEffect(() => {
    const onResize = () => setWidth(innerWidth);
    addEventListener("resize", onResize);
    return () => removeEventListener("resize", onResize);
  }, []);
  return width;
}
