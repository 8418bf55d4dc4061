import { useEffect, useState } from "preact/hooks";
import type { ListedThread, ThreadGist } from "../../viewer/protocol.js";
import { Empty, Some } from "../parts/basics.js";
import { Icon } from "../parts/icon.js";
import { linkTo } from "../place.js";
import { dateAndTime, visible } from "../read/words.js";
import type { Source } from "../source.js";

interface ThreadPickerProps {
  source: Source;
  threads: readonly ListedThread[];
  current?: string;
}

export function ThreadPicker({ source, threads, current }: ThreadPickerProps) {
  const [filter, setFilter] = useState("");
  const [open, setOpen] = useState(false);
  const matching = threads.filter(({ threadId }) => threadId.toLowerCase().includes(filter.trim().toLowerCase()));
  return (
    <>
      <button type="button" class="button picker" popovertarget="threads" title="Threads (t)">
        <span class="hint roomy">{visible(source.title)} /</span>
        <b>{visible(current ?? "Threads")}</b>
        <Icon name="down" />
      </button>
      <nav id="threads" popover="auto" aria-label="Threads" onToggle={(event) => setOpen(event.newState === "open")}>
        <input
          type="search"
          placeholder="Find a thread"
          aria-label="Find a thread"
          autofocus
          onInput={(event) => setFilter(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && document.querySelector<HTMLElement>("#threads a")?.click()}
        />
        <Some items={open ? matching : []} size={15}>
          {(thread) => <ThreadLink key={thread.threadId} {...{ source, thread, current }} />}
        </Some>
        {matching.length === 0 && <Empty>No thread matches.</Empty>}
      </nav>
    </>
  );
}

/** A thread is read for its title only when its line is shown. One that cannot be read says why when it is opened. */
function ThreadLink({ source, thread, current }: { source: Source; thread: ListedThread; current?: string }) {
  const { threadId, updatedAt, running } = thread;
  const [gist, setGist] = useState<ThreadGist>();
  useEffect(() => void source.gist?.(threadId).then(setGist, () => setGist(undefined)), [updatedAt, running]);
  const status = running ? "running" : gist?.status;
  const close = () => document.getElementById("threads")?.hidePopover();
  return (
    <a href={linkTo({ thread: threadId })} aria-current={threadId === current} onClick={close}>
      <b>{visible(threadId)}</b>
      <span class={status && `chip status ${status}`}>{status}</span>
      <span class="gist hint">{visible(gist?.title ?? "")}</span>
      <span class="hint">{source.live && dateAndTime(updatedAt)}</span>
    </a>
  );
}
