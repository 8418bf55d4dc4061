import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  Annotation,
  agentNode,
  buildLoop,
  createDeepAgent,
  createMemoryMiddleware,
  createOffloadMiddleware,
  createSkillsMiddleware,
  FilesystemBackend,
  InMemoryStore,
  loadSkills,
  MemorySaver,
  MessagesAnnotation,
  memoryNode,
  openFiles,
  START,
  StateGraph,
  StoreBackend,
  sectionsField,
} from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import { describe, expect, test } from "vitest";
import { calls, tempDir, thread } from "./support.js";

const skill = (name, description = `Does ${name}.`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\nThe body of ${name}.\n`;

function folderOf(files) {
  const rootDir = tempDir();
  const write = (path, content) => {
    mkdirSync(dirname(join(rootDir, path)), { recursive: true });
    writeFileSync(join(rootDir, path), content);
  };
  for (const [path, content] of Object.entries(files)) write(path, content);
  return { rootDir, write, backend: new FilesystemBackend({ rootDir }) };
}

const load = (files, sources = ["/s"]) => loadSkills(openFiles(folderOf(files).backend), sources);

/** A model that notes each system prompt. */
function listener(...replies) {
  const prompts = [];
  return { prompts, model: scriptedModel(({ system }) => replies[prompts.push(system) - 1] ?? "Done.") };
}

describe("skills", () => {
  test("alone, only name, description and path enter the prompt, and the model can read the rest", async () => {
    const { backend } = folderOf({ "s/pdf/SKILL.md": skill("pdf") });
    const { model, prompts } = listener(calls(["read_file", { file_path: "/s/pdf/SKILL.md" }]));
    const fragments = [createOffloadMiddleware(), createSkillsMiddleware({ backend, sources: ["/s/"] })];
    const { messages, skillErrors } = await buildLoop({ model, fragments }).compile().invoke({ messages: "Go" });
    expect(prompts[0]).toContain("- pdf (/s/pdf/SKILL.md): Does pdf.");
    expect(prompts[0]).not.toContain("The body");
    expect(messages[2].content).toContain("The body of pdf.");
    expect(skillErrors).toEqual([]);
  });

  test.skipIf(!existsSync("../shared/data/skills"))("published ones load as a YAML parser reads them", async () => {
    const files = openFiles(new FilesystemBackend({ rootDir: "../shared/data" }));
    const { skills, errors } = await loadSkills(files, ["/skills"]);
    const { parse } = await import("yaml");
    expect([skills.length, errors]).toEqual([6, []]);
    for (const { name, description, path } of skills) {
      const header = parse((await files.readText(path)).split(/^---$/m)[1]);
      expect([name, description]).toEqual([header.name, header.description.replace(/\s+/g, " ")]);
    }
  });

  test.each([
    ["description: Use when: the user asks", "Use when: the user asks"],
    ["description: Fixes issue #12", "Fixes issue #12"],
    ["description: [beta] *Fast* `code` & {more}", "[beta] *Fast* `code` & {more}"],
    ['description: "Deploy" means "ship it"', '"Deploy" means "ship it"'],
    ['description: "Says \\"hi\\",\n  caf\\u00e9" # a note', 'Says "hi", café'],
    ["description: 'It''s quoted'", "It's quoted"],
    ['description: "Reads C:\\Users\\me"', "Reads C:\\Users\\me"],
    ["description: >-\n  Folded\n\n  text: here\nlicense: MIT", "Folded text: here"],
    ["description: |\n\tTabs\n\t# too\n  ---\n  more", "Tabs # too --- more"],
    ["description: Wrapped\nwithout an indent", "Wrapped without an indent"],
    ["Description :no space\n# a comment", "no space"],
    ["description：处理 PDF", "处理 PDF"],
    ["description: 42\nmetadata:\n  description: inner\n\tbroken: [", "42"],
  ])("%j is read as it was meant", async (typed, description) => {
    const loaded = await load({ "s/a/SKILL.md": `---\nname: a # mine\n${typed}\n---\n` });
    expect(loaded).toEqual({ skills: [{ name: "a", description, path: "/s/a/SKILL.md" }], errors: [] });
  });

  test("the way an editor saves the file makes no difference", async () => {
    const clean = skill("a");
    const saved = [
      `\uFEFF${clean}`,
      clean.replaceAll("\n", "\r\n"),
      clean.replaceAll("\n", "\r"),
      `\n\n${clean.replaceAll("\n", " \t\n")}`,
      clean.replace(/^/gm, "  "),
      clean.replace("name: a\n", ""),
      clean.replace(/\nThe body.*\n/, ""),
    ];
    for (const text of saved)
      expect((await load({ "s/a/skill.md": text })).skills).toMatchObject([{ name: "a", description: "Does a." }]);
  });

  test("one that cannot load is reported with file and reason, and the others still load", async () => {
    const { backend, rootDir } = folderOf({
      "s/good/SKILL.md": skill("good"),
      "s/assets/logo.svg": "<svg/>",
      "s/a/SKILL.md": "# No front matter",
      "s/b/SKILL.md": "---\nname: b\ndescription: Open",
      "s/c/SKILL.md": "---\nname: c\ndescripton: Misspelt\n---",
      "s/d/SKILL.md": Buffer.from(`\uFEFF${skill("d")}`, "utf16le"),
      "s/e/SKILL.md.txt": skill("e"),
      "s/f/SKILL.md": skill("f", "x".repeat(9000)),
      "s/twin/SKILL.md": skill("good"),
    });
    mkdirSync(join(rootDir, "s/g"));
    symlinkSync(join(folderOf({ "SKILL.md": skill("g") }).rootDir, "SKILL.md"), join(rootDir, "s/g/SKILL.md"));
    const { model, prompts } = listener();
    const { skillErrors } = await createDeepAgent({ model, backend, skills: ["/s"] }).invoke({ messages: "Go" });
    expect(prompts[0].match(/^- \S+ \(\/s.*/gm)).toEqual(["- good (/s/good/SKILL.md): Does good."]);
    expect(skillErrors.map(({ path, reason }) => `${path} ${reason}`)).toEqual(
      [
        /a\/SKILL.md It must start with/,
        /b\/SKILL.md .*no closing line/,
        /c\/SKILL.md .*no description/,
        /d\/SKILL.md .*Save it as UTF-8/,
        /e\/SKILL.md.txt .*must be named SKILL.md/,
        /f\/SKILL.md .*longer than 8000/,
        /g\/SKILL.md .*outside the root/,
        /twin\/SKILL.md \/s\/good\/SKILL.md has the name/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  test("a later source wins, a missing one holds none, and a source may be one skill", async () => {
    const files = { "x/a/SKILL.md": skill("a", "Old"), "y/a/SKILL.md": skill("a", "New"), "z/SKILL.md": skill("b") };
    const { skills, errors } = await load(files, ["/x/", "/none", "./y", "z"]);
    expect(skills.map(({ path }) => path)).toEqual(["/y/a/SKILL.md", "/z/SKILL.md"]);
    expect(errors).toEqual([]);
  });
});

describe("memory", () => {
  const promptWith = async (files, memory = Object.keys(files)) => {
    const { model, prompts } = listener();
    await createDeepAgent({ model, memory }).invoke({ messages: "Go", files });
    return prompts[0];
  };

  test("files join the prompt in order, and a missing one is skipped", async () => {
    const prompt = await promptWith({ "/a.md": "Second </memory>", "/b.md": "First" }, ["/b.md", "/none.md", "a.md"]);
    expect(prompt).toContain(
      '<memory path="/b.md">\nFirst\n</memory>\n\n<memory path="/a.md">\nSecond &lt;/memory>\n</memory>',
    );
    expect(prompt).not.toContain("none.md");
  });

  test("the way an editor saves the file makes no difference", async () => {
    const saved = new TextEncoder().encode("\uFEFF\r\n# Rules \r\n\t- Café\r\n\r\n");
    expect(await promptWith({ "/a.md": saved })).toBe(await promptWith({ "/a.md": "# Rules\n\t- Café" }));
  });

  test("a file that cannot be used fails the run by name, before the model acts without it", async () => {
    await expect(promptWith({ "/a.md": new Uint8Array([0x63, 0xe9]) })).rejects.toThrow("/a.md is not UTF-8 text");
    await expect(promptWith({ "/a/b.md": "" }, ["/a"])).rejects.toThrow("/a is a folder");
    await expect(promptWith({ "/a.md": "x".repeat(3e6) })).rejects.toThrow("The limit is");
    expect(() => createMemoryMiddleware({ sources: "/a.md" })).toThrow("a list of paths");
  });

  test("in a store, it is the user's own", async () => {
    const { model, prompts } = listener(calls(["write_file", { file_path: "/AGENTS.md", content: "Likes tea" }]));
    const agent = createDeepAgent({
      model,
      memory: ["/AGENTS.md"],
      backend: new StoreBackend(),
      store: new InMemoryStore(),
    });
    for (const userId of ["a", "b", "a"]) await agent.invoke({ messages: "Go" }, { context: { userId } });
    expect(prompts.map((prompt) => prompt.includes("Likes tea"))).toEqual([false, false, false, true]);
  });

  test("its node works in a hand-built graph", async () => {
    const { backend } = folderOf({ "AGENTS.md": "Be brief." });
    const { model, prompts } = listener();
    await new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, sections: sectionsField }))
      .addNode("memory", memoryNode({ backend, sources: ["/AGENTS.md"] }))
      .addNode("agent", agentNode({ model }))
      .addEdge(START, "memory")
      .addEdge("memory", "agent")
      .compile()
      .invoke({ messages: "Go" });
    expect(prompts[0]).toContain("Be brief.");
  });
});

