import { Journal } from "glassgraph/graph";
import type { Actions, Boot, ListedThread, ThreadGist } from "../viewer/protocol.js";

/** Where the page gets its threads: from the server, or from itself in an export. */
export interface Source {
  readonly title: string;
  /** Whether the threads can change. */
  readonly live: boolean;
  readonly actions?: Actions;
  threads(): Promise<ListedThread[]>;
  gist?(threadId: string): Promise<ThreadGist>;
  /** A thread as it stands. Given the journal that an earlier call returned, it adds only what is new to that one. */
  read(threadId: string, known?: Journal): Promise<Journal>;
}

export function sourceOf(boot: Boot): Source {
  if (boot.kind === "export") {
    return {
      title: "Exported thread",
      live: false,
      threads: async () => [{ threadId: boot.threadId, updatedAt: 0, running: false }],
      read: async (threadId) => loaded(new Journal(threadId), threadId === boot.threadId ? boot.frames : []),
    };
  }
  const actions: Actions = {
    resume: (body) => ask("resume", body),
    fork: (body) => ask("fork", body),
    replay: (body) => ask("replay", body),
  };
  return {
    title: boot.title,
    live: true,
    actions: boot.canRun ? actions : undefined,
    threads: () => ask("threads"),
    gist: (thread) => ask(`gist?${new URLSearchParams({ thread })}`),
    async read(thread, known) {
      const query = new URLSearchParams({ thread, epoch: known?.epoch ?? "", from: `${known?.frames.count ?? 0}` });
      const [epoch = "", ...frames] = (await (await request(`frames?${query}`)).text()).split("\n");
      return loaded(known?.epoch === epoch ? known : new Journal(thread, epoch), frames);
    },
  };
}

function loaded(journal: Journal, frames: readonly string[]): Journal {
  journal.load(frames);
  return journal;
}

async function ask<Answer>(path: string, body?: object): Promise<Answer> {
  return (await request(path, body)).json();
}

async function request(path: string, body?: object): Promise<Response> {
  const response = await fetch(`/api/${path}`, {
    headers: { Authorization: `Bearer ${new URLSearchParams(location.search).get("token")}` },
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  }).catch((cause) => {
    throw new Error("The viewer's server does not answer. Is `glassgraph view` still running?", { cause });
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}
