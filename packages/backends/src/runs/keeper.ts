import { type JournalWriter, type RunConfig, type Saver, ThreadBusyError } from "glassgraph/graph";
import { isActive, type RunRecord } from "./record.js";

/** The part of a run's config that may hold secrets, and so is never stored. */
export type Unstored = Pick<RunConfig, "context" | "configurable">;

const ASK_AGAIN_MS = 1000;

/**
 * Keeps what is never stored of runs, until they end. It holds the lease on an empty thread of its own name, so
 * that other processes can tell that it is there, and leave those runs to it.
 */
export class Keeper {
  readonly name = `keeper-${crypto.randomUUID()}`;
  private readonly kept = new Map<string, Unstored>();
  private lease?: Promise<JournalWriter>;
  private readonly others = new Map<string, Promise<boolean>>();

  constructor(private readonly saver: Saver) {}

  get(id: string): Unstored | undefined {
    return this.kept.get(id);
  }

  /** Keeps `given` for a run that is to go on, and forgets a run that has ended. */
  note(run: RunRecord, given?: Unstored): void {
    if (given && isActive(run)) this.kept.set(run.id, given);
    else if (!isActive(run) && run.status !== "interrupted") this.kept.delete(run.id);
  }

  async announce(): Promise<void> {
    this.lease ??= this.saver.write(this.name).catch((error) => {
      this.lease = undefined;
      throw error;
    });
    await this.lease;
  }

  /** Whether the keeper of that name is another, and still there. */
  async isElsewhere(name = this.name): Promise<boolean> {
    if (name === this.name) return false;
    if (!this.others.has(name)) {
      this.others.set(name, this.isHeld(name));
      setTimeout(() => this.others.delete(name), ASK_AGAIN_MS).unref();
    }
    return (await this.others.get(name)) ?? false;
  }

  async close(): Promise<void> {
    // A lease that cannot be given back expires.
    await this.lease?.then((writer) => writer.close()).catch(() => {});
  }

  private async isHeld(name: string): Promise<boolean> {
    const writer = await writeIfFree(this.saver, name);
    await writer?.close();
    return !writer;
  }
}

/** A thread's writer, or nothing if another holds it. */
export function writeIfFree(saver: Saver, threadId: string): Promise<JournalWriter | undefined> {
  return saver.write(threadId).catch((error) => {
    if (error instanceof ThreadBusyError) return undefined;
    throw error;
  });
}
