/** Events that are made as they are read, until `hurry`. A reader that has gone cannot be told from a slow one. */
export class Paced<Event, Result> {
  private readonly left = new AbortController();
  private readonly events: AsyncGenerator<Event, Result | undefined>;
  private readonly unread: Promise<IteratorResult<Event, Result | undefined>>[] = [];

  /** `start` is given a signal that fires when the reader leaves. */
  constructor(start: (left: AbortSignal) => AsyncGenerator<Event, Result>) {
    this.events = start(this.left.signal);
  }

  /** Every event, and then the result. */
  async *read(): AsyncGenerator<Event | Result, void> {
    try {
      for (let done = false; !done; ) {
        const next = await (this.unread.shift() ?? this.events.next());
        done = next.done === true;
        yield next.value as Event | Result;
      }
    } finally {
      this.left.abort();
      await this.events.return(undefined);
    }
  }

  /** Makes the remaining events without waiting for the reader, who finds them in order, a failure too. */
  async hurry(): Promise<void> {
    for (;;) {
      const next = this.events.next();
      this.unread.push(next);
      if ((await next.catch(() => ({ done: true }))).done) return;
    }
  }
}
