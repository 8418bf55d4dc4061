import { BaseStore, checkOptions, type StoreDriver, type StoreRow } from "glassgraph/graph";
import { Database, type SqliteOptions } from "./database.js";

/** A store in a SQLite file. It can be the same file as a `SqliteSaver`'s. */
export class SqliteStore extends BaseStore {
  constructor(
    readonly path: string,
    options: SqliteOptions = {},
  ) {
    checkOptions("SqliteStore", options, ["readOnly"]);
    super(new SqliteDriver(new Database(path, options)));
  }

  static fromConnString(path: string, options?: SqliteOptions): SqliteStore {
    return new SqliteStore(path, options);
  }
}

const ROW = "path, key, value, version, created_at AS createdAt, updated_at AS updatedAt";

/** True where `column` starts with `@prefix`, as a range that the index serves. No UTF-8 text holds the byte FF. */
const startsWith = (column: string) => `${column} >= @prefix AND ${column} < @prefix || CAST(x'ff' AS TEXT)`;

class SqliteDriver implements StoreDriver {
  constructor(private readonly db: Database) {}

  get(path: string, key: string) {
    return this.db.read(() =>
      this.db.sql<StoreRow>(`SELECT ${ROW} FROM items WHERE path = ? AND key = ?`).get(path, key),
    );
  }

  put(row: StoreRow, expected?: string | null) {
    const upsert = `INSERT INTO items VALUES (@path, @key, @version, @createdAt, @updatedAt, @value)
      ON CONFLICT (path, key) DO UPDATE SET version = @version, updated_at = @updatedAt, value = @value`;
    return this.ifCurrent(row.path, row.key, expected, () => this.db.sql(upsert).run(row).changes);
  }

  delete(path: string, key: string, expected?: string) {
    return this.ifCurrent(
      path,
      key,
      expected,
      () => this.db.sql("DELETE FROM items WHERE path = ? AND key = ?").run(path, key).changes,
    );
  }

  scan(prefix: string, limit: number, offset: number) {
    const query = `SELECT ${ROW} FROM items WHERE ${startsWith("path")} ORDER BY path, key LIMIT @limit OFFSET @offset`;
    return this.db.read(() => this.db.sql<StoreRow>(query).all({ prefix, limit, offset }));
  }

  keys(path: string, prefix: string) {
    const query = `SELECT key FROM items WHERE path = @path AND ${startsWith("key")} ORDER BY key`;
    return this.db.read(() => this.db.sql<string>(query).pluck().all({ path, prefix }));
  }

  paths(prefix: string) {
    const query = `SELECT DISTINCT path FROM items WHERE ${startsWith("path")} ORDER BY path`;
    return this.db.read(() => this.db.sql<string>(query).pluck().all({ prefix }));
  }

  close() {
    this.db.close();
  }

  private ifCurrent(
    path: string,
    key: string,
    expected: string | null | undefined,
    change: () => number,
  ): Promise<boolean> {
    const current = () =>
      this.db.sql<string>("SELECT version FROM items WHERE path = ? AND key = ?").pluck().get(path, key) ?? null;
    return this.db.write(() => (expected === undefined || expected === current()) && change() > 0, true);
  }
}
