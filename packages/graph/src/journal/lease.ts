import { ThreadBusyError } from "../errors.js";
import type { Lease, SaverDriver } from "./driver.js";

export interface ClaimOptions {
  onBusy?: "reject" | "wait";
  signal?: AbortSignal;
}

const LONGEST_POLL_MS = 200;
const PROCESS_TOKEN = Math.random().toString(36).slice(2);
let claims = 0;

/** Takes a thread's lease, at once from a holder known to be dead. */
export async function claimLease(
  driver: SaverDriver,
  threadId: string,
  ttlMs: number,
  { onBusy, signal }: ClaimOptions,
): Promise<Lease> {
  const lease = { token: `${PROCESS_TOKEN}-${++claims}`, holder: thisProcess(), ttlMs };
  for (let pause = 2, evict: string | undefined; ; pause = Math.min(pause * 2, LONGEST_POLL_MS)) {
    signal?.throwIfAborted();
    const held = await driver.claim(threadId, lease, evict);
    if (!held) return lease;
    if (isDead(held.holder)) evict = held.token;
    else if (onBusy === "wait") await new Promise((resolve) => setTimeout(resolve, pause));
    else throw busy(threadId);
  }
}

export function busy(threadId: string): ThreadBusyError {
  return new ThreadBusyError(
    `Another run holds the thread "${threadId}". Let it end, or queue behind it with { onBusy: "wait" }.`,
  );
}

let description: string | undefined;

/** `machine pid start`, where the machine is a boot and a pid namespace, or without /proc a host. */
function thisProcess(): string {
  description ??= `${machine()} ${process.pid} ${startTime(process.pid) ?? "?"}`;
  return description;
}

function isDead(holder: string): boolean {
  const [where, pid, start] = holder.split(" ");
  if (where !== thisProcess().split(" ")[0]) return false;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ESRCH") return true;
  }
  return (startTime(Number(pid)) ?? start) !== start;
}

function machine(): string {
  const boot = proc((fs) => fs.readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim());
  const namespace = proc((fs) => fs.readlinkSync("/proc/self/ns/pid"));
  if (boot && namespace) return `${boot}/${namespace}`;
  // On Linux a host name does not tell containers apart, so without /proc nobody is known to be dead.
  return process.platform === "linux"
    ? PROCESS_TOKEN
    : encodeURIComponent(process.getBuiltinModule("node:os").hostname());
}

/** Tells a process from a later one with its pid. A zombie has no start time that matches. */
function startTime(pid: number): string | undefined {
  const stat = proc((fs) => fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields?.[0] === "Z" ? "zombie" : fields?.[19];
}

function proc(read: (fs: typeof import("node:fs")) => string): string | undefined {
  try {
    return read(process.getBuiltinModule("node:fs"));
  } catch {
    return undefined;
  }
}
