import { homedir } from "node:os";
import { join } from "node:path";
import { resolveFolders } from "glassgraph/backends";
import { InvalidOptionError } from "glassgraph/graph";

/** What decides where a workspace is. */
export interface Whereabouts {
  /** The agent's name. */
  name?: string;
  /** A folder that the host chose. */
  path?: string;
  /** Gives each session a subfolder, also where there is a name or a path. */
  perSession?: boolean;
}

/** Checks the whereabouts, and gives the workspace of any session. */
export function locator({ name, path, perSession }: Whereabouts): (session: readonly string[]) => string {
  const all = join(homedir(), ".agent", "workspaces");
  const named = () => (name === undefined ? undefined : join(all, checked(name)));
  const base = path === undefined ? named() : resolveFolders("workspace", [path])[0];
  return (session) => {
    if (base === undefined) return join(all, `agent-${folderName(session)}`);
    return perSession ? join(base, folderName(session)) : base;
  };
}

function checked(name: string): string {
  if (typeof name === "string" && !/^\s*$|^\.\.?$|[/\\\p{Cc}]/u.test(name) && Buffer.byteLength(name) <= 255)
    return name;
  throw new InvalidOptionError(
    `The name ${JSON.stringify(name)} cannot name a workspace's folder. Use one without slashes, or pass a workspace path.`,
  );
}

const LONGEST = 120;

/** One folder's name for any ids. A hash tells apart those that differ only in what is dropped, or in case. */
function folderName(session: readonly string[]): string {
  const plain = session.map((id) => id.replace(/[^\w-]/g, "_")).join("+");
  if (plain.length <= LONGEST && session.every((id) => /^[a-z\d_-]+$/.test(id))) return plain;
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256").update(JSON.stringify(session));
  return `${plain.slice(0, 40)}.${hash.digest("hex").slice(0, 24)}`;
}
