import { join } from "node:path";
import { InMemoryStore, MemorySaver, SqliteSaver, SqliteStore } from "glassgraph";
import { saverContract, storeContract } from "glassgraph/testing";
import { describe, test } from "vitest";
import { tempDir } from "./support.ts";

describe.each([
  ["MemorySaver", saverContract(() => new MemorySaver())],
  ["SqliteSaver", saverContract(() => new SqliteSaver(join(tempDir(), "runs.db")))],
  ["InMemoryStore", storeContract(() => new InMemoryStore())],
  ["SqliteStore", storeContract(() => new SqliteStore(join(tempDir(), "runs.db")))],
])("%s", (_, cases) => {
  for (const { name, run } of cases) test(name, run);
});
