import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { tempDir } from "./support";

const trial =
  process.platform === "darwin"
    ? spawnSync("sandbox-exec", ["-p", "(version 1) (allow default)", "true"])
    : spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]);

/** Whether this machine can confine commands, found without the code under test. */
export const hasSandbox = trial.status === 0;

/** Makes a new folder the home folder until the test ends. */
export function tempHome() {
  const home = tempDir();
  vi.stubEnv("HOME", home);
  return home;
}

/** Leaves only node on PATH until the test ends, so that no sandbox is found. Gives that folder. */
export function withoutSandbox() {
  const bin = join(tempDir(), "bin");
  mkdirSync(bin);
  symlinkSync(process.execPath, join(bin, "node"));
  vi.stubEnv("PATH", bin);
  return bin;
}

/** How many processes have `text` in their command line. */
export function processesWith(text) {
  const listing = spawnSync("/bin/ps", ["-A", "-ww", "-o", "args"], { encoding: "utf8" });
  if (listing.error) throw listing.error;
  return listing.stdout.split("\n").filter((line) => line.includes(text)).length;
}

/** A `sleep` whose command line no other process has. */
export const uniqueSleep = () => `sleep 40.${Math.random().toString().slice(2, 12)}`;