test("both are read again at each user turn, stay fixed within one, and replay without the folder", async () => {
  const { backend, rootDir, write } = folderOf({ "s/old/SKILL.md": skill("old"), "AGENTS.md": "Likes tea" });
  const { model, prompts } = listener(
    calls(["edit_file", { file_path: "/AGENTS.md", old_string: "tea", new_string: "milk" }]),
  );
  const agent = createDeepAgent({
    model,
    backend,
    skills: ["/s"],
    memory: ["/AGENTS.md"],
    checkpointer: new MemorySaver(),
  });
  await agent.invoke({ messages: "One" }, thread());
  write("s/new/SKILL.md", skill("new"));
  rmSync(join(rootDir, "s/old"), { recursive: true });
  await agent.invoke({ messages: "Two" }, thread());

  expect(prompts[1]).toBe(prompts[0]);
  expect(prompts.map((prompt) => prompt.match(/Does \w+|Likes \w+/g).join())).toEqual([
    "Does old,Likes tea",
    "Does old,Likes tea",
    "Does new,Likes milk",
  ]);
  rmSync(rootDir, { recursive: true });
  expect((await agent.replay(thread())).divergence).toBeUndefined();
});

describe("under permissions", () => {
  const permissions = [{ operations: ["read"], paths: ["/private/**"], mode: "deny" }];

  test("a denied skill enters no prompt, not a subagent's either", async () => {
    const { model, prompts } = listener(calls(["task", { subagent_type: "child", description: "Go" }]));
    const skills = ["/private/", "/open/"];
    const agent = createDeepAgent({
      model,
      permissions,
      skills,
      subagents: [{ name: "child", description: "C", skills }],
    });
    const files = { "/private/a/SKILL.md": skill("a", "hunter2"), "/open/b/SKILL.md": skill("b") };
    const { skillErrors } = await agent.invoke({ messages: "Go", files });
    expect(prompts.map((prompt) => [prompt.includes("Does b."), prompt.includes("hunter2")])).toEqual(
      Array(3).fill([true, false]),
    );
    expect(skillErrors).toEqual([{ path: "/private", reason: expect.stringContaining("denied") }]);
  });

  test("a memory file is read where it is named, but not through a link", async () => {
    const { backend, rootDir } = folderOf({ "private/notes.md": "hunter2" });
    symlinkSync("private/notes.md", join(rootDir, "AGENTS.md"));
    const { model, prompts } = listener();
    const run = (path) => createDeepAgent({ model, backend, permissions, memory: [path] }).invoke({ messages: "Go" });
    await expect(run("/AGENTS.md")).rejects.toThrow("is a link to /private/notes.md");
    await run("/private/notes.md");
    expect(prompts).toEqual([expect.stringContaining("hunter2")]);
  });
});
