import type { Fragment } from "glassgraph/agent";
import { inStateFolder, normalizePath, openFiles } from "glassgraph/backends";
import { isRecord, type Schema } from "glassgraph/graph";
import { optionsOf } from "../fragments.js";
import { type FileToolsOptions, sampleOf } from "./tools.js";

const UNSEEN = `input files go in the state, and the file tools look for this one on a disk or in a store. Write it there, with openFiles(backend).write(path, text), or route its folder to a StateBackend`;

/** An input schema that refuses `files` which an agent made of `fragments` would never find. */
export function reachableFiles(fragments: readonly Fragment[]): Schema {
  const validate = (value: unknown) => {
    const { files } = Object(value);
    const paths = isRecord(files) ? Object.keys(files).filter((path) => files[path] !== null) : [];
    const unseen = paths.length > 0 ? paths.find(hiddenIn(fragments)) : undefined;
    return unseen === undefined ? { value } : { issues: [{ path: ["files", unseen], message: UNSEEN }] };
  };
  return { "~standard": { validate } };
}

function hiddenIn(fragments: readonly Fragment[]): (path: string) => boolean {
  if (optionsOf(fragments, "workspace")) return (path) => !inStateFolder(normalizePath(path));
  const backendOf = (name: string) => optionsOf<FileToolsOptions>(fragments, name)?.backend;
  const readers = ["files", "memory", "skills"].map((name) => {
    const backend = backendOf(name) ?? backendOf("files");
    return openFiles(backend && sampleOf(backend), { state: { files: {} } });
  });
  return (path) => readers.every((files) => files.hides(path));
}
