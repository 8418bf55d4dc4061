import { existsSync } from "node:fs";
import { type Journal, NotFoundError, type Saver, StorageError, suggest } from "glassgraph/graph";

export interface OpenOptions {
  readOnly?: boolean;
  /** Makes a SQLite file that is missing. Otherwise that is an error, since the name may be mistyped. */
  create?: boolean;
}

export const isPostgresUrl = (location: string) => /^\s*postgres(ql)?:\/\//.test(location);

/** The saver for a SQLite file or a Postgres URL. The caller closes it. */
export async function openSaver(location: string, { readOnly, create }: OpenOptions = {}): Promise<Saver> {
  const { PostgresSaver, SqliteSaver } = await import("glassgraph/backends");
  if (isPostgresUrl(location)) return PostgresSaver.fromConnString(location, { readOnly });
  // Taken for a path, its password would be printed, or become the name of a file.
  const [scheme] = /[\w+:]+:\/\//.exec(location) ?? [];
  const wanted = "Give a SQLite file's path, or a postgres:// URL";
  if (scheme) throw new StorageError(`Cannot use a ${scheme} URL. ${wanted}, with nothing before it.`);
  if (/(^|[\s;])password\s*=/i.test(location)) throw new StorageError(`Cannot use a list of settings. ${wanted}.`);
  if (create || existsSync(location)) return new SqliteSaver(location, { readOnly });
  throw new StorageError(`Cannot use the database ${location}: there is no such file.`);
}

/** Does `work` with a database, and closes it. */
export async function withSaver<T>(
  location: string,
  options: OpenOptions,
  work: (saver: Saver) => Promise<T>,
): Promise<T> {
  const saver = await openSaver(location, options);
  try {
    return await work(saver);
  } finally {
    await saver.close();
  }
}

/** A thread that must exist. */
export async function readThread(saver: Saver, threadId: string): Promise<Journal> {
  const journal = await saver.read(threadId);
  if (journal.head) return journal;
  const known = (await saver.listThreads()).map((thread) => thread.threadId);
  throw new NotFoundError(`There is no thread "${threadId}". ${suggest(threadId, known)}`);
}

/** A thread as it stands now, read without writing to its database. */
export function openThread(location: string, threadId: string): Promise<Journal> {
  return withSaver(location, { readOnly: true }, (saver) => readThread(saver, threadId));
}

/** A message that may quote the command line, such as a URL given in the wrong place, without its passwords. */
export function withoutPasswords(message: string): string {
  const urls = process.argv.flatMap((word) => /postgres(?:ql)?:\/\/.*/.exec(word) ?? []);
  return urls.reduce((text, url) => text.split(url).join(shownLocation(url)), message);
}

/** A database's location as it may be printed: a URL loses its password. */
export function shownLocation(location: string): string {
  if (!isPostgresUrl(location)) return location;
  return location
    .trim()
    .replace(/^([^/]*\/\/[^:/]*):.*@/, "$1@")
    .replace(/(?<=[?&])(ssl)?password=[^&]*&?/g, "");
}
