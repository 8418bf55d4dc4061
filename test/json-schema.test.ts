import { Validator } from "@cfworker/json-schema";
import fc from "fast-check";
import { tool } from "glassgraph";
import { expect, test } from "vitest";

const key = fc.constantFrom("a", "b", "c");
const type = fc.constantFrom("string", "boolean", "integer", "number", "object", "array", ["string", "integer"]);
const scalar = fc.constantFrom("", "text", true, -1, 0, 1, 2, 0.5, []);
const fields = (value) => fc.dictionary(key, value, { maxKeys: 2, noNullPrototype: true });
const objectOf = (property) =>
  fc.record(
    {
      type: fc.constant("object"),
      properties: fields(property),
      required: fc.uniqueArray(key, { maxLength: 1 }),
      additionalProperties: fc.boolean(),
    },
    { requiredKeys: ["type", "properties"], noNullPrototype: true },
  );
const limit = fc.constantFrom({}, {}, { minimum: 1 }, { maximum: 1 }, { minLength: 1 }, { enum: ["text", 1] });
const leaf = fc.tuple(type, limit).map(([type, more]) => ({ type, ...more }));

test("a tool takes exactly the arguments that its JSON Schema allows", async () => {
  const schemas = objectOf(fc.oneof(leaf, leaf, objectOf(leaf)));
  const args = fields(fc.oneof(scalar, scalar, fields(scalar)));
  const agrees = async (schema, given) => {
    const ran = await tool(() => true, { name: "probe", schema })
      .invoke(given)
      .catch(() => false);
    expect(ran).toBe(new Validator(structuredClone(schema), "2020-12").validate(given).valid);
  };
  await fc.assert(fc.asyncProperty(schemas, args, agrees), { seed: 11, numRuns: 5000 });
});
