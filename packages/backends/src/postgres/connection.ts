import { setTimeout as sleep } from "node:timers/promises";
import {
  FORMAT_VERSION,
  GlassgraphError,
  InvalidOptionError,
  messageOf,
  optionalPeer,
  StorageError,
} from "glassgraph/graph";
import { untilItWorks } from "../until-it-works.js";
import { createTables } from "./tables.js";

/** What Glassgraph needs of a `pg.Pool`. It is spelled out so that these types need no `pg`. */
export interface PostgresPool {
  connect(): Promise<{
    query(statement: { name?: string; text: string; values?: unknown[] }): Promise<{ rows: unknown[] }>;
    release(broken?: boolean): void;
    on(event: "error", listener: () => void): unknown;
    off(event: "error", listener: () => void): unknown;
  }>;
  end(): Promise<void>;
}

export interface PostgresOptions {
  /** A `postgres://` URL. Give this or `pool`. */
  connectionString?: string | undefined;
  /** A `pg.Pool` of your own. `close` leaves it open. */
  pool?: PostgresPool;
  /** Where the tables are. Default: the URL's `schema` parameter, or `"glassgraph"`. */
  schema?: string;
  /** Makes no table and refuses every write. */
  readOnly?: boolean;
}

export const POSTGRES_OPTIONS = ["connectionString", "pool", "schema", "readOnly"];

/** How long a statement waits for a server that has gone away. */
const OUTAGE_MS = 30_000;
const CONNECT_MS = 10_000;
const ignore = () => {};

/** A pool and a schema. It connects on first use, rides out a restart, and its errors never hold the password. */
export class Connection {
  readonly schemaName: string;
  /** The schema as SQL names it. */
  readonly schema: string;
  private readonly label: string;
  private opening?: Promise<PostgresPool>;
  private reached = false;
  private closed = false;
  private readonly names = new Map<string, string>();

  constructor(private readonly options: PostgresOptions) {
    const { connectionString, pool } = options;
    if (pool ? connectionString !== undefined || typeof pool.connect !== "function" : !isUrl(connectionString)) {
      throw new InvalidOptionError("Give either connectionString, a postgres:// URL, or pool, a pg.Pool.");
    }
    const url = connectionString === undefined ? undefined : parseUrl(connectionString);
    this.schemaName = options.schema ?? url?.searchParams.get("schema") ?? "glassgraph";
    if (!/^[\w-]{1,40}$/.test(this.schemaName))
      throw new InvalidOptionError('A schema name is 1 to 40 letters, digits, "_" and "-".');
    this.schema = `"${this.schemaName}"`;
    this.label = `${url ? `${url.host}${url.pathname}` : "of the given pool"} (schema ${this.schemaName})`;
  }

  async read<Row>(text: string, values: unknown[] = []): Promise<Row[]> {
    await this.setup();
    return this.send(text, values, true);
  }

  /** A write that is safe to send twice, as it is when the connection breaks under it. */
  async write<Row>(text: string, values: unknown[] = []): Promise<Row[]> {
    this.checkWritable();
    return this.read(text, values);
  }

  /** A write that fails if the connection breaks under it, since it may have taken place. */
  async writeOnce<Row>(text: string, values: unknown[]): Promise<Row[]> {
    this.checkWritable();
    await this.setup();
    return this.send(text, values, false);
  }

  /** Makes the tables, unless they exist. */
  readonly setup = untilItWorks(() => this.prepare());

  pool(): Promise<PostgresPool> {
    this.opening ??= this.open();
    return this.opening;
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    if (!this.options.pool) await this.opening?.then((pool) => pool.end(), ignore);
  }

  private async open(): Promise<PostgresPool> {
    if (this.options.pool) return this.options.pool;
    const { default: pg } = await optionalPeer("pg", import("pg"));
    const connectionString = this.options.connectionString?.trim();
    const pool = new pg.Pool({
      connectionString,
      allowExitOnIdle: true,
      keepAlive: true,
      keepAliveInitialDelayMillis: CONNECT_MS,
      Client: withConnectLimit(pg.Client),
    });
    // The pool drops a broken connection by itself, and whoever uses one gets the error.
    return pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
  }

