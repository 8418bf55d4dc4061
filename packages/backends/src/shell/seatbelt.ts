import { type Policy, pinnedFolders } from "./policy.js";

/** Where people's files are. The system's own folders stay readable. */
const PRIVATE = ["/Users", "/Volumes", "/private/tmp", "/private/var/folders", "/private/var/root"];

const BASICS = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm file-read*)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger"))
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))`;

const NETWORK = `(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))`;

/** The arguments that make macOS's `sandbox-exec` enforce a policy. A later rule wins over an earlier one. */
export function seatbeltArguments(policy: Policy): string[] {
  const { writable, readable, protectedFiles = [], home, network } = policy;
  // Paths go in as parameters, so that no name of a folder is read as a rule.
  const paths: string[] = [];
  const under = (folders: readonly string[]) =>
    folders.map((folder) => `(subpath (param "P${paths.push(folder) - 1}"))`).join(" ");
  const profile = [
    BASICS,
    `(deny file-read-data ${under([...PRIVATE, home])})`,
    // A rule without a filter would allow everything, so each has a path that is always there.
    `(allow file-read-data ${under(["/usr", ...readable, ...writable])})`,
    `(allow file-write* ${under(["/dev/fd", ...writable])})`,
    ...[...protectedFiles, ...pinnedFolders(policy)].map(
      (path) => `(deny file-write* (literal (param "P${paths.push(path) - 1}")))`,
    ),
    network ? NETWORK : "",
  ];
  return [...paths.flatMap((path, index) => ["-D", `P${index}=${path}`]), "-p", profile.join("\n")];
}
