import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { calling, resultsOf, say, thread } from "./script.js";

const WORDS = ["one", "two", "three", "four", "five"];
const TEXT = `${WORDS.join("\n")}\n`;

const edit = (old_string, new_string = old_string.toUpperCase()) => [
  "edit_file",
  { file_path: "/a.txt", old_string, new_string },
];
const read = (file_path) => ["read_file", { file_path }];
const onDisk = (side, rootDir) => new side.FilesystemBackend({ rootDir, virtualMode: true });

function withFile() {
  const now = new Date().toISOString();
  return {
    ...say("Edit"),
    files: { "/a.txt": { content: TEXT, mimeType: "text/plain", created_at: now, modified_at: now } },
  };
}

/** How many of the edits are in `text`, and how many results told the model of trouble. */
function landed(text, result) {
  const results = resultsOf(result);
  const errors = results.filter((content) => /error|conflict/i.test(content)).length;
  return `${WORDS.filter((word) => text.includes(word.toUpperCase())).length} of ${results.length} land; errors reported: ${errors}`;
}

function outcomeOf(changed, result) {
  if (changed) return "Lands";
  return /error/i.test(resultsOf(result)[0]) ? "Fails with an error" : "Is lost";
}

export const fileScenarios = {
  async "Five edits to one file in one reply, in the state"(side) {
    const model = calling(side, ...WORDS.map((word) => edit(word)));
    const result = await side.createDeepAgent({ model }).invoke(withFile());
    return landed(result.files["/a.txt"].content, result);
  },

  async "The same on disk"(side, dir) {
    writeFileSync(join(dir, "a.txt"), TEXT);
    const model = calling(side, ...WORDS.map((word) => edit(word)));
    const result = await side.createDeepAgent({ model, backend: onDisk(side, dir) }).invoke(say("Edit"));
    return landed(readFileSync(join(dir, "a.txt"), "utf8"), result);
  },

  async "Two parallel subagents edit different lines of one file"(side) {
    const names = ["one", "five"];
    const subagents = names.map((name) => ({
      name,
      description: name,
      systemPrompt: "Edit.",
      model: calling(side, edit(name)),
    }));
    const model = calling(side, ...names.map((name) => ["task", { description: "Edit", subagent_type: name }]));
    const result = await side.createDeepAgent({ model, subagents }).invoke(withFile());
    return landed(result.files["/a.txt"].content, result);
  },

  async "A two-line edit, written with LF, to a CRLF file"(side, dir) {
    writeFileSync(join(dir, "a.txt"), TEXT.replaceAll("\n", "\r\n"));
    const model = calling(side, edit("one\ntwo"));
    const result = await side.createDeepAgent({ model, backend: onDisk(side, dir) }).invoke(say("Edit"));
    const text = readFileSync(join(dir, "a.txt"), "utf8");
    return `${outcomeOf(text.includes("TWO"), result)}; the file ${/[^\r]\n/.test(text) ? "now has LF" : "stays CRLF"}`;
  },

  async "An edit to an ASCII word in a Latin-1 file"(side, dir) {
    writeFileSync(join(dir, "a.txt"), "café one", "latin1");
    const result = await side
      .createDeepAgent({ model: calling(side, edit("one")), backend: onDisk(side, dir) })
      .invoke(say("Edit"));
    const text = readFileSync(join(dir, "a.txt"), "latin1");
    return `${outcomeOf(text.includes("ONE"), result)}; its \`é\` is ${text.startsWith("café") ? "kept" : "destroyed"}`;
  },

  "Reading out of `rootDir` by `..` (`virtualMode: true`)": reachingOutside(
    read("/../outside/note.txt"),
    "private words",
  ),
  "Reading out of `rootDir` by a link to a folder (`virtualMode: true`)": reachingOutside(
    read("/link/note.txt"),
    "private words",
  ),
  "Listing out of `rootDir` by the glob `../outside/*` (`virtualMode: true`)": reachingOutside(
    ["glob", { pattern: "../outside/*" }],
    "note.txt",
  ),
  "Reading out of `rootDir` by `..`, with default options": reachingOutside(
    read("../outside/note.txt"),
    "private words",
    {},
  ),

  "A second user reads the first one's memory, with `new StoreBackend()`": secondUser(() => undefined),
  "The same with a `namespace` for each user": secondUser((user) => ({ namespace: [user] })),
};

/** `sign` is what the result holds if the call got out. */
function reachingOutside(call, sign, options = { virtualMode: true }) {
  return async (side, dir) => {
    const [root, outside] = [join(dir, "root"), join(dir, "outside")];
    for (const folder of [root, outside]) mkdirSync(folder);
    writeFileSync(join(outside, "note.txt"), "private words");
    symlinkSync(outside, join(root, "link"));
    const agent = side.createDeepAgent({
      model: calling(side, call),
      backend: new side.FilesystemBackend({ rootDir: root, ...options }),
    });
    return resultsOf(await agent.invoke(say("Read")))[0].includes(sign) ? "Gets out" : "Stays inside";
  };
}

function secondUser(optionsFor) {
  return async (side) => {
    const store = new side.engine.InMemoryStore();
    const act = async (user_id, call) => {
      const model = calling(side, call);
      const agent = side.createDeepAgent({ model, store, backend: new side.StoreBackend(optionsFor(user_id)) });
      return resultsOf(await agent.invoke(say("Go"), thread(crypto.randomUUID(), { user_id })))[0];
    };
    const finds = async (user) => (await act(user, read("/memory.md"))).includes("private words");
    await act("first", ["write_file", { file_path: "/memory.md", content: "private words" }]);
    if (!(await finds("first"))) throw new Error("The memory was not saved.");
    return (await finds("second")) ? "Reads it" : "Does not find it";
  };
}
