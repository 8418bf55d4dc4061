import { existsSync } from "node:fs";
import { isWithin, outermost } from "../files/paths.js";
import { type Policy, pinnedFolders, realPaths } from "./policy.js";

/** `/run`, `/var` and `/tmp` are left out: they hold the sockets of the host's services, and other programs' data. */
const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store", "/sys"];

/** These matter when the host runs as root, who owns them. */
const SECRET_FILES = ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-"];
const SECRET_FOLDERS = ["/etc/ssh", "/etc/ssl/private"];

/** Where a server's own folder, with its keys and its other agents' workspaces, often lies among the system's. */
const APPLICATIONS = /^\/(opt|usr\/(local\/)?(src|app))(\/|$)/;

/** The arguments that make bubblewrap enforce a policy. It builds a new root, which holds only what is named here. */
export function bubblewrapArguments(policy: Policy): string[] {
  const { cwd, writable, readable, protectedFiles = [], aliases, home, network } = policy;
  const inSystem = (path: string) => SYSTEM.some((folder) => isWithin(path, folder));
  const hostsOwn = APPLICATIONS.test(process.cwd()) ? [process.cwd()] : [];
  const hidden = outermost([...SECRET_FOLDERS, ...hostsOwn, home].filter((path) => inSystem(path) && existsSync(path)));
  const shownAlready = (path: string) => inSystem(path) && !hidden.some((folder) => isWithin(path, folder));
  const resolver = network ? realPaths("/etc/resolv.conf") : [];
  const links = outermost(aliases).filter(
    (alias) => !shownAlready(alias) && ![...writable, ...readable].some((folder) => isWithin(alias, folder)),
  );
  const stillHidden = ["/", ...hidden].filter((path) => !writable.some((folder) => isWithin(path, folder)));
  return [
    ...["--unshare-all", ...(network ? ["--share-net"] : []), "--die-with-parent", "--cap-drop", "ALL"],
    ...SYSTEM.flatMap((path) => ["--ro-bind-try", path, path]),
    ...SECRET_FILES.filter(existsSync).flatMap((path) => ["--ro-bind", "/dev/null", path]),
    ...hidden.flatMap((path) => ["--tmpfs", path]),
    ...[...readable, ...resolver].flatMap((path) => (shownAlready(path) ? [] : ["--ro-bind-try", path, path])),
    ...[...writable, ...pinnedFolders(policy)].flatMap((path) => ["--bind", path, path]),
    ...protectedFiles.flatMap((path) => ["--ro-bind", path, path]),
    ...links.flatMap((alias) => realPaths(alias).flatMap((real) => ["--symlink", real, alias])),
    ...["--dev", "/dev", "--proc", "/proc"],
    // Otherwise a write to the new root would seem to succeed, and be lost.
    ...stillHidden.flatMap((path) => ["--remount-ro", path]),
    ...["--chdir", cwd, "--"],
  ];
}
