import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, sep } from "node:path";
import { text } from "node:stream/consumers";
import { FileError } from "./backend.js";
import { joinPath, parentOf } from "./paths.js";

// Only the .gitignore files within the root count: nothing of the host's decides what the agent sees.
const FLAGS = [
  ...["--no-config", "--no-ignore-parent", "--no-ignore-global", "--no-ignore-dot", "--no-ignore-exclude"],
  ...["--no-require-git", "--hidden", "--glob=!.git", "--null", "--no-messages", "--no-ignore-messages"],
];

/** The files below `folder`, a path within `root`, that git would not ignore. Links are not followed. */
export async function findFiles(root: string, folder: string, containing?: string, signal?: AbortSignal) {
  const mode =
    containing === undefined ? ["--files"] : ["--files-with-matches", "--fixed-strings", `--regexp=${containing}`];
  const run = (...more: string[]) => ripgrep([...FLAGS, ...mode, ...more, "--", `.${folder}`], root, signal);
  const rules = await rulesAbove(root, folder);
  if (rules.length === 0) return run();
  const scratch = await mkdtemp(join(tmpdir(), "glassgraph-"));
  try {
    await writeFile(join(scratch, "ignore"), rules.join("\n"));
    return await run(`--ignore-file=${join(scratch, "ignore")}`);
  } finally {
    await rm(scratch, { recursive: true });
  }
}

/** The rules of the .gitignore files from the root down to a folder's parent, as if all stood in the root. */
async function rulesAbove(root: string, folder: string): Promise<string[]> {
  if (folder === "/") return [];
  const parent = parentOf(folder);
  const file = await readFile(join(root, parent, ".gitignore"), "utf8").catch(() => "");
  const base = parent.replace(/[\\*?[\]{}]/g, "\\$&");
  const rules = (file.match(/^[^#\r\n].*/gm) ?? []).map((line) => {
    const [, not, pattern = ""] = /^\uFEFF?(!?)(.*)/.exec(line) ?? [];
    const anchored = pattern.trimEnd().slice(0, -1).includes("/");
    return not + (anchored ? joinPath(base, pattern.replace(/^\//, "")) : pattern);
  });
  return [...(await rulesAbove(root, parent)), ...rules];
}

async function ripgrep(args: string[], cwd: string, signal?: AbortSignal): Promise<string[]> {
  const { rgPath } = await import("@vscode/ripgrep").catch(() => {
    throw new FileError("FILE_IO", "Searching the disk needs @vscode/ripgrep's binary. Install optional dependencies.");
  });
  const child = spawn(rgPath, args, { cwd, signal, stdio: ["ignore", "pipe", "pipe"] });
  const [output, complaint, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  // Code 2 without a complaint says that some file could not be opened, and the rest were searched.
  if (code === null || (code > 1 && complaint)) throw new FileError("FILE_IO", "The search failed before it was done.");
  return output
    .split("\0")
    .slice(0, -1)
    .map((path) => path.slice(1).replaceAll(sep, "/"));
}
