import { join } from "node:path";
import fc from "fast-check";
import * as glassgraph from "glassgraph";
import { expect, test } from "vitest";
import { chain } from "./graphs.ts";
import { buildGraph, describeGraph, randomFrom, runThroughPauses } from "./random-graphs.js";
import { collect, tempDir, thread } from "./support.ts";

const { MemorySaver, SqliteSaver } = glassgraph;

const key = fc.oneof(
  fc.string({ maxLength: 3 }),
  fc.constantFrom("$", "v", "id", "__proto__", "constructor", "set", "0", "7"),
);
const { value: anyValue } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(
      fc.double(),
      fc.bigInt(),
      fc.constantFrom(undefined, null, true, -0, "date", "undefined", "\ud800", "x".repeat(70), "x".repeat(71)),
      fc.string({ unit: "binary" }),
      fc.date(),
      fc.uint8Array(),
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
      fc.constantFrom(new URL("file:///a?b#c"), /a\/b/giu, new RangeError("Too far", { cause: 1 })),
    ),
    fc.array(tie("value"), { maxLength: 4 }),
    fc.dictionary(key, tie("value"), { maxKeys: 4 }),
    fc.array(fc.tuple(tie("value"), tie("value")), { maxLength: 3 }).map((pairs) => new Map(pairs)),
    fc.array(tie("value"), { maxLength: 3 }).map((items) => new Set(items)),
  ),
}));

/** Shows types, key order and the sign of zero, which equality would let pass. */
const exactly = (value) => process.getBuiltinModule("node:util").inspect(value, { depth: null, maxArrayLength: null });

async function reopened(file, builder, id) {
  const checkpointer = new SqliteSaver(file, { readOnly: true });
  const history = await collect(builder.compile({ checkpointer }).getStateHistory(thread(id)));
  checkpointer.close();
  return history;
}

test("any series of supported values comes back from the file as it went in", async () => {
  const file = join(tempDir(), "runs.db");
  const checkpointer = new SqliteSaver(file);
  let runs = 0;
  const property = fc.asyncProperty(fc.array(anyValue, { minLength: 1, maxLength: 5 }), async (values) => {
    const builder = chain(Object.fromEntries(values.map((value, index) => [`n${index}`, () => ({ value })])));
    await builder.compile({ checkpointer }).invoke({}, thread(`${++runs}`));
    const history = (await reopened(file, builder, `${runs}`)).reverse().slice(2);
    expect(exactly(history.map((snapshot) => snapshot.values.value))).toBe(exactly(values));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
  checkpointer.close();
});

test("any series of edits to a list comes back from the file", async () => {
  const edit = fc.tuple(fc.nat(6), fc.nat(2), fc.array(anyValue, { maxLength: 2 }), fc.boolean());
  const property = fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 8 }), async (edits) => {
    const apply = (list, [at, count, items, reverse]) =>
      (reverse ? list.toReversed() : list).toSpliced(at, count, ...items);
    const nodes = edits.map((change, index) => [`n${index}`, ({ value }) => ({ value: apply(value, change) })]);
    const graph = chain(Object.fromEntries(nodes)).compile({ checkpointer: new MemorySaver() });
    await graph.invoke({ value: [] }, thread());
    await graph.checkpointer.copyThread("t", "copy");
    expect(exactly((await graph.getState(thread("copy"))).values.value)).toBe(exactly(edits.reduce(apply, [])));
  });
  await fc.assert(property, { seed: 2, numRuns: 200 });
});

test("through pauses, crashes and forks a run ends like a plain one, and the file holds each live state", async () => {
  const file = join(tempDir(), "runs.db");
  let runs = 0;
  const property = fc.asyncProperty(fc.nat(), fc.boolean(), async (seed, nested) => {
    const [nodes, random, id] = [describeGraph(seed), randomFrom(seed), `${++runs}`];
    const build = (options) => {
      const builder = buildGraph(glassgraph, nodes, options);
      return nested ? chain({ child: builder.compile() }) : builder;
    };
    const plain = await build().compile().invoke({});
    const builder = build({ pausing: true, before: () => random() < 0.1 && JSON.parse("crash") });
    const live = new Map();

    // Each call has a new connection, so all that it knows comes from the file.
    const invoke = async (input, config = thread(id)) => {
      const checkpointer = new SqliteSaver(file);
      const graph = builder.compile({ checkpointer });
      let result: object;
      try {
        for await (const [mode, chunk] of graph.stream(input, { ...config, streamMode: ["checkpoints", "values"] })) {
          if (mode === "values") result = chunk;
          else live.set(chunk.config.configurable.checkpoint_id, exactly(chunk.values));
        }
      } catch (error) {
        if (!(error instanceof SyntaxError)) throw error;
        result = await invoke(null);
      }
      checkpointer.close();
      return result;
    };
    expect(await runThroughPauses(glassgraph, invoke, {})).toEqual(plain);

    const past = await reopened(file, builder, id);
    const { config } = past[1 + Math.floor(random() * (past.length - 1))];
    const fromPast = (input) => (input === null ? invoke(null, config) : invoke(input));
    expect(await runThroughPauses(glassgraph, fromPast, null)).toEqual(plain);

    const stored = (await reopened(file, builder, id)).filter(({ metadata }) => metadata.source !== "fork");
    expect(new Map(stored.map(({ config, values }) => [config.configurable.checkpoint_id, exactly(values)]))).toEqual(
      live,
    );
    const checkpointer = new SqliteSaver(file);
    expect((await build({ pausing: true }).compile({ checkpointer }).replay(thread(id))).divergence).toBeUndefined();
    checkpointer.close();
  });
  await fc.assert(property, { seed: 3, numRuns: Number(process.env.RUNS ?? 40) });
});
