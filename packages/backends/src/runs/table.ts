import { decodeValue, encodeValue, NotFoundError, type Saver, type SaverDriver, seal } from "glassgraph/graph";
import { PostgresDriver } from "../postgres/saver.js";
import { Database } from "../sqlite/database.js";
import { SqliteDriver } from "../sqlite/saver.js";
import { phaseOf, type RunRecord } from "./record.js";

/** A database that speaks the SQL which SQLite and Postgres have in common. */
interface Sql {
  read<Row>(text: string, values?: unknown[]): Promise<Row[]>;
  write<Row>(text: string, values: unknown[]): Promise<Row[]>;
}

export type Change = (run: RunRecord) => RunRecord | undefined | Promise<RunRecord | undefined>;

const tables = new WeakMap<SaverDriver, RunTable>();

/** The records of runs, in the same database as their threads. For any other saver they are in memory. */
export class RunTable {
  /** The work that this process is doing on these runs, a promise for each thread. */
  readonly underWay = new Set<Promise<void>>();
  private readonly watchers = new Map<string, Set<() => void>>();

  private constructor(
    private readonly sql: Sql,
    private readonly name: string,
  ) {}

  static of({ driver }: Saver): RunTable {
    const table = tables.get(driver) ?? RunTable.open(driver);
    tables.set(driver, table);
    return table;
  }

  private static open(driver: SaverDriver): RunTable {
    if (driver instanceof PostgresDriver) return new RunTable(driver.db, `${driver.db.schema}.runs`);
    return new RunTable(sqlOf(driver instanceof SqliteDriver ? driver.db : new Database(":memory:")), "runs");
  }

  /** Stores a run, unless one has its id. Says if it did. */
  async add(run: RunRecord): Promise<boolean> {
    const insert = `INSERT INTO ${this.name} (id, phase, version, body, thread, graph) VALUES ($1, $2, $3, $4, $5, $6)
      ON CONFLICT DO NOTHING RETURNING 1`;
    return (await this.sql.write(insert, [...columnsOf(run), run.threadId, run.graph])).length > 0;
  }

  async get(id: string): Promise<RunRecord> {
    return toRecord(await this.row(id));
  }

  /** A thread's runs, oldest first. */
  async list(threadId: string): Promise<RunRecord[]> {
    const query = `SELECT body FROM ${this.name} WHERE thread = $1 ORDER BY seq`;
    return (await this.sql.read<Row>(query, [threadId])).map(toRecord);
  }

  /** The run whose turn it is on a thread. */
  async next(threadId: string): Promise<RunRecord | undefined> {
    const query = `SELECT body FROM ${this.name} WHERE thread = $1 AND phase <> 'over' ORDER BY seq LIMIT 1`;
    return (await this.sql.read<Row>(query, [threadId])).map(toRecord)[0];
  }

  /** A query for the `thread` and `graph` of each run whose turn it is, and which needs a worker. */
  get dueQuery(): string {
    return `SELECT thread, graph, seq FROM ${this.name} AS run WHERE phase <> 'over' AND phase <> 'paused' AND NOT EXISTS (
      SELECT 1 FROM ${this.name} WHERE thread = run.thread AND phase <> 'over' AND seq < run.seq)`;
  }

  due(): Promise<{ thread: string; graph: string }[]> {
    return this.sql.read(`${this.dueQuery} ORDER BY seq`);
  }

  /** Stores what `change` makes of a run, trying again if another got in between. Gives the run as it then is. */
  async update(id: string, change: Change): Promise<RunRecord> {
    const swap = `UPDATE ${this.name} SET phase = $2, version = $3, body = $4 WHERE id = $1 AND version IN ($3, $5) RETURNING 1`;
    for (;;) {
      const row = await this.row(id);
      const old = toRecord(row);
      const changed = await change(old);
      if (!changed) return old;
      const run = changed === old ? old : { ...changed, updatedAt: new Date() };
      if ((await this.sql.write(swap, [...columnsOf(run), row.version])).length === 0) continue;
      for (const wake of this.watchers.get(id) ?? []) wake();
      return run;
    }
  }

  /** Yields a run at once, whenever this process changes it, and at least every `ms`, until `signal` fires. */
  async *watch(id: string, ms: number, signal?: AbortSignal): AsyncGenerator<RunRecord, never> {
    let wake = () => {};
    const watcher = () => wake();
    const watchers = this.watchers.get(id) ?? new Set();
    this.watchers.set(id, watchers.add(watcher));
    signal?.addEventListener("abort", watcher);
    let timer: NodeJS.Timeout | undefined;
    try {
      for (let pause = ms / 8; ; pause = Math.min(pause * 2, ms)) {
        signal?.throwIfAborted();
        const woken = new Promise<void>((resolve) => (wake = resolve));
        yield await this.get(id);
        timer = setTimeout(watcher, pause);
        await woken;
        clearTimeout(timer);
      }
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", watcher);
      if (watchers.delete(watcher) && watchers.size === 0) this.watchers.delete(id);
    }
  }

  private async row(id: string): Promise<Row> {
    const [row] = await this.sql.read<Row>(`SELECT version, body FROM ${this.name} WHERE id = $1`, [String(id)]);
    if (row) return row;
    throw new NotFoundError(`There is no run "${id}". list(threadId) gives a thread's runs.`);
  }
}

interface Row {
  version: string;
  body: string;
}

const toRecord = ({ body }: Row) => decodeValue(JSON.parse(body)) as RunRecord;

function columnsOf(run: RunRecord): string[] {
  const present = Object.fromEntries(Object.entries(run).filter(([, value]) => value !== undefined));
  return [run.id, phaseOf(run), crypto.randomUUID(), JSON.stringify(encodeValue(seal(present, "run", true)))];
}

function sqlOf(db: Database): Sql {
  // To SQLite, `$1` is a parameter with the name "1".
  const named = (values: unknown[]) => Object.fromEntries(values.map((value, index) => [index + 1, value]));
  const all = <Row>(text: string, values: unknown[] = []) => db.sql<Row>(text).all(named(values));
  return {
    read: async (text, values) => db.read(() => all(text, values)),
    write: (text, values) => db.write(() => all(text, values), true),
  };
}
