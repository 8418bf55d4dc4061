import type { ChildProcess } from "node:child_process";
import type { Duplex } from "node:stream";
import { Excerpt } from "./excerpt.js";

export interface CommandSpec {
  /** The program that confines the shell, with its arguments. Empty for none. */
  wrapper: readonly string[];
  cwd: string;
  env: Readonly<Record<string, string | undefined>>;
  /** In seconds. */
  timeout: number;
  maxOutputBytes: number;
  signal?: AbortSignal;
}

export interface CommandResult {
  /** Standard output and standard error, in the order written. */
  output: string;
  /** 124 after a timeout, and 128 plus the signal's number after a signal. */
  exitCode: number;
  truncated: boolean;
}

/**
 * Runs around every command, as the leader of a new process group. Descriptor 3 is a line to the host.
 * - The watcher kills the group when that line closes, so nothing outlives a host that was killed.
 * - The exit code goes up that line, and then whatever the command left in the background is told to stop.
 * - `cat` makes the output a real pipe. Node's own are sockets, on which `> /dev/stderr` fails. It runs
 *   outside the sandbox, so it is the system's own and not one from PATH.
 */
const SUPERVISOR = `
trap '' TERM
{ read -r _ <&3; kill -KILL 0; } >/dev/null &
{ (trap - TERM; exec "$@" 2>&1 3<&-); echo $? >&3; kill -TERM 0; } | command -p cat`;

/** The command arrives on standard input, so it may be of any length, and it finds that input at its end. */
const READ = `-c 'eval "$(command -p cat)"' sh`;

/** With a socket as its input, bash would read `~/.bashrc`, where people keep their keys. */
const SHELL = [
  "/bin/sh",
  "-c",
  `bash=$(command -pv bash || command -v bash) && exec "$bash" --norc ${READ}; exec /bin/sh ${READ}`,
];

/** Marks a command's processes, so that those which leave its group can be found. */
const MARK = "GLASSGRAPH_COMMAND";
const LINGER_MS = 1000;
const TIMED_OUT = 124;
const KILLED = 137;

/** Runs one shell command to its end. On an abort it kills the command and throws the signal's reason. */
export async function runCommand(command: string, spec: CommandSpec): Promise<CommandResult> {
  const { spawn } = await import("node:child_process");
  const { wrapper, cwd, timeout, signal } = spec;
  signal?.throwIfAborted();
  const id = crypto.randomUUID();
  const child = spawn("/bin/sh", ["-c", SUPERVISOR, "sh", ...wrapper, ...SHELL], {
    cwd,
    env: { ...spec.env, [MARK]: id },
    detached: true,
    stdio: ["pipe", "pipe", "ignore", "pipe"],
  });
  const excerpt = new Excerpt(spec.maxOutputBytes);
  child.stdout?.on("data", (chunk: Buffer) => excerpt.add(chunk));
  // A command that is killed early never reads its text.
  child.stdin?.on("error", () => {}).end(command);

  const { exitCode, late, whole } = await endOf(child, spec);
  if (child.pid) kill(-child.pid);
  if (!whole) killMarked(id);
  for (const stream of child.stdio) stream?.destroy();
  signal?.throwIfAborted();
  const notice = late ? `\n[The command was killed at its time limit of ${timeout} s.]` : "";
  return { output: excerpt.text() + notice, exitCode, truncated: excerpt.truncated };
}

interface End {
  exitCode: number;
  late: boolean;
  /** Whether the output was closed, which says that no process holds it any longer. */
  whole: boolean;
}

/** Waits until the command is over, one way or another. */
function endOf(child: ChildProcess, { timeout, signal }: CommandSpec): Promise<End> {
  let exitCode: number | undefined;
  let closed = false;
  let timer: NodeJS.Timeout;
  let cutOff: () => void;
  return new Promise<End>((resolve, reject) => {
    const end = (late = false) => resolve({ exitCode: exitCode ?? (late ? TIMED_OUT : KILLED), late, whole: closed });
    const endIn = (ms: number, late: boolean) => {
      clearTimeout(timer);
      // One more turn of the event loop reads the output that is already waiting.
      timer = setTimeout(() => setImmediate(end, late), Math.min(ms, 2 ** 31 - 1));
    };
    const progress = () => (closed && exitCode !== undefined ? end() : endIn(LINGER_MS, false));
    cutOff = () => end();
    signal?.addEventListener("abort", cutOff);
    endIn(timeout * 1000, true);
    child.on("error", reject);
    child.stdout?.on("end", () => {
      closed = true;
      progress();
    });
    (child.stdio[3] as Duplex | undefined)?.on("data", (line) => {
      exitCode = Number(line);
      progress();
    });
  }).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", cutOff);
  });
}

/** Kills the processes that left the command's group. Only Linux has a way to list them. */
function killMarked(id: string): void {
  if (process.platform !== "linux") return;
  const { readdirSync, readFileSync } = process.getBuiltinModule("node:fs");
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      if (readFileSync(`/proc/${pid}/environ`).includes(`${MARK}=${id}`)) kill(Number(pid));
    } catch {
      // It has ended, or is another user's.
    }
  }
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
}
