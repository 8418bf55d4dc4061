// Opens the built viewer in the `chromium` on the PATH, for the screenshot, the benchmark and the tests.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const BIN = fileURLToPath(new URL("../dist/cli/index.js", import.meta.url));

export const CHROMIUM = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);

export function launchBrowser() {
  if (!CHROMIUM) throw new Error("There is no chromium on the PATH.");
  return chromium.launch({ executablePath: CHROMIUM });
}

/** Starts `glassgraph view` with `args`. The caller ends `child`. */
export function startViewer(...args) {
  const child = spawn(process.execPath, [BIN, "view", ...args, "--json"], { stdio: ["ignore", "pipe", "inherit"] });
  return new Promise((resolve, reject) => {
    child.once("close", (code) => reject(new Error(`The viewer ended with code ${code}.`)));
    child.stdout.once("data", (line) => {
      const { url } = JSON.parse(line);
      if (url) resolve({ url, child });
    });
  });
}
