import type { EffectSpec } from "../effects/effect.js";
import { ThreadAccessError } from "../errors.js";
import type { CheckpointEntry } from "../journal/entries.js";
import type { Journal } from "../journal/journal.js";
import { Saver } from "../journal/saver.js";
import type { JournalWriter } from "../journal/writer.js";
import { Turns } from "../subgraphs/members.js";
import { seal } from "../values/seal.js";
import { forwardAbort } from "../waiting.js";
import type { RunnableGraph } from "./compiled.js";
import { type RunConfig, threadIdOf, userOf } from "./config.js";
import type { Outcome } from "./loop.js";
import type { Run } from "./run.js";
import type { Scope } from "./scope.js";

/** Stands in for the outside world, and for the loop of each subgraph, during a replay. */
export interface Replayer {
  effect<T>(scope: Scope, spec: EffectSpec<T>, work: () => T | Promise<T>): Promise<T>;
  question(scope: Scope, key: string, value: unknown): void;
  subgraph(run: Run, input: unknown): Promise<Outcome>;
}

/** What one call of a root graph shares with all its subgraphs. */
export class Session {
  readonly stopper = new AbortController();
  journal?: Journal;
  writer?: JournalWriter;
  saver?: Saver;
  replayer?: Replayer;
  user?: string;
  /** The answers that this call brought and that no node has taken yet, by interrupt id. */
  answers?: Map<string, unknown>;
  /** Why an answer was not taken. The call ends with it once its step has settled. */
  refusal?: Error;
  /** The last inbox item that a node of the current step has read. */
  inboxRead?: number;
  readonly turns = new Turns();
  /** The ids of the messages that the `messages` stream has shown. */
  readonly shown = new Set<string>();
  lastTaskId = 0;
  /** Set once the call has returned. What its nodes left running is then outside any graph. */
  ended = false;
  private metadata?: Record<string, unknown>;

  constructor(readonly config: RunConfig) {
    this.user = userOf(config);
  }

  /** Runs `work` while holding the thread, if the graph has a checkpointer. */
  async hold<T>(graph: RunnableGraph, work: () => Promise<T>): Promise<T> {
    const { signal, onBusy } = this.config;
    signal?.throwIfAborted();
    const stopListening = forwardAbort(signal, this.stopper);
    try {
      if (graph.checkpointer instanceof Saver) {
        this.saver = graph.checkpointer;
        this.metadata = this.config.metadata && seal(this.config.metadata, "metadata", true);
        this.writer = await this.saver.write(threadIdOf(this.config), { onBusy, signal: this.stopper.signal });
        this.writer.onFailure = (error) => this.stopper.abort(error);
        this.open(this.writer.journal);
      }
      const result = await work().finally(() => this.writer?.catchUp());
      await this.writer?.flush();
      await this.writer?.close();
      this.ended = true;
      return result;
    } catch (error) {
      await this.writer?.close().catch(() => {});
      throw error;
    } finally {
      stopListening();
    }
  }

  open(journal: Journal): void {
    checkUser(journal, this.user);
    this.journal = journal;
    if (this.user !== undefined && journal.user === undefined) this.writer?.add({ type: "user", user: this.user });
    this.user ??= journal.user;
  }

  /** What the next root checkpoint records on the call's behalf. */
  takeNotes(source: CheckpointEntry["source"]): Pick<CheckpointEntry, "metadata" | "inbox"> | undefined {
    const { metadata, inboxRead } = this;
    if (metadata === undefined && inboxRead === undefined) return undefined;
    this.metadata = this.inboxRead = undefined;
    return { metadata, inbox: source === "loop" ? inboxRead : undefined };
  }

  /** Whether the thread's inbox holds items that no node has read. */
  async hasMail(): Promise<boolean> {
    if (!this.journal || !this.saver) return false;
    const after = this.inboxRead ?? this.journal.inboxCursor;
    return (await this.saver.driver.inbox(this.journal.threadId, after)).length > 0;
  }
}

export function checkUser(journal: Journal, user: string | undefined): void {
  if (user === undefined || journal.user === undefined || user === journal.user) return;
  throw new ThreadAccessError(`The thread "${journal.threadId}" belongs to another user, not to "${user}".`);
}
