// A throwaway Postgres cluster on a free loopback port, for tests, benchmarks and trying things out.
// `node scripts/postgres.js` starts one, prints its URL, and removes it on Ctrl-C.
import { execFile, execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const DEBIAN = "/usr/lib/postgresql";

/** The folder of the server's programs, if Postgres is installed. */
export function findPostgres() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  return [
    ...versions.map((version) => join(DEBIAN, version, "bin")),
    ...(process.env.PATH ?? "").split(delimiter),
  ].find((folder) => ["initdb", "pg_ctl", "postgres"].every((program) => existsSync(join(folder, program))));
}

/** Gives `{ url, stop(mode), start(), remove() }`. The mode "immediate" is a crash. */
export async function startCluster(settings = {}) {
  const bin = findPostgres();
  if (!bin) throw new Error("Postgres is not installed. On Debian: apt-get install postgresql");
  const folder = mkdtempSync(join(tmpdir(), "glassgraph-postgres-"));
  const owner = serverAccount();
  if (owner) chownSync(folder, owner.uid, owner.gid);
  const run = (program, ...args) =>
    promisify(execFile)(join(bin, program), ["-D", "data", ...args], { ...owner, cwd: folder });

  const password = randomUUID();
  writeFileSync(join(folder, "password"), password, { mode: 0o644 });
  await run("initdb", "-U", "postgres", "--pwfile=password", "--auth=md5", "-E", "UTF8", "--locale=C", "--no-sync");
  const port = await freePort();
  const all = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "", max_connections: 200, ...settings };
  const flags = Object.entries(all).map(([name, value]) => `-c ${name}=${value}`);
  const cluster = {
    url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`,
    start: () => run("pg_ctl", "start", "--wait", "--log=log", "-o", flags.join(" ")),
    stop: (mode = "fast") => run("pg_ctl", "stop", "--wait", `--mode=${mode}`),
    async remove() {
      if (existsSync(join(folder, "data/postmaster.pid"))) await cluster.stop("immediate");
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await cluster.start();
  return cluster;
}

/** Postgres refuses to run as root. */
function serverAccount() {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const cluster = await startCluster();
  console.log(cluster.url);
  const alive = setInterval(() => {}, 60_000);
  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  clearInterval(alive);
  await cluster.remove();
}