  private async prepare(): Promise<void> {
    const inspect = `SELECT current_setting('server_encoding') AS encoding, to_regnamespace($1) IS NULL AS missing,
      EXISTS (SELECT FROM pg_class WHERE relnamespace = to_regnamespace($1) AND relname = 'glassgraph') AS ours`;
    const look = async () =>
      (await this.send<{ encoding: string; missing: boolean; ours: boolean }>(inspect, [this.schema], true))[0];
    const found = await look();
    if (found?.encoding !== "UTF8") throw this.failure(`its encoding is ${found?.encoding}, and UTF8 is needed`);
    if (!found.ours) {
      if (this.options.readOnly) throw this.failure("it has no Glassgraph tables");
      await this.send(createTables(this.schema, found.missing), undefined, true).catch(async (error) => {
        // Another process may have made them first.
        if (!(await look())?.ours) throw error;
      });
    }
    const [row] = await this.send<{ format: number }>(`SELECT format FROM ${this.schema}.glassgraph`, [], true);
    if (row && row.format > FORMAT_VERSION)
      throw this.failure(`it has format ${row.format}, newer than format ${FORMAT_VERSION}. Upgrade Glassgraph`);
    this.reached = true;
  }

  private async send<Row>(text: string, values: unknown[] | undefined, repeatable: boolean): Promise<Row[]> {
    for (let pause = 20, waited = 0; ; pause = Math.min(pause * 2, 500)) {
      if (this.closed) throw this.failure("it has been closed");
      const started = Date.now();
      let sent = false;
      try {
        const client = await (await this.pool()).connect();
        sent = true;
        return (await ask(client, { name: values && this.nameOf(text), text, values })) as Row[];
      } catch (error) {
        if (error instanceof GlassgraphError) throw error;
        const again = this.reached && isOutage(error) && (repeatable || !sent) && waited < OUTAGE_MS;
        if (!again) throw this.failure(explain(error), error);
      }
      await sleep(pause);
      // Capped, so that a process that was frozen does not take its own absence for the server's.
      waited += Math.min(Date.now() - started, CONNECT_MS);
    }
  }

  /** Statements are prepared under a digest of their text, since several savers may share a pool. */
  private nameOf(text: string): string {
    const name = this.names.get(text) ?? digest(text).toString("base64url");
    this.names.set(text, name);
    return name;
  }

  private checkWritable(): void {
    if (this.options.readOnly) throw this.failure("it was opened read-only");
  }

  private failure(reason: string, cause?: unknown): StorageError {
    return new StorageError(`Cannot use the Postgres database ${this.label}: ${reason}.`, { cause });
  }
}

export const digest = (data: string | Buffer): Buffer =>
  process.getBuiltinModule("node:crypto").createHash("sha256").update(data).digest();

type Client = Awaited<ReturnType<PostgresPool["connect"]>>;

async function ask(client: Client, statement: Parameters<Client["query"]>[0]): Promise<unknown[]> {
  let broken = false;
  client.on("error", ignore);
  try {
    return (await client.query(statement)).rows;
  } catch (error) {
    broken = isOutage(error);
    throw error;
  } finally {
    client.off("error", ignore);
    client.release(broken);
  }
}

/** Limits the time to connect. The pool's own option would limit the wait for a free connection too. */
function withConnectLimit(Base: typeof import("pg").Client) {
  return class extends Base {
    constructor(config?: import("pg").ClientConfig) {
      super({ ...config, connectionTimeoutMillis: CONNECT_MS });
    }
  };
}

const isUrl = (text: unknown) => typeof text === "string" && /^\s*postgres(ql)?:\/\//.test(text);

function parseUrl(text: string): URL {
  // A URL for a socket has a user but no host, which `URL` refuses. Its own error would quote the password.
  const whole = text.trim().replace("@/", "@localhost/");
  if (URL.canParse(whole) && !/^[^?]*#|^\w+:\/\/[^/@]*\/[^?]*@/.test(whole)) return new URL(whole);
  throw new InvalidOptionError('The Postgres URL is malformed. Percent-encode any "/", "#" or "?" in its password.');
}

/** True if the server or the way to it is down, and false if the server refused the statement. */
function isOutage(error: unknown): boolean {
  const { code = "", severity } = Object(error);
  // The server's own errors have a severity. These codes mean a lost connection, a shutdown, or too many clients.
  if (severity) return /^(08|57P0[1-35]|53300)/.test(code);
  const fromSocket = /^E[A-Z_]+$/.test(code) && !code.startsWith("ERR_");
  return fromSocket || /terminated|not queryable|timeout/i.test(messageOf(error));
}

function explain(error: unknown): string {
  const { code } = Object(error);
  const message = messageOf(error) || String(code);
  if (code === "42P07") return `${message}. Choose a schema of its own for Glassgraph`;
  return isOutage(error) ? `the server cannot be reached (${message})` : message;
}
