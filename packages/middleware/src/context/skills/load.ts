import { type FileEntry, FileError, type Files } from "glassgraph/backends";
import { readSourceText } from "../sources.js";
import { invalid, parseHeader } from "./header.js";

export interface Skill {
  name: string;
  description: string;
  /** Of its SKILL.md. */
  path: string;
}

/** A skill that was left out. */
export interface SkillError {
  path: string;
  reason: string;
}

/** Well above the standard's 64 and 1,024, which published skills exceed. */
const LONGEST = { name: 200, description: 8000 };
/** How many skills are read at a time, so that thousands do not use up the process's file handles. */
const BATCH = 32;

/** The skills in some folders, by name. A later source wins a clash, and a missing folder holds none. */
export async function loadSkills(files: Files, sources: readonly string[]) {
  const skills = new Map<string, Skill>();
  const errors: SkillError[] = [];
  for (const source of sources) {
    const own = new Map<string, Skill>();
    for (const found of await readSource(files, files.resolve(source))) {
      const rival = "name" in found && own.get(found.name);
      if (rival) errors.push({ path: found.path, reason: `${rival.path} has the name "${rival.name}" already.` });
      else if ("name" in found) own.set(found.name, found);
      else errors.push(found);
    }
    for (const [name, skill] of own) skills.set(name, skill);
  }
  return { skills: [...skills.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), errors };
}

type Found = Skill | SkillError;

/** A source is a folder of skills, or one skill's folder or file. */
function readSource(files: Files, source: string): Promise<Found[]> {
  return reporting(source, async () => {
    const stat = await files.stat(source);
    if (stat?.kind !== "folder") return stat ? readSkill(files, source) : [];
    const entries = await files.list(source);
    const found = await readOwnSkill(files, entries);
    if (found.some((item) => "name" in item)) return found;
    const folders = entries.filter(({ kind, path }) => kind === "folder" && !baseName(path).startsWith("."));
    for (let start = 0; start < folders.length; start += BATCH) {
      const batch = folders.slice(start, start + BATCH).map(({ path }) => readFolder(files, path));
      found.push(...(await Promise.all(batch)).flat());
    }
    return found;
  });
}

function readFolder(files: Files, folder: string): Promise<Found[]> {
  return reporting(folder, async () => {
    const usual = await readSkill(files, `${folder}/SKILL.md`);
    return usual.length > 0 ? usual : readOwnSkill(files, await files.list(folder));
  });
}

/** Takes SKILL.md in any case, and reports a near miss such as SKILL.md.txt. */
async function readOwnSkill(files: Files, entries: readonly FileEntry[]): Promise<Found[]> {
  const named = (pattern: RegExp) => entries.find(({ kind, path }) => kind === "file" && pattern.test(baseName(path)));
  const exact = named(/^skill\.md$/i);
  if (exact) return readSkill(files, exact.path);
  const near = named(/^skill(\.md)?\.(txt|md|markdown)$/i);
  return near ? [{ path: near.path, reason: "A skill's file must be named SKILL.md." }] : [];
}

function readSkill(files: Files, path: string): Promise<Found[]> {
  return reporting(path, async () => {
    const text = await readSourceText(files, path);
    if (text === undefined) return [];
    const { name = path.split("/").at(-2) || "skill", description } = await parseHeader(text);
    if (!description) throw invalid("Its front matter has no description, so the model could not tell when to use it.");
    const skill = { name, description, path };
    for (const key of ["name", "description"] as const) {
      if (skill[key].length > LONGEST[key]) throw invalid(`Its ${key} is longer than ${LONGEST[key]} characters.`);
    }
    return [skill];
  });
}

/** One bad file costs only its own skill. A backend that is down still fails the run. */
function reporting(path: string, read: () => Promise<Found[]>): Promise<Found[]> {
  return read().catch((error) => {
    if (error instanceof FileError) return [{ path, reason: error.message }];
    throw error;
  });
}

const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);
