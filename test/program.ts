import { execa } from "execa";
import { onTestFinished } from "vitest";

/** Runs `source` as a module in a process of its own, which ends with the test. `args` start at `process.argv[1]`. */
export function runProgram(source, args = [], options = {}) {
  const child = execa(process.execPath, ["--input-type=module", "-e", source, ...args], options);
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}
