import { appendFileSync, chmodSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { buildLoop, createFilesystemMiddleware, openFiles, StateBackend } from "glassgraph";
import { scriptedModel } from "glassgraph/testing";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { ask, BACKENDS, edit, fileAgent, folderOf, read, remove, resultsOf, use, write } from "./files.js";
import { runProgram } from "./program.js";

const grep = (pattern, more = {}) => ["grep", { pattern, ...more }];
const glob = (pattern, path) => ["glob", { pattern, path }];

/** Makes one edit in a file on disk. Gives the result and the file's bytes. */
async function edited(content, ...args) {
  const { rootDir, backend } = folderOf({ f: content });
  const [result] = await use({ backend }, edit("/f", ...args));
  return { result, bytes: readFileSync(join(rootDir, "f")) };
}

test("the prompt and the descriptions can be replaced", async () => {
  const model = scriptedModel(
    ({ system, tools }) => `${system}|${tools.find(({ name }) => name === "ls").description}`,
  );
  const files = createFilesystemMiddleware({ systemPrompt: "Save notes.", customToolDescriptions: { ls: "Look." } });
  const { messages } = await buildLoop({ model, fragments: [files] })
    .compile()
    .invoke({ messages: "Hi" });
  expect(messages.at(-1).content).toBe("Save notes.|Look.");
});

test.each(Object.entries(BACKENDS))("mistakes get the same clear errors on %s", async (_, make) => {
  const cases = [
    [["ls", { path: "/none" }], "/none does not exist."],
    [["ls", { path: "/d/f" }], "/d/f is a file, not a folder."],
    [read("/d"), "/d is a folder, not a file."],
    [read("/none"), "/none does not exist."],
    [read("/d/f", { offset: 3 }), "offset 3 is past the end of /d/f, whose last line is 3."],
    [read("/d/f", { encoding: "klingon" }), 'There is no encoding "klingon"'],
    [read("/d/f", { lines: 2 }), "Invalid arguments"],
    [write("/d/f"), "pass overwrite: true"],
    [write("/e/"), "names a folder"],
    [write("~/notes"), "names a home folder"],
    [edit("/d/f", "aa", "b"), "occurs 3 times in /d/f (lines 1, 1, 3)"],
    [edit("/d/f", "  b", "c"), "other spaces, tabs"],
    [edit("/d/f", "z", "c"), "old_string is not in /d/f. Read the file"],
    [edit("/d/f", "", "c"), "old_string is empty"],
    [edit("/d/f", "b", "b"), "are the same"],
    [edit("/none", "a", "b"), "/none does not exist."],
    [remove("/"), "cannot be deleted"],
    [glob("*", "/none"), "/none does not exist."],
    [grep("a", { path: "/none" }), "/none does not exist."],
    [grep("a\nb"), "one line"],
  ];
  const steps = [write("/d/f", "aaa\n\tb\naa\n"), ...cases.map(([call]) => call), read("d/f")];
  const [, ...results] = await use({ backend: make() }, ...steps);
  expect(results.pop()).toBe("1\taaa\n2\t\tb\n3\taa\n[Lines 1-3 of 3.]");
  expect(results).toEqual(cases.map(([, message]) => expect.stringContaining(message)));
  expect(results.filter((result) => !result.startsWith("Error: "))).toEqual([]);
});

describe("read_file", () => {
  test("says which lines it shows and how to go on", async () => {
    const { backend } = folderOf({ f: "\uFEFFa\r\n\r\nc\r\nd", empty: "" });
    expect(
      await use({ backend }, read("/f", { limit: 2 }), read("/f", { offset: 2, limit: 2 }), read("/empty")),
    ).toEqual(["1\ta\n2\t\n[Lines 1-2. Continue with offset=2.]", "3\tc\n4\td\n[Lines 3-4 of 4.]", "/empty is empty."]);
  });

  test("reaches any part of a 5 MB line in bounded pages", async () => {
    const { backend } = folderOf({ f: `first\n${"é😀x".repeat(750_000)}needle\nlast` });
    const steps = [read("/f"), read("/f", { offset: 1 }), grep("needle"), read("/f", { offset: 1, column: 2_999_999 })];
    const [first, second, found, last] = await use({ backend }, ...steps);
    expect(first).toBe("1\tfirst\n[Lines 1-1. Continue with offset=1.]");
    expect(second).toMatch(/The line goes on: continue with offset=1, column=\d+\.]$/);
    expect(Buffer.byteLength(second)).toBeLessThan(41_000);
    expect(found).toMatch(/^\/f:2:\[part, from column 2999800] (é😀x){50}needle$/);
    expect(last).toBe("2\txneedle\n3\tlast\n[Lines 2-3 of 3, from column 2999999.]");
  });

  test("pages add up to the file, and searches agree with it, however its bytes arrive", async () => {
    const line = fc.tuple(fc.constantFrom("", "a", "é😀", "ab "), fc.constantFrom(1, 3, 9000, 30_000));
    const file = fc.record({
      lines: fc.array(line, { minLength: 1, maxLength: 6 }),
      eol: fc.constantFrom("\n", "\r\n"),
      size: fc.constantFrom(1, 2, 3, 7),
      limit: fc.integer({ min: 1, max: 4 }),
    });
    const holds = async ({ eol, size, limit, ...drawn }) => {
      const lines = drawn.lines.map(([text, times]) => text.repeat(times));
      const bytes = Buffer.from(lines.join(eol) + eol);
      const step = bytes.length > 500 ? size * 4099 : size;
      const backend = Object.assign(new StateBackend(), {
        async *stream() {
          for (let at = 0; at < bytes.length; at += step) yield bytes.subarray(at, at + step);
        },
      });
      const files = openFiles(backend);
      await files.write("/f", bytes);
      const seen = [];
      for (let next = { offset: 0, column: 0 }; next; ) {
        const page = await files.readPage("/f", { ...next, limit });
        for (const [index, text] of page.lines.entries())
          seen[next.offset + index] = (seen[next.offset + index] ?? "") + text;
        next = page.next;
      }
      expect(seen).toEqual(lines);
      const { found } = await files.grep("😀é");
      expect(found.flatMap((hit) => hit.lines.map(({ line }) => line))).toEqual(
        lines.flatMap((text, index) => (text.includes("😀é") ? index + 1 : [])),
      );
    };
    await fc.assert(fc.asyncProperty(file, holds), { seed: 1, numRuns: 80 });
  });

  test("reads ten lines from the end of a 200 MB file in constant memory", async () => {
    const { rootDir } = folderOf({});
    const block = Buffer.from(`${"x".repeat(99)}\n`.repeat(100_000));
    for (let i = 0; i < 20; i++) appendFileSync(join(rootDir, "big"), block);
    const program = `import { createFileTools, FilesystemBackend } from "glassgraph";
      const [read] = createFileTools({ backend: new FilesystemBackend({ rootDir: process.argv[1] }), tools: ["read_file"] });
      await read.invoke({ file_path: "big", limit: 10 });
      const before = process.memoryUsage.rss();
      let peak = before;
      setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 5).unref();
      const page = await read.invoke({ file_path: "big", offset: 1_999_990, limit: 10 });
      console.log(JSON.stringify({ page, grown: peak - before }));`;
    const { page, grown } = JSON.parse((await runProgram(program, [rootDir])).stdout);
    expect(page).toContain("[Lines 1999991-2000000 of 2000000.]");
    expect(grown).toBeLessThan(100e6);
  });

  test("gives images and PDFs as media, and other binaries as a notice", async () => {
    const png = Buffer.from("89504e470d0a1a0a0000", "hex");
    const { backend } = folderOf({
      "a.jpg": png,
      "b.PDF": "%PDF-1.7",
      "c.png": "only text",
      "d.zip": Buffer.from("PK\0\0"),
      "e.png": Buffer.concat([png, Buffer.alloc(4e6)]),
    });
    expect(await use({ backend }, ...["a.jpg", "b.PDF", "c.png", "d.zip", "e.png"].map((path) => read(path)))).toEqual([
      [{ type: "image", mimeType: "image/png", data: png.toString("base64"), name: "a.jpg" }],
      [{ type: "file", mimeType: "application/pdf", data: btoa("%PDF-1.7"), name: "b.PDF" }],
      "1\tonly text\n[Lines 1-1 of 1.]",
      expect.stringMatching(/^\/d.zip is a binary file/),
      expect.stringMatching(/too many to show/),
    ]);
  });
});

