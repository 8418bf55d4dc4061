import { FORMAT_VERSION } from "glassgraph/graph";

/**
 * Makes the tables in `schema`, a quoted name. It is one message to the server and so one transaction,
 * which a client that freezes cannot leave open. The lock lines up processes that start together.
 */
export const createTables = (schema: string, missing: boolean) => `
  SELECT pg_advisory_xact_lock(hashtext('glassgraph'));
  ${missing ? `CREATE SCHEMA IF NOT EXISTS ${schema};` : ""}
  CREATE TABLE ${schema}.glassgraph AS SELECT ${FORMAT_VERSION} AS format;
  CREATE TABLE ${schema}.threads (
    id bigint GENERATED ALWAYS AS IDENTITY, name text COLLATE "C" PRIMARY KEY,
    epoch uuid NOT NULL DEFAULT gen_random_uuid(),
    created_at timestamptz NOT NULL DEFAULT now(), updated_at timestamptz NOT NULL DEFAULT now(),
    lease_token text, lease_holder text, lease_until timestamptz
  ) WITH (fillfactor = 80);
  CREATE TABLE ${schema}.frames (thread bigint, seq integer, body text NOT NULL, PRIMARY KEY (thread, seq));
  CREATE TABLE ${schema}.inbox (thread text COLLATE "C", seq integer, body text NOT NULL, PRIMARY KEY (thread, seq));
  CREATE TABLE ${schema}.items (
    id bytea PRIMARY KEY, place bytea NOT NULL, path text COLLATE "C" NOT NULL, key text COLLATE "C" NOT NULL,
    version text NOT NULL, created_at float8 NOT NULL, updated_at float8 NOT NULL, value text NOT NULL
  );
  CREATE INDEX ON ${schema}.items (place);
  CREATE TABLE ${schema}.runs (
    seq bigint GENERATED ALWAYS AS IDENTITY, id text COLLATE "C" PRIMARY KEY, thread text COLLATE "C" NOT NULL,
    graph text NOT NULL, phase text NOT NULL, version text NOT NULL, body text NOT NULL
  );
  CREATE INDEX ON ${schema}.runs (thread, seq);
  CREATE INDEX ON ${schema}.runs (thread, seq) WHERE phase <> 'over';`;
