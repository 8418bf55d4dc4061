// The full trial of workers: node scripts/worker-test.js [seed] [threads]. It needs Postgres and a build.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { workerTrial } from "../test/worker-trial.js";
import { startCluster } from "./postgres.js";

const [seed = 1, threads = 300] = process.argv.slice(2).map(Number);
const folder = mkdtempSync(join(tmpdir(), "glassgraph-"));
const cluster = await startCluster();
try {
  const size = { threads, turns: 10, kills: 6, leaseMs: 15_000, pauseMs: 200, concurrency: 32 };
  console.log(await workerTrial({ cluster, log: join(folder, "calls.log"), seed, ...size }));
} finally {
  await cluster.remove();
  rmSync(folder, { recursive: true });
}
