import { type Backend, type BackendScope, bytesOf, type Files, openFiles } from "glassgraph/backends";
import { InMemoryStore } from "glassgraph/graph";
import { type Assert, type Checks, type ContractCase, casesOf } from "./contract.js";

interface Subject {
  backend: Backend;
  scope: BackendScope;
  /** The layer that the tools use, over the same files. */
  files: Files;
  close(): void;
}

/** What every file backend must do. `make` gives a new, empty one each time. */
export function backendContract(make: () => Backend | Promise<Backend>): ContractCase[] {
  return casesOf(CHECKS, async () => {
    const files = openFiles(await make(), { state: {}, store: new InMemoryStore() });
    return { backend: files.backend, scope: files.scope, files, close() {} };
  });
}

async function fill(files: Files, contents: Record<string, string>): Promise<void> {
  for (const [path, content] of Object.entries(contents)) await files.write(path, content);
}

const CHECKS: Checks<Subject> = {
  async "the root is a folder, and a missing path is nothing"({ backend, scope }, assert: Assert) {
    assert.equal((await backend.stat("/", scope))?.kind, "folder");
    assert.equal(await backend.stat("/a/b", scope), undefined);
    assert.equal(await backend.read("/a/b", scope), undefined);
    assert.deepEqual(await backend.list("/a", scope), []);
  },

  async "every byte comes back, and size counts bytes"({ backend, scope }, assert: Assert) {
    const all = Uint8Array.from({ length: 300_000 }, (_, index) => index % 256);
    for (const content of [all, "", "\uFEFF汉字 😀\r\n\0"]) {
      assert.equal(await backend.write("/a/f", content, undefined, scope), true);
      const file = await backend.read("/a/f", scope);
      assert.ok(file && bytesOf(file.content).equals(bytesOf(content)));
      assert.deepEqual(await backend.stat("/a/f", scope), { kind: "file", size: bytesOf(content).length });
      if (!backend.stream) continue;
      const chunks: Buffer[] = [];
      for await (const chunk of backend.stream("/a/f", scope)) chunks.push(bytesOf(chunk));
      assert.ok(Buffer.concat(chunks).equals(bytesOf(content)));
    }
  },

  async "a write goes through only over the version that it names"({ backend, scope, files }, assert: Assert) {
    assert.equal(await backend.write("/f", "one", null, scope), true);
    assert.equal(await backend.write("/f", "bad", null, scope), false);
    const first = await backend.read("/f", scope);
    assert.equal(await backend.write("/f", "two", first?.version, scope), true);
    assert.equal(await backend.write("/f", "bad", first?.version, scope), false);
    assert.equal(await files.readText("/f"), "two");
    const second = await backend.read("/f", scope);
    await backend.delete("/f", scope);
    assert.equal(await backend.write("/f", "bad", second?.version, scope), false);
  },

  async "of several writers that create one file, one wins"({ backend, scope, files }, assert: Assert) {
    const wins = await Promise.all(["0", "1", "2", "3"].map((text) => backend.write("/f", text, null, scope)));
    assert.equal(wins.filter(Boolean).length, 1);
    assert.equal(await files.readText("/f"), String(wins.indexOf(true)));
  },

  async "edits at the same time all land"({ files }, assert: Assert) {
    const names = [..."abcdef"];
    await files.write("/f", names.join("\n"));
    await Promise.all(names.map((name) => files.edit("/f", { oldText: name, newText: name.toUpperCase() })));
    assert.equal(await files.readText("/f"), "A\nB\nC\nD\nE\nF");
  },

  async "a folder lists what is directly in it"({ backend, scope, files }, assert: Assert) {
    await fill(files, { "/a/x": "1", "/a/b/c/y": "2", "/a/b/z": "3", "/ab": "4" });
    const entries = (await backend.list("/a", scope)).map(({ name, kind }) => `${kind} ${name}`);
    assert.deepEqual(entries.sort(), ["file x", "folder b"]);
    assert.equal((await backend.stat("/a/b", scope))?.kind, "folder");
    assert.equal(await backend.read("/a/b", scope), undefined);
  },

  async "a file and a folder never share a path"({ files }, assert: Assert) {
    await files.write("/a/b", "text");
    await assert.rejects(files.write("/a", "", { overwrite: true }), /\/a is a folder/);
    await assert.rejects(files.write("/a/b/c/d", ""), /\/a\/b is a file/);
  },

  async "deleting a folder takes all in it and nothing beside it"({ files }, assert: Assert) {
    await fill(files, { "/a/x": "1", "/a/b/y": "2", "/ab": "3", "/c": "4" });
    await files.delete("/a");
    await files.delete("/c");
    assert.deepEqual(await files.glob("**"), ["/ab"]);
    await assert.rejects(files.delete("/a"), /does not exist/);
  },

  async "a name is only a name"({ files }, assert: Assert) {
    const paths = ["__proto__", "-rf", "a b%_", "[id]", "(x)", "文件😀", "'; --", "..a"].map(
      (name) => `/${name}/${name}`,
    );
    for (const path of paths) await files.write(path, path);
    for (const path of paths) {
      assert.equal(await files.readText(path), path);
      assert.deepEqual(await files.glob("*", path.slice(0, path.lastIndexOf("/"))), [path]);
    }
  },

  async "globs match alike"({ files }, assert: Assert) {
    await fill(files, { "/a.ts": "", "/.b.ts": "", "/src/c.ts": "", "/src/(app)/d.md": "", "/src/E.TS": "" });
    assert.deepEqual(await files.glob("*.ts"), ["/.b.ts", "/a.ts"]);
    assert.deepEqual(await files.glob("**/*.ts"), ["/.b.ts", "/a.ts", "/src/c.ts"]);
    assert.deepEqual(await files.glob("./**/?.{ts,md}", "/src"), ["/src/(app)/d.md", "/src/c.ts"]);
    assert.deepEqual(await files.glob("/src/(app)/*"), ["/src/(app)/d.md"]);
    assert.deepEqual(await files.glob("/nowhere/*"), []);
  },

  async "a search is literal, and passes over binary files"({ files }, assert: Assert) {
    await fill(files, { "/a.txt": "x\r\n-e.*é\r\n", "/b/c.md": "-e.*é", "/d.txt": "-eeé -E.*É" });
    await files.write("/e.bin", Buffer.from("\0-e.*é"));
    const { found } = await files.grep("-e.*é");
    const rows = found.flatMap(({ path, lines }) => lines.map(({ line, text }) => `${path}:${line}:${text}`));
    assert.deepEqual(rows, ["/a.txt:2:-e.*é", "/b/c.md:1:-e.*é"]);
  },
};
