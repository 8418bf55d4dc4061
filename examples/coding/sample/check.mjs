import assert from "node:assert/strict";
import { median } from "./median.mjs";

assert.equal(median([4, 1, 3, 2]), 2.5);
assert.equal(median([9, 100, 10]), 10);
