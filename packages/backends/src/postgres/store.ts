import { BaseStore, checkOptions, type StoreDriver, type StoreRow } from "glassgraph/graph";
import { Connection, digest, POSTGRES_OPTIONS, type PostgresOptions } from "./connection.js";

/** A store in Postgres. It can share a pool and a schema with a `PostgresSaver`. */
export class PostgresStore extends BaseStore {
  private readonly db: Connection;

  constructor(options: PostgresOptions) {
    checkOptions("PostgresStore", options, POSTGRES_OPTIONS);
    const db = new Connection(options);
    super(new PostgresDriver(db));
    this.db = db;
  }

  static fromConnString(connectionString: string, options?: PostgresOptions): PostgresStore {
    return new PostgresStore({ ...options, connectionString });
  }

  /** Connects and makes the tables now, and not on first use. */
  setup(): Promise<void> {
    return this.db.setup();
  }
}

// An index entry holds about 2,700 bytes, and a path and key may be longer. So an item is found by
// their digest (`id`), and ordered by their first bytes (`place`).
const idOf = (path: string, key: string) => digest(`${path}\0${key}`);
const placeOf = (text: string) => Buffer.from(text).subarray(0, 2000);

const ROW = 'path, key, value, version, created_at AS "createdAt", updated_at AS "updatedAt"';
/** The places that start with $1. No UTF-8 text holds the byte FF. */
const FROM_PLACE = "place >= $1 AND place < $1 || decode('ff', 'hex')";

class PostgresDriver implements StoreDriver {
  private readonly items: string;

  constructor(private readonly db: Connection) {
    this.items = `${db.schema}.items`;
  }

  async get(path: string, key: string) {
    return (await this.db.read<StoreRow>(`SELECT ${ROW} FROM ${this.items} WHERE id = $1`, [idOf(path, key)]))[0];
  }

  put({ path, key, version, createdAt, updatedAt, value }: StoreRow, expected?: string | null) {
    const changed = [idOf(path, key), version, updatedAt, value];
    const set = "SET version = $2, updated_at = $3, value = $4";
    if (typeof expected === "string")
      return this.swap(`UPDATE ${this.items} ${set} WHERE id = $1 AND version = $5`, [...changed, expected]);
    const insert = `INSERT INTO ${this.items} VALUES ($1, $5, $6, $7, $2, $8, $3, $4) ON CONFLICT (id)`;
    const values = [...changed, placeOf(`${path}\0${key}`), path, key, createdAt];
    if (expected === null) return this.swap(`${insert} DO NOTHING`, values);
    return this.db.write(`${insert} DO UPDATE ${set}`, values).then(() => true);
  }

  delete(path: string, key: string, expected?: string) {
    const remove = `DELETE FROM ${this.items} WHERE id = $1 AND version = coalesce($2, version)`;
    return this.swap(remove, [idOf(path, key), expected]);
  }

  scan(prefix: string, limit: number, offset: number) {
    const query = `SELECT ${ROW} FROM ${this.items} WHERE ${FROM_PLACE} AND starts_with(path, $2)
      ORDER BY place, path, key LIMIT $3 OFFSET $4`;
    return this.db.read<StoreRow>(query, [placeOf(prefix), prefix, limit, offset]);
  }

  async keys(path: string, prefix: string) {
    const query = `SELECT key FROM ${this.items} WHERE ${FROM_PLACE} AND path = $2 AND starts_with(key, $3) ORDER BY key`;
    return (await this.db.read<StoreRow>(query, [placeOf(`${path}\0${prefix}`), path, prefix])).map(({ key }) => key);
  }

  async paths(prefix: string) {
    const query = `SELECT DISTINCT path FROM ${this.items} WHERE ${FROM_PLACE} AND starts_with(path, $2) ORDER BY path`;
    return (await this.db.read<StoreRow>(query, [placeOf(prefix), prefix])).map(({ path }) => path);
  }

  close() {
    return this.db.close();
  }

  private async swap(statement: string, values: unknown[]): Promise<boolean> {
    return (await this.db.writeOnce(`${statement} RETURNING 1`, values)).length > 0;
  }
}
