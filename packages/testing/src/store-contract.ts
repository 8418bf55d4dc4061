import type { BaseStore, Item } from "glassgraph/graph";
import { type Assert, type Checks, type ContractCase, casesOf } from "./contract.js";

/** What every store must do. `make` gives an empty one. */
export function storeContract(make: () => BaseStore | Promise<BaseStore>): ContractCase[] {
  return casesOf(CHECKS, make);
}

const keysOf = (items: readonly Item[]) => items.map(({ key }) => key);

const CHECKS: Checks<BaseStore> = {
  async "puts, replaces and deletes an item"(store, assert: Assert) {
    await store.put(["users", "1"], "theme", { color: "red" });
    const first = await store.get(["users", "1"], "theme");
    await store.put(["users", "1"], "theme", { color: "blue" });
    const second = await store.get(["users", "1"], "theme");
    assert.deepEqual([first?.value, second?.value], [{ color: "red" }, { color: "blue" }]);
    assert.deepEqual([second?.namespace, second?.createdAt], [["users", "1"], first?.createdAt]);
    await store.delete(["users", "1"], "theme");
    assert.equal(await store.get(["users", "1"], "theme"), null);
  },

  async "gives a value back as it went in"(store, assert: Assert) {
    const value = { text: "\0\ud800 你好", big: 1n << 70n, when: new Date(5), bytes: Uint8Array.of(0, 255), $: 1 };
    await store.put(["n"], "'%_\\ 键", value);
    assert.deepEqual((await store.get(["n"], "'%_\\ 键"))?.value, value);
  },

  async "keeps apart namespaces whose labels only look alike"(store, assert: Assert) {
    const namespaces = [["a"], ["a", "b"], ["a/b"], ["a.b"], ["ab"], ["A"], ["a%"], ["_"]];
    for (const [index, namespace] of namespaces.entries()) await store.put(namespace, `k${index}`, {});
    assert.deepEqual(keysOf(await store.search(["a"])), ["k0", "k1"]);
    for (const index of [2, 3, 4, 5, 6, 7])
      assert.deepEqual(keysOf(await store.search(namespaces[index] ?? [])), [`k${index}`]);
  },

  async "searches with a filter, a page at a time"(store, assert: Assert) {
    for (let n = 10; n < 35; n++) await store.put(["n"], `k${n}`, { n, about: { even: n % 2 === 0 } });
    assert.equal((await store.search(["n"])).length, 10);
    assert.deepEqual(keysOf(await store.search([], { offset: 23 })), ["k33", "k34"]);
    const filter = { about: { even: true }, n: { $gte: 20 } };
    assert.deepEqual(keysOf(await store.search(["n"], { filter, limit: 2, offset: 1 })), ["k22", "k24"]);
  },

  async "lists keys in the order of their bytes"(store, assert: Assert) {
    for (const key of ["/b", "/a_", "/ab", "/B", "/😀", "/\uffee", "x"]) await store.put(["n"], key, {});
    assert.deepEqual(await store.listKeys(["n"], "/"), ["/B", "/a_", "/ab", "/b", "/\uffee", "/😀"]);
    assert.deepEqual(await store.listKeys(["n"], "/a_"), ["/a_"]);
  },

  async "lists the namespaces in use"(store, assert: Assert) {
    for (const path of ["a 1 x", "a 2 x", "a 2 y", "b"]) await store.put(path.split(" "), "k", {});
    await store.delete(["b"], "k");
    const list = async (options: Parameters<BaseStore["listNamespaces"]>[0]) =>
      (await store.listNamespaces(options)).map((labels) => labels.join(" "));
    assert.deepEqual(await list({ maxDepth: 2 }), ["a 1", "a 2"]);
    assert.deepEqual(await list({ prefix: ["a", "*"], suffix: ["x"] }), ["a 1 x", "a 2 x"]);
    assert.deepEqual(await list({ limit: 1, offset: 2 }), ["a 2 y"]);
  },

  async "lets one of many swaps of a version win"(store, assert: Assert) {
    const race = async (version: string | null) =>
      (await Promise.all([1, 2, 3, 4].map((n) => store.swap(["n"], "k", version, { n })))).filter(Boolean).length;
    assert.equal(await race(null), 1);
    const stale = (await store.get(["n"], "k"))?.version ?? "";
    assert.equal(await race(stale), 1);
    assert.equal(await store.swap(["n"], "k", stale, null), false);
    assert.equal(await store.swap(["n"], "k", (await store.get(["n"], "k"))?.version ?? "", null), true);
    assert.equal(await store.swap(["n"], "k", stale, {}), false);
  },
};
