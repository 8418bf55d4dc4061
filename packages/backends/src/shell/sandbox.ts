import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { bubblewrapArguments } from "./bubblewrap.js";
import type { Policy } from "./policy.js";
import { seatbeltArguments } from "./seatbelt.js";

/** Gives the program and arguments that confine the command which follows them. */
export type Sandbox = (policy: Policy) => string[];

const LINUX = {
  program: "bwrap",
  argumentsFor: bubblewrapArguments,
  install: "Install bubblewrap to get one (apt-get install bubblewrap, or dnf install bubblewrap).",
  repair: "It needs unprivileged user namespaces, which a container or AppArmor may forbid.",
};

const MACOS = {
  program: "sandbox-exec",
  argumentsFor: seatbeltArguments,
  install: "Put /usr/bin on PATH to get one.",
  repair: "It cannot start inside another sandbox.",
};

const trials = new Map<string, Promise<string | undefined>>();

/** This machine's sandbox, or why there is none and how to get one. Each program is tried once. */
export async function findSandbox(path: readonly string[]): Promise<Sandbox | string> {
  const { program, argumentsFor, install, repair } = process.platform === "darwin" ? MACOS : LINUX;
  const file = path.map((folder) => join(folder, program)).find(existsSync);
  if (!file) return install;
  const sandbox: Sandbox = (policy) => [file, ...argumentsFor(policy)];
  if (!trials.has(file)) trials.set(file, tryOut(sandbox));
  const failure = await trials.get(file);
  return failure === undefined ? sandbox : `${program} does not work (${failure}). ${repair}`;
}

async function tryOut(sandbox: Sandbox): Promise<string | undefined> {
  const { execFile } = await import("node:child_process");
  const policy = { cwd: "/", writable: [], readable: [], aliases: [], home: homedir(), network: false };
  const [file = "", ...args] = sandbox(policy);
  return new Promise((resolve) => {
    execFile(file, [...args, "/bin/sh", "-c", ":"], { env: {} }, (error, _, stderr) =>
      resolve(error ? stderr.trim() || `exit code ${error.code}` : undefined),
    );
  });
}