describe("edit_file", () => {
  test.each([
    ["LF matches CRLF, which stays", "a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc\r\n"],
    ["a line added at the end of a CRLF file", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
    ["CRLF matches LF, which stays", "a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"],
    ["mixed endings stay mixed", "a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nB\nc\nd", "a\r\nB\nc\r\nd\n"],
    ["a line goes with its break", "a\r\nb\r\nc", "\nb", "", "a\r\nc"],
    ["the BOM stays", "\uFEFFa\n", "a", "b", "\uFEFFb\n"],
    ["dollar signs are text", "a", "a", "$& $1 $$", "$& $1 $$"],
    ["an empty file is filled", "", "", "a\r\n", "a\r\n"],
  ])("%s", async (_, before, from, to, after) => {
    expect((await edited(before, from, to)).bytes.toString()).toBe(after);
  });

  test("replace_all does in a CRLF file what replaceAll does in an LF one", async () => {
    const text = (minLength) =>
      fc.string({ unit: fc.constantFrom("a", "b", "\n", "😀", "😁"), minLength, maxLength: 8 });
    const crlf = (some) => some.replaceAll("\n", "\r\n");
    const holds = async (start, oldText, middle, newText) => {
      fc.pre(oldText !== newText);
      const before = `${start}${oldText}\n${middle}${oldText}`;
      const files = openFiles();
      await files.write("/f", crlf(before));
      await files.edit("/f", { oldText, newText, replaceAll: true });
      expect(await files.read("/f")).toBe(crlf(before.replaceAll(oldText, newText)));
    };
    await fc.assert(fc.asyncProperty(text(0), text(1), text(0), text(0), holds), { seed: 1, numRuns: 500 });
  });

  test.each([
    ["gbk", "gbk", "你好\r\nold 世界", /not valid UTF-8.*encoding/],
    ["latin1", "latin1", "café\nold \x81ÿ", /not valid UTF-8.*encoding/],
    ["utf-16le", "utf-16", "\uFEFF你\r\nold 😀", /pass encoding "utf-16le"/],
    ["utf-16be", "utf-16", "\uFEFF你\r\nold 😀", /pass encoding "utf-16be"/],
  ])("in %s, changes no other byte and never guesses", async (actual, encoding, text, message) => {
    const bytes = iconv.encode(text, actual);
    expect(await edited(bytes, "old", "new")).toEqual({ result: expect.stringMatching(message), bytes });
    expect((await edited(bytes, "old", "né", { encoding })).bytes).toEqual(
      iconv.encode(text.replace("old", "né"), actual),
    );
    const [plain, decoded] = await use(folderOfBytes(bytes), read("/f"), read("/f", { encoding }));
    expect(plain).toMatch(message);
    expect(decoded).toBe(`1\t${text.replace("\uFEFF", "").replace(/\r?\n/, "\n2\t")}\n[Lines 1-2 of 2.]`);
  });

  const folderOfBytes = (f) => ({ backend: folderOf({ f }).backend });

  test.each([
    ["text that the encoding cannot hold", Buffer.from("old"), "你", "latin1", /latin1 cannot hold "你"/],
    ["an encoding that does not fit the bytes", Buffer.from("old\xff", "latin1"), "new", "gbk", /are not gbk/],
    ["half a surrogate pair", Buffer.from("old"), "\ud83d", undefined, /surrogate/],
  ])("refuses %s", async (_, bytes, to, encoding, message) => {
    expect(await edited(bytes, "old", to, { encoding })).toEqual({ result: expect.stringMatching(message), bytes });
  });

  test("keeps a file's mode, as write_file does", async () => {
    const { rootDir, backend } = folderOf({ "run.sh": "a" });
    chmodSync(join(rootDir, "run.sh"), 0o750);
    await use({ backend }, write("run.sh", "b", { overwrite: true }), edit("run.sh", "b", "c"));
    expect(readFileSync(join(rootDir, "run.sh"), "utf8")).toBe("c");
    expect(statSync(join(rootDir, "run.sh")).mode & 0o777).toBe(0o750);
  });
});

describe("searching", () => {
  test.each(Object.entries(BACKENDS))("grep has three modes, a filter and a limit on %s", async (_, make) => {
    const steps = [
      grep("x", { max_count: 2 }),
      grep("x", { max_count: 3 }),
      grep("x", { output_mode: "count" }),
      grep("x", { output_mode: "files_with_matches", glob: "*.md" }),
      grep("x", { path: "/mnt/b.md" }),
      grep("x|y"),
    ];
    const results = await use({ backend: make() }, write("/a.ts", "x x\ny\nx"), write("/mnt/b.md", "x"), ...steps);
    expect(results.slice(2)).toEqual([
      "/a.ts:1:x x\n/a.ts:3:x\n[The first 2 results. Narrow the search, or raise max_count.]",
      "/a.ts:1:x x\n/a.ts:3:x\n/mnt/b.md:1:x",
      "/a.ts:2\n/mnt/b.md:1",
      "/mnt/b.md",
      "/mnt/b.md:1:x",
      "No matches. The pattern is literal text, not a regular expression.",
    ]);
  });

  test("honours the .gitignore files within the root, from any folder, and none above it", async () => {
    const { rootDir } = folderOf({ ".gitignore": "*" });
    const files = ["a.log", "keep.log", "lib/x", "p/src/a.log", "p/src/gen/x", "p/src/ok", "p/src/top", ".git/x"];
    const { backend } = folderOf(
      {
        ...Object.fromEntries(files.map((path) => [path, "needle"])),
        ".gitignore": "\uFEFF*.log\r\n!keep.log\r\nlib/\r\n/top\r\n",
        "p/.gitignore": "# built\n/src/gen/\n",
      },
      join(rootDir, "project"),
    );
    const paths = (path) => grep("needle", { path, output_mode: "files_with_matches" });
    expect(
      await use({ backend }, paths("/"), paths("/p/src"), glob("**", "/p/src"), paths("/lib"), paths("/a.log")),
    ).toEqual([
      "/keep.log\n/p/src/ok\n/p/src/top",
      "/p/src/ok\n/p/src/top",
      "/p/src/ok\n/p/src/top",
      "/lib/x",
      "/a.log",
    ]);
  });

  test.each(Object.entries(BACKENDS))("finds text in UTF-16 and Latin-1 files on %s", async (_, make) => {
    const contents = {
      "/be": iconv.encode("\uFEFF你\r\ntext", "utf-16be"),
      "/binary": Buffer.from("\0text"),
      "/le": iconv.encode("\uFEFFtext 你", "utf-16le"),
      "/old": Buffer.from("café text", "latin1"),
    };
    const files = openFiles(make(), { state: {} });
    for (const [path, content] of Object.entries(contents)) await files.write(path, content);
    const input = { ...ask(grep("text"), grep("text", { path: "binary" })), files: files.changes };
    expect(resultsOf(await fileAgent({ backend: files.backend }).invoke(input))).toEqual([
      "/be:2:text\n/le:1:text 你\n/old:1:caf\uFFFD text",
      expect.stringMatching(/binary file/),
    ]);
  });

  test("long listings are cut, and say so", async () => {
    const { backend } = folderOf(
      Object.fromEntries(Array.from({ length: 1010 }, (_, index) => [index, "x".repeat(99)])),
    );
    const results = await use({ backend }, ["ls"], glob("*"), grep("x", { max_count: 1e9 }));
    expect(results.map((result) => result.split("\n").at(-1))).toEqual([
      "[The first 1000 entries. Use glob to find others.]",
      "[1000 of 1010 files. Narrow the pattern or path.]",
      expect.stringMatching(/^\[The first 3\d\d results/),
    ]);
  });

  test("a name with a line break stays on one row", async () => {
    expect((await use({}, write("/a\nb"), glob("*")))[1]).toBe('"/a\\nb"');
  });
});

test("null stands for an optional argument that is left out, and for no other", async () => {
  expect(await use({}, write("/a", "1"), grep("1", { path: null, glob: null }), read(null))).toEqual([
    expect.any(String),
    "/a:1:1",
    expect.stringMatching(/Invalid arguments.*file_path/),
  ]);
});
