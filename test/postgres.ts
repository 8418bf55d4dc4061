import { randomUUID } from "node:crypto";
import { afterAll, test } from "vitest";
import { findPostgres, startCluster } from "../scripts/postgres.js";

// Each test file that asks for a database gets one throwaway cluster, so no other file pays for it.
let cluster: ReturnType<typeof startCluster> | undefined;
afterAll(async () => (await cluster)?.remove());

export const hasPostgres = findPostgres() !== undefined;
if (!hasPostgres) process.stderr.write("Postgres is not installed, so this file's Postgres tests are skipped.\n");

/** `test`, skipped when Postgres is not installed. */
export const postgresTest = test.skipIf(!hasPostgres);

/** This file's cluster, for a test that stops and starts it. */
export function postgresCluster() {
  cluster ??= startCluster();
  return cluster;
}

/** A URL, with a password, whose `schema` parameter names a schema that nothing has used. */
export async function postgresUrl() {
  return `${(await postgresCluster()).url}?schema=test_${randomUUID().slice(0, 8)}`;
}
