// Times each feature at a usual size and at ten times that, each in a fresh process: node wide.js [words of a name]
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { FEATURES } from "./features.js";

const [first, ...rest] = process.argv.slice(2);
if (first === "--one") await measure(...rest);
else report(process.argv.slice(2).join(" "));

function report(wanted) {
  console.log("| Feature | Size | Time | At 10x | Growth | Peak memory at 10x |\n|---|--:|--:|--:|--:|--:|");
  for (const [name, { size }] of Object.entries(FEATURES).filter(([name]) => name.includes(wanted))) {
    const [small, large] = [size, size * 10].map((count) => {
      const args = [fileURLToPath(import.meta.url), "--one", name, count];
      return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
    });
    const shown = (number) => Math.round(number).toLocaleString("en");
    const times = `${shown(small.ms)} ms | ${shown(large.ms)} ms | ${(large.ms / small.ms).toFixed(1)}x`;
    console.log(`| ${name} | ${shown(size)} | ${times} | ${shown(large.rss / 1e6)} MB |`);
  }
}

async function measure(name, size) {
  const dir = mkdtempSync(join(tmpdir(), "glassgraph-bench-"));
  const run = await FEATURES[name].prepare(Number(size), dir);
  const start = performance.now();
  await run();
  console.log(JSON.stringify({ ms: performance.now() - start, rss: process.resourceUsage().maxRSS * 1024 }));
  rmSync(dir, { recursive: true });
}
