// Installs the package as a user does, in an empty folder, and uses it there.
// `node scripts/check-package.js [tarball] [git]` checks the ways named, and by default both.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const checkout = fileURLToPath(new URL("..", import.meta.url));
const manifest = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
const root = mkdtempSync(join(tmpdir(), "glassgraph-package-"));

/** Each gives what to hand to `npm install`. */
const SOURCES = {
  tarball() {
    run(checkout, "npm", "pack", "--silent", "--pack-destination", root);
    return join(root, `${manifest.name}-${manifest.version}.tgz`);
  },
  // A repository of the files as they are now, so that uncommitted changes are checked too.
  git() {
    const repository = join(root, "repository");
    const filter = (path) => !["node_modules", "dist", ".git"].includes(basename(path));
    cpSync(checkout, repository, { recursive: true, filter });
    run(repository, "git", "init", "--quiet");
    run(repository, "git", "add", "--all");
    run(repository, "git", "-c", "user.name=check", "-c", "user.email=check@localhost", "commit", "-qm", "Check");
    return `git+${pathToFileURL(repository)}`;
  },
};

try {
  const named = process.argv.slice(2);
  for (const way of named.length > 0 ? named : Object.keys(SOURCES)) {
    assert.ok(Object.hasOwn(SOURCES, way), `Install from "tarball" or "git", not from "${way}".`);
    const project = install(way, SOURCES[way]());
    compile(project);
    use(project);
    console.log(`Installed from ${way}: the entries, their types, SQLite, the command and the viewer's page work.`);
  }
} finally {
  rmSync(root, { recursive: true, force: true });
}

function install(name, source) {
  const project = join(root, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "private": true, "type": "module" }');
  const tools = ["typescript", "@types/node"].map((tool) => `${tool}@${manifest.devDependencies[tool]}`);
  run(project, "npm", "install", "--no-audit", "--no-fund", source, ...tools);
  // A dependency may bring one of the optional peers along, which the package must not count on.
  for (const peer of Object.keys(manifest.peerDependencies)) {
    rmSync(join(project, "node_modules", peer), { recursive: true, force: true });
  }
  return project;
}

/** Strictly, and with `skipLibCheck` off, so that a type that needs an optional peer is found. */
function compile(project) {
  const entries = Object.keys(manifest.exports).filter((entry) => !entry.endsWith(".json"));
  const imports = entries.map((entry, index) => `export * as entry${index} from "${manifest.name}${entry.slice(1)}";`);
  writeFileSync(join(project, "entries.ts"), imports.join("\n"));
  cpSync(join(checkout, "test/types/installed.ts"), join(project, "installed.ts"));
  const compilerOptions = { target: "es2023", module: "nodenext", types: ["node"], strict: true, skipLibCheck: false };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  run(project, "node_modules/.bin/tsc");
}

function use(project) {
  const glassgraph = (...args) => run(project, "node_modules/.bin/glassgraph", ...args);
  run(project, process.execPath, "entries.js");
  run(project, process.execPath, "installed.js");
  assert.match(glassgraph("--help"), /^Usage: glassgraph/);
  assert.match(glassgraph("history", "runs.db", "installed"), /write_file/);
  const script = readFileSync(join(project, "node_modules", manifest.name, "dist/page/main.js"), "utf8");
  const page = glassgraph("export", "runs.db", "installed", "--html");
  assert.ok(script.length > 0 && page.includes(script), "The exported page must hold the viewer.");
}

function run(cwd, program, ...args) {
  try {
    return execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout ?? ""}`);
  }
}
