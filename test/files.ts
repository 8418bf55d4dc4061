import { mkdirSync } from "node:fs";
import { join } from "node:path";
import {
  buildLoop,
  CompositeBackend,
  createFilesystemMiddleware,
  FilesystemBackend,
  SqliteStore,
  StateBackend,
  StoreBackend,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { onTestFinished } from "vitest";
import { calls, tempDir, writeFiles } from "./support.js";

export function sqliteStore(path = join(tempDir(), "store.db")) {
  const store = new SqliteStore(path);
  onTestFinished(() => store.close());
  return store;
}

/** One of each backend, new and empty. */
export const BACKENDS = {
  state: () => new StateBackend(),
  disk: () => new FilesystemBackend({ rootDir: join(tempDir(), "root") }),
  store: () => new StoreBackend({ store: sqliteStore() }),
  "state with a route to disk": () => new CompositeBackend(new StateBackend(), { "/mnt": BACKENDS.disk() }),
};

/** A folder on disk that holds these files. */
export function folderOf(files, rootDir = join(tempDir(), "root")) {
  mkdirSync(rootDir, { recursive: true });
  writeFiles(rootDir, files);
  return { rootDir, backend: new FilesystemBackend({ rootDir }) };
}

/** An agent with only the file tools. Its model makes the calls that the user's message lists, as `ask` writes it. */
export function fileAgent(options = {}, compile = {}) {
  const model = scriptedModel(({ messages }) =>
    messages.at(-1).role === "user" ? calls(...JSON.parse(messages.at(-1).content)) : "Done.",
  );
  return buildLoop({ model, fragments: [createFilesystemMiddleware(options)] }).compile(compile);
}

export const ask = (...pairs) => ({ messages: [{ role: "user", content: JSON.stringify(pairs) }] });

/** The contents of the latest turn's results. */
export function resultsOf({ messages }) {
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
  return turn.filter(({ role }) => role === "tool").map(({ content }) => content);
}

/** Makes these calls in one turn, and gives their results. */
export const use = async (options, ...pairs) => resultsOf(await fileAgent(options).invoke(ask(...pairs)));

export const read = (file_path, more = {}) => ["read_file", { file_path, ...more }];
export const write = (file_path, content = "new", more = {}) => ["write_file", { file_path, content, ...more }];
export const remove = (file_path) => ["delete", { file_path }];
export const edit = (file_path, old_string, new_string, more = {}) => [
  "edit_file",
  { file_path, old_string, new_string, ...more },
];
