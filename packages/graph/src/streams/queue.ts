import { InvalidOptionError } from "../errors.js";
import { suggest } from "../names.js";

const MODES = [
  "updates",
  "values",
  "messages",
  "custom",
  "tasks",
  "tools",
  "provider",
  "checkpoints",
  "debug",
] as const;
export type StreamMode = (typeof MODES)[number];

/** These tell what happens inside a step, so they come from subgraphs whether or not `subgraphs` is set. */
const FROM_ANY_DEPTH: readonly StreamMode[] = ["messages", "custom", "tools", "provider"];

/** How many chunks may wait for the reader before a writer that awaits is held. */
const BACKLOG = 64;

/** Carries chunks from a run to its one reader. The run goes no faster than the reader. */
export class ChunkQueue {
  private readonly modes: readonly StreamMode[];
  private readonly labelled: boolean;
  private chunks: unknown[] = [];
  private wakeReader?: () => void;
  private caughtUp?: { promise: Promise<void>; resolve: () => void };
  private holds = true;
  private closed = false;

  constructor(
    mode: StreamMode | readonly StreamMode[] = "updates",
    private readonly subgraphs = false,
    /** How deep in other graphs the streamed one is. */
    private readonly depth = 0,
  ) {
    this.labelled = Array.isArray(mode);
    this.modes = [mode].flat();
    const unknown = this.modes.find((name) => !MODES.includes(name));
    if (unknown) throw new InvalidOptionError(`There is no stream mode "${unknown}". ${suggest(unknown, MODES)}`);
  }

  wants(mode: StreamMode, namespace: readonly string[]): boolean {
    return (
      this.modes.includes(mode) && (namespace.length === this.depth || this.subgraphs || FROM_ANY_DEPTH.includes(mode))
    );
  }

  /** Queues a chunk, if it is wanted. Gives a promise when the reader has fallen behind. */
  push(mode: StreamMode, namespace: readonly string[], chunk: unknown): Promise<void> | undefined {
    if (this.closed || !this.wants(mode, namespace)) return undefined;
    const path = this.depth > 0 ? namespace.slice(this.depth) : namespace;
    if (this.subgraphs) this.chunks.push(this.labelled ? [path, mode, chunk] : [path, chunk]);
    else this.chunks.push(this.labelled ? [mode, chunk] : chunk);
    this.wakeReader?.();
    this.wakeReader = undefined;
    return this.chunks.length > BACKLOG ? this.drained() : undefined;
  }

  /** Resolves when the reader has taken every chunk and asks for more. */
  drained(): Promise<void> | undefined {
    if (!this.holds || this.wakeReader) return undefined;
    if (!this.caughtUp) {
      let resolve = () => {};
      this.caughtUp = { promise: new Promise((settle) => (resolve = settle)), resolve };
    }
    return this.caughtUp.promise;
  }

  /** Stops holding the run back, so that an aborted one can end whether or not the reader comes back. */
  letGo(): void {
    this.holds = false;
    this.caughtUp?.resolve();
  }

  private close(): void {
    this.closed = true;
    this.wakeReader?.();
    this.letGo();
  }

  /** Starts `run` at the first read and yields its chunks. Leaving early aborts it and waits for its end. */
  read(run: (left: AbortSignal) => Promise<unknown>): AsyncGenerator<unknown, void> {
    const reader = new AbortController();
    const chunks = this.chunksOf(() => run(reader.signal), reader);
    // A generator's own return() would queue behind a next() that is still waiting for a chunk.
    const finish = chunks.return.bind(chunks);
    chunks.return = (value) => {
      reader.abort();
      return finish(value);
    };
    return chunks;
  }

  private async *chunksOf(run: () => Promise<unknown>, reader: AbortController): AsyncGenerator<unknown, void> {
    const running = run().finally(() => this.close());
    const ended = running.catch(() => {});
    try {
      while (this.chunks.length > 0 || !this.closed) {
        for (const chunk of this.chunks.splice(0)) yield chunk;
        if (this.chunks.length > 0 || this.closed) continue;
        this.caughtUp?.resolve();
        this.caughtUp = undefined;
        await new Promise<void>((resolve) => (this.wakeReader = resolve));
      }
      if (!reader.signal.aborted) await running;
    } finally {
      reader.abort();
      await ended;
    }
  }
}
