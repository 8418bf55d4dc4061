// Runs ours and the peers side by side, each in a fresh process: node run.js [--runs N] [words of a row's name]
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const ROWS = [
  { name: "Import the engine, run one step", startup: "engine", goals: { ms: 10 } },
  { name: "Import everything, run a one-turn deep agent", startup: "everything", goals: { ms: 3 } },
  { name: "One-node loop, 3,000 steps, no saver", work: ["loop", 3000], goals: { ms: 30 } },
  { name: "One-node loop, 3,000 steps, SQLite", work: ["loop", 3000], sqlite: true, goals: { ms: 10 } },
  { name: "1,000 Sends in one step, SQLite", work: ["sends", 1000], sqlite: true, goals: { ms: 10 } },
  { name: "ReAct, 200 turns, no saver", work: ["react", 200], goals: { ms: 15 } },
  { name: "ReAct, 200 turns, SQLite", work: ["react", 200], sqlite: true, goals: { ms: 15, bytes: 100 } },
  {
    name: "ReAct, 200 turns, SQLite, against MessagesDeltaValue",
    work: ["react", 200],
    sqlite: true,
    peer: "langgraph-delta",
    goals: { ms: 4, bytes: 2.4 },
  },
  { name: "Deep agent writing 200 files, SQLite", work: ["deep", 200], sqlite: true, goals: { ms: 20, bytes: 120 } },
  {
    name: "Every snapshot of 200 turns, from a reopened file",
    work: ["history", 200],
    first: ["react", 200],
    sqlite: true,
    goals: { ms: 50 },
  },
  {
    name: "200 deep-agent threads of 5 turns at once, SQLite",
    work: ["threads", 200],
    sqlite: true,
    goals: { ms: 10, rss: 2 },
  },
  { name: "ReAct, 2,000 turns, no saver, against pi-agent-core", work: ["react", 2000], peer: "pi", goals: { ms: 2 } },
  { name: "ReAct, 200 turns, no saver, against ai", work: ["react", 200], peer: "ai", goals: { ms: 8 } },
  {
    name: "ReAct on SQLite: ours at 200 turns, and at 2,000 as the peer",
    work: ["react", 200],
    sqlite: true,
    peer: "glassgraph",
    peerWork: ["react", 2000],
    limits: { ms: 12, bytes: 11 },
  },
];

const UNITS = { ms: ["time", "ms", 1], bytes: ["size", "MB", 1e6], rss: ["peak memory", "MB", 1e6] };
const { values, positionals } = parseArgs({
  options: { runs: { type: "string", default: "7" } },
  allowPositionals: true,
});

console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.versions.node}, medians of ${values.runs}\n`);
console.log("| Workload | Measure | Glassgraph | Peer | Ratio | Goal |\n|---|---|--:|--:|--:|---|");
for (const row of ROWS.filter(({ name }) => name.includes(positionals.join(" ")))) report(row);

function report(row) {
  const pairs = Array.from({ length: Number(values.runs) }, () => [
    measure("glassgraph", row),
    measure(row.peer ?? "langgraph", { ...row, work: row.peerWork ?? row.work }),
  ]);
  for (const [key, goal] of Object.entries(row.goals ?? row.limits)) {
    const [ours, theirs] = [0, 1].map((side) => median(pairs.map((pair) => pair[side][key])));
    const [label, unit, scale] = UNITS[key];
    const shown = (value) => `${Number((value / scale).toPrecision(3)).toLocaleString("en")} ${unit}`;
    const ratio = theirs / ours;
    const verdict = `${row.limits ? "at most " : ""}${goal}x, ${(row.limits ? ratio <= goal : ratio >= goal) ? "met" : "missed"}`;
    console.log(`| ${row.name} | ${label} | ${shown(ours)} | ${shown(theirs)} | ${ratio.toFixed(1)}x | ${verdict} |`);
  }
}

function measure(side, { startup, first, work, sqlite }) {
  if (startup) return inFreshProcess("startup.js", side, startup);
  const dir = mkdtempSync(join(tmpdir(), "glassgraph-bench-"));
  const file = sqlite ? [join(dir, "runs.db")] : [];
  try {
    if (first) inFreshProcess("measure.js", side, ...first, ...file);
    return inFreshProcess("measure.js", side, ...work, ...file);
  } finally {
    rmSync(dir, { recursive: true });
  }
}

function inFreshProcess(script, ...args) {
  const path = fileURLToPath(new URL(script, import.meta.url));
  return JSON.parse(execFileSync(process.execPath, ["--no-warnings", path, ...args], { encoding: "utf8" }));
}

function median(numbers) {
  return numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
}
