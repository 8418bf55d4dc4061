// Kills a working agent with SIGKILL again and again: node scripts/kill-test.js [kills] [seed]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { killTrial, LAYOUTS } from "../test/kill-trial.js";
import { randomFrom } from "../test/random-graphs.js";

const [wanted = 200, seed = 1] = process.argv.slice(2).map(Number);
const random = randomFrom(seed);
const total = { runs: 0, kills: 0, unknown: 0 };
while (total.kills < wanted) {
  const dir = mkdtempSync(join(tmpdir(), "glassgraph-"));
  const { kills, unknown } = await killTrial(dir, Object.keys(LAYOUTS)[total.runs++ % 3], 4, random);
  total.kills += kills;
  total.unknown += unknown;
  rmSync(dir, { recursive: true });
}
console.log(
  `${total.kills} kills in ${total.runs} runs: no call ran twice, ${total.unknown} were reported as of unknown outcome.`,
);
