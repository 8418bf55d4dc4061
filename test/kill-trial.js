import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import Database from "better-sqlite3";

const PROGRAM = fileURLToPath(new URL("programs/crash-agent.js", import.meta.url));

/** How many calls each layout of the program makes. */
export const LAYOUTS = { sequential: 8, parallel: 24, subagents: 54 };

/** Kills the agent with SIGKILL at random moments, up to `kills` times, lets it finish, and checks what it did. */
export async function killTrial(dir, layout, kills, random) {
  const [database, ledger] = [join(dir, "runs.db"), join(dir, "ledger.txt")];
  const tally = { kills: 0, unknown: 0 };
  let report;
  while (!report) {
    report = await runOnce([database, ledger, layout], tally.kills < kills ? random() * 50 : undefined);
    if (!report) tally.kills++;
  }
  const lines = readFileSync(ledger, "utf8").trim().split("\n");
  const results = report.results.split("\n");
  const charged = results.filter((result) => result.startsWith("charged "));
  tally.unknown = results.filter((result) => result.includes("outcome is unknown")).length;

  assert.equal(new Set(lines).size, lines.length, "a call ran twice");
  assert.equal(charged.length + tally.unknown, LAYOUTS[layout], "each call has one result");
  assert.ok(tally.unknown <= tally.kills * 9, "only calls in flight are of unknown outcome");
  for (const result of charged) assert.ok(lines.includes(result.replace("charged", "end")), `${result} never finished`);
  assert.equal(report.divergence, undefined);
  const connection = new Database(database, { readonly: true });
  assert.equal(connection.pragma("integrity_check", { simple: true }), "ok");
  connection.close();
  return tally;
}

async function runOnce(args, killAfterMs) {
  const child = spawn(process.execPath, [PROGRAM, ...args], { stdio: ["ignore", "pipe", "inherit"] });
  let output = "";
  child.stdout.on("data", (chunk) => (output += chunk));
  if (killAfterMs !== undefined) child.stdout.once("data", () => setTimeout(() => child.kill("SIGKILL"), killAfterMs));
  const [code, signal] = await once(child, "close");
  if (signal) return undefined;
  assert.equal(code, 0);
  return JSON.parse(output.split("\n")[1]);
}
