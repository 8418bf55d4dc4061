import fc from "fast-check";
import { createDeepAgent, MemorySaver } from "glassgraph";
import { expect, test } from "vitest";
import { cast, contents, edit, task, texts, write } from "./delegation.js";
import { thread } from "./support.js";

const remove = (file_path) => ["delete", { file_path }];

/** Runs one subagent for each list of calls, all in one reply with the parent's `own` calls. */
async function together(files, children, own = []) {
  const scripts = Object.fromEntries(children.map((made, index) => [`child ${index}`, [made, "ok"]]));
  const model = cast({ go: [[...Object.keys(scripts).map((name) => task(name)), ...own]], ...scripts });
  const agent = createDeepAgent({ model, checkpointer: new MemorySaver() });
  const result = await agent.invoke({ messages: "go", files }, thread());
  expect((await agent.replay(thread())).divergence).toBeUndefined();
  return { files: contents(result), said: texts(result), result };
}

test("only what a child changed comes back, deletions too", async () => {
  const { files, said, result } = await together({ "/a": "a", "/b": "b", "/c": "c" }, [
    [edit("/a", "a", "A")],
    [remove("/b"), write("/d", "d")],
    [["ls", { path: "/" }]],
  ]);
  expect(files).toEqual({ "/a": "A", "/c": "c", "/d": "d" });
  expect(said).toEqual(["ok", "ok", "ok"]);
  expect(result).not.toHaveProperty("handovers");
});

test("edits to different lines all land, the parent's too, and CRLF stays", async () => {
  const { files } = await together(
    { "/f": "1\r\n2\r\n3\r\n" },
    [[edit("/f", "1", "one")], [edit("/f", "2", "two")]],
    [edit("/f", "3", "three")],
  );
  expect(files).toEqual({ "/f": "one\r\ntwo\r\nthree\r\n" });
});

test("the same change made twice lands once", async () => {
  const { files, said } = await together({ "/f": "a\nb\nc" }, [
    [write("/f", "A\nb\nc"), write("/n", "n")],
    [write("/f", "A\nb\nC"), write("/n", "n")],
  ]);
  expect(files).toEqual({ "/f": "A\nb\nC", "/n": "n" });
  expect(said).toEqual(["ok", "ok"]);
});

test("a true conflict is told in the later child's result, and no version is lost", async () => {
  const { files, said } = await together(
    { "/f": "x\n" },
    ["A", "B", "C"].map((text) => [edit("/f", "x", text)]),
  );
  expect(files).toEqual({ "/f": "A\n", "/f.conflict-1": "B\n", "/f.conflict-2": "C\n" });
  expect(said[0]).toBe("ok");
  expect(said[1]).toMatch(/^Conflict: .* \/f,.*\/f\.conflict-1.*\n\nok$/);
});

test.each([
  ["an edit, then a deletion", [[edit("/f", "x", "y")], [remove("/f")]], { "/f": "y" }],
  ["a deletion, then an edit", [[remove("/f")], [edit("/f", "x", "y")]], { "/f": "y" }],
  [
    "two new files of one name",
    [[write("/n", "1")], [write("/n", "2")]],
    { "/f": "x", "/n": "1", "/n.conflict-1": "2" },
  ],
  [
    "two additions at one place",
    [[write("/f", "x\n1")], [write("/f", "x\n2")]],
    { "/f": "x\n1", "/f.conflict-1": "x\n2" },
  ],
  [
    "a file, then a folder",
    [[write("/n", "1")], [write("/n/m", "2")]],
    { "/f": "x", "/n": "1", "/n.conflict-1/m": "2" },
  ],
  [
    "a folder, then a file",
    [[write("/n/m", "1")], [write("/n", "2")]],
    { "/f": "x", "/n/m": "1", "/n.conflict-1": "2" },
  ],
])("%s is a conflict that loses nothing", async (_, children, expected) => {
  const { files, said } = await together({ "/f": "x" }, children);
  expect(files).toEqual(expected);
  expect(said[1]).toMatch(/^Conflict: /);
});

test("a child may put a file where it removed a folder", async () => {
  const { files } = await together({ "/d/a": "a" }, [[remove("/d/a"), write("/d", "file")]]);
  expect(files).toEqual({ "/d": "file" });
});

test("a very long insertion merges with an edit elsewhere", async () => {
  const block = Array.from({ length: 5000 }, (_, n) => `line ${n}`).join("\n");
  const { files } = await together({ "/f": "a\nb\nc" }, [[write("/f", `a\n${block}\nb\nc`)], [edit("/f", "c", "C")]]);
  expect(files).toEqual({ "/f": `a\n${block}\nb\nC` });
});

test("whoever changes, removes or extends each line, the result has all of it", async () => {
  const line = fc.record({ by: fc.nat(3), how: fc.constantFrom("change", "remove", "split") });
  const after = ({ how }, n) => ({ change: [`new ${n}`], remove: [], split: [`new ${n}`, `more ${n}`] })[how];
  const property = fc.asyncProperty(fc.array(line, { minLength: 1, maxLength: 10 }), async (lines) => {
    const text = (...who) =>
      `${["top", ...lines.flatMap((item, n) => (who.includes(item.by) ? after(item, n) : `old ${n}`))].join("\n")}\n`;
    const { files } = await together(
      { "/f": text() },
      [0, 1, 2].map((child) => [write("/f", text(child))]),
    );
    expect(files).toEqual({ "/f": text(0, 1, 2) });
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
});
