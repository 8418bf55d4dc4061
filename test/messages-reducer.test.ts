import fc from "fast-check";
import { messagesStateReducer, REMOVE_ALL_MESSAGES, RemoveMessage, toMessages } from "glassgraph";
import { expect, test } from "vitest";

/** The reducer's rules, with no index to keep. */
function plainly(list, changes) {
  const byId = new Map(list.map((message) => [message.id, message]));
  for (const change of changes) {
    if (change.role !== "remove") byId.set(change.id, change);
    else if (change.id === REMOVE_ALL_MESSAGES) byId.clear();
    else byId.delete(change.id);
  }
  return [...byId.values()];
}

test("any earlier list can be reduced again, as forks and previews do", () => {
  const id = fc.constantFrom(..."abcdefgh");
  const change = fc.oneof(
    { weight: 6, arbitrary: fc.record({ id, role: fc.constantFrom("user", "system"), content: fc.string() }) },
    { weight: 2, arbitrary: id.map((gone) => new RemoveMessage({ id: gone })) },
    { weight: 1, arbitrary: fc.constant(new RemoveMessage({ id: REMOVE_ALL_MESSAGES })) },
  );
  const step = fc.record({ back: fc.nat(4), changes: fc.array(change, { maxLength: 3 }) });
  const property = fc.property(fc.array(step, { maxLength: 30, size: "max" }), (steps) => {
    const lists = [[]];
    for (const { back, changes } of steps) {
      const list = lists.at(-1 - back) ?? [];
      const valid = changes
        .filter(({ role, id }) => role !== "remove" || id === REMOVE_ALL_MESSAGES || list.some((old) => old.id === id))
        .map((item) => (item.role === "remove" ? item : toMessages(item)[0]));
      lists.push(messagesStateReducer(list, valid));
      expect(lists.at(-1)).toEqual(plainly(list, valid));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
