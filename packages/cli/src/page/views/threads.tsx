import { useState } from "preact/hooks";
import type { ListedThread } from "../../viewer/protocol.js";
import { Empty, Some } from "../parts/basics.js";
import { Icon } from "../parts/icon.js";
import { linkTo } from "../place.js";
import { visible, when } from "../read/words.js";
import type { Source } from "../source.js";

interface ThreadPickerProps {
  source: Source;
  threads: readonly ListedThread[];
  current?: string;
}

export function ThreadPicker({ source, threads, current }: ThreadPickerProps) {
  const [filter, setFilter] = useState("");
  const matching = threads.filter(({ threadId }) => threadId.toLowerCase().includes(filter.trim().toLowerCase()));
  const close = () => document.getElementById("threads")?.hidePopover();
  return (
    <>
      <button type="button" class="button picker" popovertarget="threads" title="Threads (t)">
        <span class="hint roomy">{visible(source.title)} /</span>
        <b>{visible(current ?? "Threads")}</b>
        <Icon name="down" />
      </button>
      <nav id="threads" popover="auto" aria-label="Threads">
        <input
          type="search"
          placeholder="Find a thread"
          aria-label="Find a thread"
          autofocus
          onInput={(event) => setFilter(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && document.querySelector<HTMLElement>("#threads a")?.click()}
        />
        <Some items={matching} size={30}>
          {({ threadId, updatedAt, running }) => (
            <a key={threadId} href={linkTo({ thread: threadId })} aria-current={threadId === current} onClick={close}>
              <b>{visible(threadId)}</b>
              {running && <span class="chip status running">running</span>}
              <span class="hint">{source.live && when(updatedAt)}</span>
            </a>
          )}
        </Some>
        {matching.length === 0 && <Empty>No thread matches.</Empty>}
      </nav>
    </>
  );
}
